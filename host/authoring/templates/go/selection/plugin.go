package main

import (
	"ebbtide"
	"ebbtide/component"
)

// Rule is read from the plugin's settings in the policy.
type Rule struct {
	Label string `json:"label"`
}

func (r *Rule) Select(nodes []ebbtide.Node) ebbtide.Choice {
	return ebbtide.Filter(nodes, func(node ebbtide.Node) *ebbtide.Reason {
		if node.Label(r.Label) == "true" {
			return &ebbtide.Reason{Code: "KeptByLabel", Message: "remove its label " + r.Label + " to let it go"}
		}
		return nil
	})
}

func init() {
	component.Export(&Rule{Label: "example.com/keep"}, component.Metadata{
		Name:        "__NAME__",
		Version:     "0.1.0",
		Description: "An Ebbtide __ROLE__ plugin",
		Settings:    map[string]string{"label": "Keeps a node when true (default example.com/keep)"},
	})
}

func main() {}
