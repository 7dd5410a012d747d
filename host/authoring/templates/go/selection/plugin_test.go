package main

import (
	"testing"

	"ebbtide"
	"ebbtide/ebbtidetest"
)

func TestALabelledNodeIsLeftOut(t *testing.T) {
	rule := Rule{Label: "keep"}
	choice := rule.Select([]ebbtide.Node{
		{NodeDetails: ebbtidetest.Details{Name: "n1", Labels: map[string]string{"keep": "true"}}.Fake()},
		{NodeDetails: ebbtidetest.Details{Name: "n2"}.Fake()},
	})
	if len(choice.Candidates) != 1 || choice.Candidates[0].Name() != "n2" {
		t.Errorf("got %+v", choice)
	}
}
