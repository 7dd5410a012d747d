package main

import (
	"testing"
	"time"

	"ebbtide"
)

func TestTheTaintWaitsForTheDelay(t *testing.T) {
	rule := Rule{Minutes: 5}
	for unneeded, want := range map[time.Duration]bool{time.Minute: false, time.Hour: true} {
		if got := rule.ShouldTaint(ebbtide.Offer{UnneededSince: ebbtide.Now().Add(-unneeded)}); got != want {
			t.Errorf("after %v got %v", unneeded, got)
		}
	}
}
