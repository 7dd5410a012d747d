package main

import (
	"ebbtide"
	"ebbtide/component"
)

// Rule is read from the plugin's settings in the policy.
type Rule struct {
	Namespace string `json:"namespace"`
}

func (r *Rule) JudgePod(pod ebbtide.Pod) ebbtide.Verdict {
	if pod.Namespace() == r.Namespace {
		return ebbtide.Block("KeptNamespace", "pods in "+r.Namespace+" are never moved")
	}
	return ebbtide.Verdict{}
}

func init() {
	component.Export(&Rule{Namespace: "ci"}, component.Metadata{
		Name:        "__NAME__",
		Version:     "0.1.0",
		Description: "An Ebbtide __ROLE__ plugin",
		Settings:    map[string]string{"namespace": "Whose pods keep their nodes (default ci)"},
	})
}

func main() {}
