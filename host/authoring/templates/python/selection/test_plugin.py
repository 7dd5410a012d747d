import unittest

from ebbtide import Node
from plugin import Rule


class RuleTest(unittest.TestCase):
    def test_a_labelled_node_is_left_out(self) -> None:
        kept, other = Node(labels={"keep": "true"}), Node()
        self.assertEqual(Rule(label="keep").select([kept, other]).candidates, [other])
