//go:build wasip1

package guest

import (
	"strings"
	"time"

	"ebbtide"
	abi "ebbtide/internal/abi/types"
	cluster "ebbtide/internal/wit/ebbtide_policy_cluster"
	hostlog "ebbtide/internal/wit/ebbtide_policy_log"
	wit "ebbtide/internal/wit/ebbtide_policy_types"
)

type logWriter struct{}

func (logWriter) Write(line []byte) (int, error) {
	hostlog.Write(hostlog.LevelInfo, text(strings.TrimSuffix(string(line), "\n")))
	return len(line), nil
}

// A Go string may hold any bytes, but the host takes only UTF-8.
func text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

func at(seconds int64) time.Time { return time.Unix(seconds, 0).UTC() }

func each[A, B any](items []A, convert func(A) B) []B {
	converted := make([]B, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func toMap[V any](pairs []abi.Tuple2[string, V]) map[string]V {
	entries := make(map[string]V, len(pairs))
	for _, pair := range pairs {
		entries[pair.F0] = pair.F1
	}
	return entries
}

type object struct{ subject wit.Subject }

func (o object) Name() string                   { return cluster.Name(o.subject) }
func (o object) Labels() map[string]string      { return toMap(cluster.Labels(o.subject)) }
func (o object) Label(key string) string        { return cluster.Label(o.subject, key).Or("") }
func (o object) Annotations() map[string]string { return toMap(cluster.Annotations(o.subject)) }
func (o object) Annotation(key string) string   { return cluster.Annotation(o.subject, key).Or("") }
func (o object) Quantities() map[string]int64   { return toMap(cluster.Quantities(o.subject)) }

type podDetails struct{ object }

func newPod(pod wit.Pod) ebbtide.Pod {
	return ebbtide.Pod{
		PodDetails:       podDetails{object{wit.MakeSubjectPod(pod.Id)}},
		ID:               pod.Id,
		Ready:            pod.Ready,
		Terminating:      pod.Deletion.Tag() == abi.OptionSome,
		Created:          at(pod.Created),
		Priority:         pod.Priority,
		Replicas:         int(pod.OwnerReplicas.Or(pod.OwnerPods)),
		BudgetCount:      int(pod.BudgetCount),
		LocalVolumeCount: int(pod.LocalVolumeCount),
	}
}

func (p podDetails) Namespace() string { return cluster.PodNamespace(p.subject.Pod()) }

func (p podDetails) NamespaceLabels() map[string]string {
	return toMap(cluster.NamespaceLabels(p.subject.Pod()))
}

func (p podDetails) Owner() (kind, name string) {
	owner := cluster.PodOwner(p.subject.Pod()).Or(wit.Owner{})
	return owner.Kind, owner.Name
}

type nodeDetails struct {
	object
	group abi.Option[wit.GroupId]
}

func newNode(node wit.Node) ebbtide.Node {
	return ebbtide.Node{
		NodeDetails: nodeDetails{object{wit.MakeSubjectNode(node.Id)}, node.Group},
		ID:          node.Id,
		State:       ebbtide.NodeState(node.State),
		Utilization: node.Utilization,
		HasGPU:      node.HasGpu,
		Cordoned:    node.Cordoned,
		Created:     at(node.Created),
		PodCount:    int(node.PodCount),
	}
}

func (n nodeDetails) Zone() string        { return cluster.NodeZone(n.subject.Node()) }
func (n nodeDetails) Pods() []ebbtide.Pod { return each(cluster.PodsOn(n.subject.Node()), newPod) }

func (n nodeDetails) Group() *ebbtide.Group {
	if n.group.Tag() == abi.OptionNone {
		return nil
	}
	group := cluster.GetGroup(n.group.Some())
	return &ebbtide.Group{
		GroupDetails: groupDetails{object{wit.MakeSubjectGroup(group.Id)}},
		Min:          int(group.Min),
		Max:          int(group.Max),
		Desired:      int(group.Desired),
	}
}

type groupDetails struct{ object }

func (g groupDetails) Tags() map[string]string { return g.Labels() }

func (g groupDetails) Removals() []time.Time {
	return each(cluster.GroupRemovals(g.subject.Group()), at)
}
