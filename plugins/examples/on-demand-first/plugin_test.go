package main

import (
	"testing"

	"ebbtide"
	"ebbtide/ebbtidetest"
)

func node(name, capacity string) ebbtide.Node {
	details := ebbtidetest.Details{Name: name, Labels: map[string]string{capacityType: capacity}}
	return ebbtide.Node{NodeDetails: details.Fake()}
}

func TestOnDemandNodesLeadAndShareAQuota(t *testing.T) {
	nodes := []ebbtide.Node{node("cheap", "SPOT"), node("dear-1", "ON_DEMAND"), node("dear-2", "ON_DEMAND")}
	ebbtide.Nodes = func() []ebbtide.Node { return nodes }

	choice := (&OnDemandFirst{Base: 1}).Select(nodes)
	if first, last := choice.Candidates[0].Name(), choice.Candidates[2].Name(); first != "dear-1" || last != "cheap" {
		t.Errorf("the order runs from %s to %s", first, last)
	}
	if quota := choice.Quotas[0]; quota.Allowance != 1 || len(quota.Nodes) != 2 {
		t.Errorf("%d of %d nodes may go", quota.Allowance, len(quota.Nodes))
	}
}
