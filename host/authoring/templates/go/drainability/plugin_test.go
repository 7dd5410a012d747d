package main

import (
	"testing"

	"ebbtide"
	"ebbtide/ebbtidetest"
)

func TestOnlyTheNamespaceIsKept(t *testing.T) {
	rule := Rule{Namespace: "ci"}
	for namespace, want := range map[string]ebbtide.Kind{"ci": ebbtide.Blocked, "web": ebbtide.NoOpinion} {
		pod := ebbtide.Pod{PodDetails: ebbtidetest.Details{Namespace: namespace}.Fake()}
		if got := rule.JudgePod(pod); got.Kind != want {
			t.Errorf("a pod in %s got %+v", namespace, got)
		}
	}
}
