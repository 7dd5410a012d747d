//go:build !wasip1

package component

func export(any, Metadata) {}
