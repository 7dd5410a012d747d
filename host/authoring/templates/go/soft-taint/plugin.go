package main

import (
	"time"

	"ebbtide"
	"ebbtide/component"
)

// Rule is read from the plugin's settings in the policy.
type Rule struct {
	Minutes uint16 `json:"minutes"`
}

func (r *Rule) ShouldTaint(offer ebbtide.Offer) bool {
	return ebbtide.Now().Sub(offer.UnneededSince) >= time.Duration(r.Minutes)*time.Minute
}

func init() {
	component.Export(&Rule{Minutes: 5}, component.Metadata{
		Name:        "__NAME__",
		Version:     "0.1.0",
		Description: "An Ebbtide __ROLE__ plugin",
		Settings:    map[string]string{"minutes": "How long a node is unneeded first (default 5)"},
	})
}

func main() {}
