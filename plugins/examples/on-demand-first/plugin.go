// On-Demand nodes cost more than Spot nodes, so they should go first. But a
// few must stay, for the day that Spot capacity runs out.
package main

import (
	"errors"
	"fmt"
	"slices"

	"ebbtide"
	"ebbtide/component"
)

const capacityType = "eks.amazonaws.com/capacityType"

// OnDemandFirst is read from the plugin's settings in the policy.
type OnDemandFirst struct {
	Base int `json:"base"`
}

func (p *OnDemandFirst) Validate() error {
	if p.Base < 0 {
		return errors.New("base must not be negative")
	}
	return nil
}

func (p *OnDemandFirst) Select(nodes []ebbtide.Node) ebbtide.Choice {
	var onDemand, spot []ebbtide.Node
	for _, node := range nodes {
		if isOnDemand(node) {
			onDemand = append(onDemand, node)
		} else {
			spot = append(spot, node)
		}
	}
	// A quota, not a shorter list: a node that turns out to be stuck then holds up no other.
	return ebbtide.Choice{
		Candidates: slices.Concat(onDemand, spot),
		Quotas: []ebbtide.Quota{{
			Nodes:     slices.DeleteFunc(onDemand, isNotReady),
			Allowance: uint64(max(0, readyOnDemand()-p.Base)),
			Reason: ebbtide.Reason{
				Code:    "OnDemandBase",
				Message: fmt.Sprintf("the policy keeps a base of %d On-Demand nodes", p.Base),
			},
		}},
	}
}

func readyOnDemand() (count int) {
	for _, node := range ebbtide.Nodes() {
		if !isNotReady(node) && isOnDemand(node) {
			count++
		}
	}
	return count
}

func isOnDemand(node ebbtide.Node) bool { return node.Label(capacityType) == "ON_DEMAND" }
func isNotReady(node ebbtide.Node) bool { return node.State != ebbtide.Ready }

func init() {
	component.Export(&OnDemandFirst{}, component.Metadata{
		Name:        "on-demand-first",
		Version:     "0.1.0",
		Description: "Removes On-Demand nodes before Spot nodes, down to a base",
		Settings:    map[string]string{"base": "How many ready On-Demand nodes the cluster keeps (default 0)"},
	})
}

func main() {}
