//go:build wasip1

// Package guest stands between the generated bindings and the plugin.
package guest

import (
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"time"

	"ebbtide"
	memory "ebbtide/internal/abi/runtime"
	abi "ebbtide/internal/abi/types"
	cluster "ebbtide/internal/wit/ebbtide_policy_cluster"
	drainability "ebbtide/internal/wit/ebbtide_policy_drainability"
	hostlog "ebbtide/internal/wit/ebbtide_policy_log"
	about "ebbtide/internal/wit/ebbtide_policy_plugin"
	selection "ebbtide/internal/wit/ebbtide_policy_selection"
	softtaint "ebbtide/internal/wit/ebbtide_policy_soft_taint"
	wit "ebbtide/internal/wit/ebbtide_policy_types"
)

var (
	plugin   any
	metadata about.Metadata
	// The roles that the component exports, which `ebbtide plugin build` sets when linking.
	roles string
)

// Serve makes served the plugin that answers the host.
func Serve(served any, description about.Metadata) {
	plugin, metadata = served, description
	ebbtide.Now = func() time.Time { return at(cluster.Now()) }
	ebbtide.Nodes = func() []ebbtide.Node { return each(cluster.Nodes(), newNode) }
	log.SetFlags(0)
	log.SetOutput(logWriter{})
}

// There is no standard error, so a panic would leave no trace.
func logPanic() {
	if cause := recover(); cause != nil {
		hostlog.Write(hostlog.LevelError, text(fmt.Sprint("panic: ", cause)))
		panic(cause)
	}
}

func is[Role any]() bool {
	_, ok := plugin.(Role)
	return ok
}

func Describe() about.Metadata { return metadata }

func Configure(settings string) abi.Result[abi.Unit, string] {
	defer logPanic()
	if err := configure(settings); err != nil {
		return abi.Err[abi.Unit](text(err.Error()))
	}
	return abi.Result[abi.Unit, string]{}
}

func configure(settings string) error {
	if plugin == nil {
		return errors.New("there is no plugin; call component.Export from init")
	}
	var implemented []string
	if is[ebbtide.PodJudge]() || is[ebbtide.NodeJudge]() || is[ebbtide.MoveJudge]() {
		implemented = append(implemented, "drainability")
	}
	if is[ebbtide.Selector]() {
		implemented = append(implemented, "selection")
	}
	if is[ebbtide.SoftTainter]() {
		implemented = append(implemented, "soft-taint")
	}
	if found := strings.Join(implemented, ","); found != roles {
		return fmt.Errorf("ebbtide-plugin.yaml has the roles [%s], but %T has the methods of [%s]", roles, plugin, found)
	}
	decoder := json.NewDecoder(strings.NewReader(settings))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(plugin); err != nil {
		return errors.New(strings.TrimPrefix(err.Error(), "json: "))
	}
	if validator, ok := plugin.(ebbtide.Validator); ok {
		return validator.Validate()
	}
	return nil
}

func JudgeNode(record wit.Node) (opinions []drainability.Opinion) {
	defer logPanic()
	// The bindings do this only in exports whose arguments come through memory.
	memory.Unpin()
	node := newNode(record)
	if judge, ok := plugin.(ebbtide.NodeJudge); ok {
		opinions = add(opinions, abi.None[wit.PodId](), judge.JudgeNode(node))
	}
	if judge, ok := plugin.(ebbtide.PodJudge); ok {
		for _, pod := range node.Pods() {
			opinions = add(opinions, abi.Some(pod.ID), judge.JudgePod(pod))
		}
	}
	return opinions
}

func JudgeMoves(_ wit.Node, moves []drainability.PodMove) (opinions []drainability.Opinion) {
	defer logPanic()
	if judge, ok := plugin.(ebbtide.MoveJudge); ok {
		for _, move := range moves {
			verdict := judge.JudgeMove(newPod(cluster.GetPod(move.Pod)), newNode(cluster.GetNode(move.To)))
			opinions = add(opinions, abi.Some(move.Pod), verdict)
		}
	}
	return opinions
}

func add(opinions []drainability.Opinion, pod abi.Option[wit.PodId], verdict ebbtide.Verdict) []drainability.Opinion {
	opinion := drainability.Opinion{Pod: pod}
	switch verdict.Kind {
	case ebbtide.NoOpinion:
		return opinions
	case ebbtide.Objected:
		opinion.Verdict = drainability.MakeVerdictObject(reason(verdict.Reason))
	case ebbtide.Allowed:
		opinion.Verdict = drainability.MakeVerdictAllow()
	case ebbtide.Waiting:
		opinion.Verdict = drainability.MakeVerdictWait(hold(verdict))
	default:
		opinion.Verdict = drainability.MakeVerdictBlock(hold(verdict))
	}
	return append(opinions, opinion)
}

func hold(verdict ebbtide.Verdict) drainability.Hold {
	return drainability.Hold{Reason: reason(verdict.Reason), Lasting: verdict.Lasting}
}

func reason(r ebbtide.Reason) wit.Reason {
	return wit.Reason{Code: text(r.Code), Message: text(r.Message)}
}

func Select(nodes []wit.Node) selection.Choice {
	defer logPanic()
	choice := plugin.(ebbtide.Selector).Select(each(nodes, newNode))
	costOne := func(node ebbtide.Node) abi.Tuple2[wit.NodeId, uint64] {
		return abi.Tuple2[wit.NodeId, uint64]{F0: node.ID, F1: 1}
	}
	return selection.Choice{
		Candidates: each(choice.Candidates, func(node ebbtide.Node) wit.NodeId { return node.ID }),
		LeftOut: each(choice.LeftOut, func(out ebbtide.LeftOut) selection.LeftOut {
			return selection.LeftOut{Node: out.Node.ID, Reason: reason(out.Reason)}
		}),
		Quotas: each(choice.Quotas, func(quota ebbtide.Quota) selection.Quota {
			return selection.Quota{Allowance: quota.Allowance, Costs: each(quota.Nodes, costOne), Reason: reason(quota.Reason)}
		}),
	}
}

func Choose(offers []softtaint.Offer) (tainted []wit.NodeId) {
	defer logPanic()
	for _, record := range offers {
		offer := ebbtide.Offer{
			Node:          newNode(cluster.GetNode(record.Node)),
			Waiting:       record.Waiting,
			UnneededSince: at(record.UnneededSince),
		}
		if record.TaintedSince.Tag() == abi.OptionSome {
			offer.TaintedSince = at(record.TaintedSince.Some())
		}
		if plugin.(ebbtide.SoftTainter).ShouldTaint(offer) {
			tainted = append(tainted, record.Node)
		}
	}
	return tainted
}
