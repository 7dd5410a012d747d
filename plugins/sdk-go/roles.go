package ebbtide

import "time"

// PodJudge is the usual way to have the drainability role.
type PodJudge interface {
	JudgePod(Pod) Verdict
}

// NodeJudge has the drainability role, with a verdict on the node itself.
type NodeJudge interface {
	JudgeNode(Node) Verdict
}

// MoveJudge has the drainability role, with a verdict on the place found for a pod.
type MoveJudge interface {
	JudgeMove(pod Pod, to Node) Verdict
}

// Selector has the selection role. It is offered the candidates so far, best first.
type Selector interface {
	Select([]Node) Choice
}

// SoftTainter has the soft-taint role.
type SoftTainter interface {
	ShouldTaint(Offer) bool
}

// Validator may refuse a plugin's settings, and with them the policy.
type Validator interface {
	Validate() error
}

// Reason says why a node stays: a stable code in CamelCase, and what to change.
type Reason struct {
	Code, Message string
}

// Kind ranks verdicts. Of all plugins' verdicts on a pod, the strongest stands.
type Kind uint8

// Weakest first.
const (
	NoOpinion Kind = iota
	Objected
	Allowed
	Waiting
	Blocked
)

// Verdict's zero value is no opinion.
type Verdict struct {
	Reason
	Kind Kind
	// Lasting protects the instance from scale-in.
	Lasting bool
}

// Block keeps the node, and protects its instance.
func Block(code, message string) Verdict {
	return Verdict{Reason{code, message}, Blocked, true}
}

// Wait stops feeding the node and protects its instance, but does not drain it yet.
func Wait(code, message string) Verdict {
	return Verdict{Reason{code, message}, Waiting, true}
}

// Objection keeps the node, unless some plugin allows the pod.
func Objection(code, message string) Verdict {
	return Verdict{Reason{code, message}, Objected, false}
}

// Allow overrides objections, and nothing else.
func Allow() Verdict {
	return Verdict{Kind: Allowed}
}

// ForNow makes a block or wait hold back Ebbtide's own drain, without protecting the instance.
func (v Verdict) ForNow() Verdict {
	v.Lasting = false
	return v
}

// Choice must hold each offered node exactly once, which Filter sees to.
type Choice struct {
	// Candidates are best first.
	Candidates []Node
	LeftOut    []LeftOut
	Quotas     []Quota
}

// LeftOut is a node that is no candidate.
type LeftOut struct {
	Reason
	Node Node
}

// Quota lets at most Allowance of Nodes go. Those that stay for other reasons do not count.
type Quota struct {
	Reason
	Nodes     []Node
	Allowance uint64
}

// Filter leaves out the nodes that whyNot has a reason for, and keeps the others in order.
func Filter(nodes []Node, whyNot func(Node) *Reason) (choice Choice) {
	for _, node := range nodes {
		if reason := whyNot(node); reason != nil {
			choice.LeftOut = append(choice.LeftOut, LeftOut{*reason, node})
		} else {
			choice.Candidates = append(choice.Candidates, node)
		}
	}
	return choice
}

// Offer is a node that is about to go, or that is Waiting to.
type Offer struct {
	Node          Node
	Waiting       bool
	UnneededSince time.Time
	// TaintedSince is zero for a node without the taint.
	TaintedSince time.Time
}
