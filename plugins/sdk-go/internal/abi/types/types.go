// Package types has the WIT's generic types, under the names that the generated bindings use.
package types

const (
	OptionNone = false
	OptionSome = true
	ResultOk   = false
	ResultErr  = true
)

type Unit struct{}

type Tuple2[A, B any] struct {
	F0 A
	F1 B
}

type Option[T any] struct {
	value   T
	present bool
}

func None[T any]() Option[T]        { return Option[T]{} }
func Some[T any](value T) Option[T] { return Option[T]{value, true} }
func (o Option[T]) Tag() bool       { return o.present }
func (o Option[T]) Some() T         { return o.value }

func (o Option[T]) Or(otherwise T) T {
	if o.present {
		return o.value
	}
	return otherwise
}

// Result carries no value on success, as none in the WIT does. Its zero value is a success.
type Result[T, E any] struct{ failure Option[E] }

func Err[T, E any](failure E) Result[T, E] { return Result[T, E]{Some(failure)} }
func (r Result[T, E]) Tag() bool           { return r.failure.present }
func (r Result[T, E]) Err() E              { return r.failure.value }
