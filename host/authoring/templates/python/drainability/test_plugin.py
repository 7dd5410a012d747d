import unittest

from ebbtide import Pod
from plugin import Rule


class RuleTest(unittest.TestCase):
    def test_only_the_namespace_is_kept(self) -> None:
        rule = Rule(namespace="ci")
        self.assertIsNotNone(rule.judge_pod(Pod(namespace="ci")))
        self.assertIsNone(rule.judge_pod(Pod(namespace="web")))
