package main

// #include "bridge.h"
import "C"

import (
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/layout"
	"github.com/afterimage/afterimage/internal/client/interpolate"
)

// A batch fills the arrays of an afterimage_entities.
type batch struct {
	fields  *layout.Field
	memory  *arena
	ids     []C.afterimage_entity
	records unsafe.Pointer
}

func newBatch(t *recordType, memory *arena, most int) batch {
	return batch{t.Field, memory, allocate[C.afterimage_entity](memory, most)[:0], memory.Alloc(uintptr(most) * t.Size)}
}

// add skips a nil value.
func (b *batch) add(id uint64, value unsafe.Pointer) {
	if i := len(b.ids); value != nil {
		b.ids = b.ids[:i+1]
		b.ids[i] = C.afterimage_entity(id)
		b.fields.Store(b.fields.At(b.records, i), value, b.memory)
	}
}

func (b *batch) addAll(drawn []*interpolate.RenderedEntity) C.afterimage_entities {
	for _, e := range drawn {
		b.add(e.ID, e.Value)
	}
	return b.entities()
}

func (b *batch) entities() C.afterimage_entities {
	return C.afterimage_entities{count: C.size_t(len(b.ids)), ids: unsafe.SliceData(b.ids), records: b.records}
}

// batchOf gives the entities for which get has a value.
func batchOf(t *recordType, memory *arena, ids []uint64, get func(uint64) unsafe.Pointer) C.afterimage_entities {
	b := newBatch(t, memory, len(ids))
	for _, id := range ids {
		b.add(id, get(id))
	}
	return b.entities()
}

// A letter is a message, a request or a reply that waits to be read. A reply that failed has no value.
type letter struct {
	peer    C.afterimage_peer
	request uint64
	value   unsafe.Pointer
	err     error
}

func messagesOf(t *recordType, memory *arena, letters []letter) C.afterimage_messages {
	about, records := allocate[C.afterimage_envelope](memory, len(letters)), memory.Alloc(uintptr(len(letters))*t.Size)
	for i, l := range letters {
		about[i] = C.afterimage_envelope{peer: l.peer, request: C.uint64_t(l.request)}
		if l.err != nil {
			about[i].error = memory.text(l.err.Error())
		} else {
			t.Store(t.At(records, i), l.value, memory)
		}
	}
	return C.afterimage_messages{count: C.size_t(len(letters)), about: unsafe.SliceData(about), records: records}
}

func mispredictionOf(m afterimage.Misprediction, memory *arena) C.afterimage_misprediction {
	return C.afterimage_misprediction{
		field: memory.text(m.Field), predicted: memory.text(m.Predicted), actual: memory.text(m.Actual),
		tick: C.int64_t(m.Tick), guessed: C.bool(m.Guessed),
	}
}
