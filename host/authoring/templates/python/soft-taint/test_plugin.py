import unittest
from datetime import timedelta

from ebbtide import Node, Offer, cluster
from plugin import Rule


class RuleTest(unittest.TestCase):
    def test_the_taint_waits_for_the_delay(self) -> None:
        offer = Offer(Node(), unneeded_since=cluster.now - timedelta(minutes=5))
        self.assertTrue(Rule(minutes=5).should_taint(offer))
        self.assertFalse(Rule(minutes=6).should_taint(offer))
