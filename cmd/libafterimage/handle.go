package main

// #include "bridge.h"
import "C"

import (
	"sync"
	"sync/atomic"
)

// handles holds each schema, server and client by its number. One count serves them all, so no kind passes for another.
var (
	handles    sync.Map
	lastHandle atomic.Uint64
)

// An object is what a handle leads to.
type object struct {
	handle C.uint64_t
	mu     sync.Mutex
	memory arena
	freed  bool
	// fault is the text of a panic that may have left the object half changed.
	fault string
}

type handled interface{ base() *object }

func (o *object) base() *object { return o }

func register(h handled) C.uint64_t {
	o := h.base()
	o.handle = C.uint64_t(lastHandle.Add(1))
	handles.Store(o.handle, h)
	return o.handle
}

// acquire returns an object, locked.
func acquire[T handled](handle C.uint64_t, kind string) T {
	stored, _ := handles.Load(handle)
	found, ok := stored.(T)
	if ok {
		found.base().mu.Lock()
		if !found.base().freed {
			return found
		}
		found.base().mu.Unlock()
	}
	fail(C.AFTERIMAGE_STALE, "%d is not a %s, or it has been freed", handle, kind)
	return found
}

// use runs the body of an export, with its object locked.
func use[T handled](handle C.uint64_t, kind string, body func(T)) status {
	return guard(func() {
		found := acquire[T](handle, kind)
		o := found.base()
		defer o.mu.Unlock()
		if o.fault != "" {
			fail(C.AFTERIMAGE_INTERNAL, "the %s can only be closed, after %s", kind, o.fault)
		}
		defer o.noteFault()
		body(found)
	})
}

func (o *object) noteFault() {
	if panicked := recover(); panicked != nil {
		f := failureOf(panicked)
		if f.status == C.AFTERIMAGE_INTERNAL {
			o.fault = f.text
		}
		panic(f)
	}
}

func (o *object) free() {
	handles.Delete(o.handle)
	o.freed = true
	o.memory.free()
}
