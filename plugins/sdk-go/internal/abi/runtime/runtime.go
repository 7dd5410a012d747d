//go:build wasip1

// Package runtime gives the generated bindings and the host memory to pass values in.
package runtime

import (
	"runtime"
	"unsafe"
)

// Blocks that the host has filled. Until the bindings have read them, they are known only
// by address, which the collector does not follow.
var lent []unsafe.Pointer

// Whole words meet any alignment in the WIT, and the spare one makes an empty block real.
func block(size uintptr) unsafe.Pointer {
	return unsafe.Pointer(&make([]uint64, size/8+1)[0])
}

// Allocate returns a block that lives as long as the pinner holds it.
func Allocate(pinner *runtime.Pinner, size, _ uintptr) unsafe.Pointer {
	pointer := block(size)
	pinner.Pin(pointer)
	return pointer
}

// Unpin leaves the host's blocks to whatever values point into them.
func Unpin() {
	clear(lent)
	lent = lent[:0]
}

//go:wasmexport cabi_realloc
func reallocate(old unsafe.Pointer, oldSize, _, size uintptr) unsafe.Pointer {
	pointer := block(size)
	copy(unsafe.Slice((*byte)(pointer), size), unsafe.Slice((*byte)(old), oldSize))
	lent = append(lent, pointer)
	return pointer
}
