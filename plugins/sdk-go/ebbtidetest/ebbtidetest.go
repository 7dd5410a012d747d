// Package ebbtidetest makes up pods and nodes for native tests:
//
//	pod := ebbtide.Pod{PodDetails: ebbtidetest.Details{Namespace: "ci"}.Fake()}
package ebbtidetest

import "ebbtide"

// Details are what the methods of a made-up pod or node return.
type Details struct {
	Name, Namespace, Zone                string
	OwnerKind, OwnerName                 string
	Labels, Annotations, NamespaceLabels map[string]string
	Quantities                           map[string]int64
	Pods                                 []ebbtide.Pod
	Group                                *ebbtide.Group
}

// Fake is both an ebbtide.PodDetails and an ebbtide.NodeDetails.
type Fake struct{ details Details }

// Fake serves these details.
func (d Details) Fake() Fake { return Fake{d} }

func (f Fake) Name() string                       { return f.details.Name }
func (f Fake) Labels() map[string]string          { return f.details.Labels }
func (f Fake) Label(key string) string            { return f.details.Labels[key] }
func (f Fake) Annotations() map[string]string     { return f.details.Annotations }
func (f Fake) Annotation(key string) string       { return f.details.Annotations[key] }
func (f Fake) Quantities() map[string]int64       { return f.details.Quantities }
func (f Fake) Namespace() string                  { return f.details.Namespace }
func (f Fake) NamespaceLabels() map[string]string { return f.details.NamespaceLabels }
func (f Fake) Owner() (kind, name string)         { return f.details.OwnerKind, f.details.OwnerName }
func (f Fake) Zone() string                       { return f.details.Zone }
func (f Fake) Pods() []ebbtide.Pod                { return f.details.Pods }
func (f Fake) Group() *ebbtide.Group              { return f.details.Group }
