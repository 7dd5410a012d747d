import unittest
from datetime import datetime

from ebbtide import Pod, cluster

from plugin import ChangeFreeze

SALE = {"sale": "2026-11-27T00:00-05:00/2026-12-01T00:00-05:00"}


class ChangeFreezeTest(unittest.TestCase):
    def test_only_production_is_frozen(self) -> None:
        cluster.now = datetime.fromisoformat("2026-11-28T12:00Z")
        freeze = ChangeFreeze(SALE, label="production")
        self.assertIsNotNone(freeze.judge_pod(Pod(namespace_labels={"production": "true"})))
        self.assertIsNone(freeze.judge_pod(Pod()))

    def test_a_time_without_an_offset_is_refused(self) -> None:
        with self.assertRaisesRegex(ValueError, "freezes.sale"):
            ChangeFreeze({"sale": "2026-11-27/2026-12-01"})
