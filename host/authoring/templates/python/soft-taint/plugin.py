from dataclasses import dataclass
from datetime import timedelta

from ebbtide import Offer, cluster, export


@export("__NAME__", "0.1.0", {"minutes": "How long a node is unneeded first (default 5)"})
@dataclass
class Rule:
    """An Ebbtide __ROLE__ plugin"""

    # Read from the plugin's settings in the policy.
    minutes: int = 5

    def should_taint(self, offer: Offer) -> bool:
        return cluster.now - offer.unneeded_since >= timedelta(minutes=self.minutes)
