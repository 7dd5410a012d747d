// Package ebbtide is what a policy plugin written in Go sees and answers.
//
// Fields are free to read; each method is a call to the host. `ebbtide plugin new` copies this
// module into a project, with the bindings in internal/wit generated from the WIT.
package ebbtide

import "time"

// The cluster as a whole. The component sets these, and a test may replace them.
var (
	// Now is the time of the snapshot. Inside the sandbox time.Now means nothing.
	Now = time.Now
	// Nodes lists every node, managed or not.
	Nodes = func() []Node { return nil }
)

// Object is what nodes and pods have in common.
type Object interface {
	Name() string
	Labels() map[string]string
	// Label is empty for a missing key, as Annotation is.
	Label(key string) string
	Annotations() map[string]string
	Annotation(key string) string
	// Quantities are a node's allocatable resources or a pod's requests. CPU is in millicores.
	Quantities() map[string]int64
}

// Pod is one that a drain would evict: not a DaemonSet, mirror or finished pod.
type Pod struct {
	PodDetails
	ID          uint32
	Ready       bool
	Terminating bool
	Created     time.Time
	Priority    int32
	// Replicas is its controller's spec.replicas, or else its number of live pods.
	Replicas         int
	BudgetCount      int
	LocalVolumeCount int
}

// PodDetails are fetched on demand.
type PodDetails interface {
	Object
	Namespace() string
	NamespaceLabels() map[string]string
	// Owner names its controller, and is empty for a bare pod.
	Owner() (kind, name string)
}

// NodeState is one of Ready, Starting, Unready and Leaving.
type NodeState uint8

// In the order of the WIT.
const (
	Ready NodeState = iota
	Starting
	Unready
	Leaving
)

// Node is a Kubernetes Node.
type Node struct {
	NodeDetails
	ID    uint32
	State NodeState
	// Utilization is the larger of the CPU and memory shares requested, or the GPU share.
	Utilization float64
	HasGPU      bool
	Cordoned    bool
	Created     time.Time
	PodCount    int
}

// NodeDetails are fetched on demand.
type NodeDetails interface {
	Object
	Zone() string
	Pods() []Pod
	// Group is nil for a node that Ebbtide does not manage.
	Group() *Group
}

// Group is an Auto Scaling group.
type Group struct {
	GroupDetails
	Min, Max, Desired int
}

// GroupDetails are fetched on demand.
type GroupDetails interface {
	Name() string
	Tags() map[string]string
	// Removals says when each of the last day's removals began, oldest first.
	Removals() []time.Time
}
