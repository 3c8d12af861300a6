package afterimage

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
)

// An Outbox sends a client's inputs of one type.
type Outbox[T any] struct {
	client *Client
	of     *inputType

	// held is the input for the next tick as the server will read it, and next the one that a press keeps waiting.
	held, next T
	view       float64
	packed     []byte
	refs       []uint64
	used       bool
	latched    bool
	history    []T // by tick
	sampled    int64

	fresh   T
	scratch uplink.Input
	newRefs []uint64
}

type anyOutbox interface {
	// sample fixes the input of a tick, and sends it unless it is too late for that.
	sample(tick int64, send bool)
}

func newOutbox[T any](c *Client, of *inputType) anyOutbox {
	return &Outbox[T]{client: c, of: of, history: make([]T, c.config.MaxReplay+2)}
}

// Outbox returns where a client gives its inputs of this type.
func (t InputType[T]) Outbox(c *Client) *Outbox[T] {
	t.schema.mustBe(c.schema)
	return c.outboxes[t.index].(*Outbox[T])
}

// Set gives the player's input as it is now. It holds until the next call; a press counts for one tick. Call it
// before [Client.Update], so that it goes with the picture that the player saw.
func (o *Outbox[T]) Set(value T) {
	presses := o.of.binding.Presses
	o.fresh, o.next, o.used = value, value, true
	if o.latched {
		// The aim and the view time stay those of the first press.
		o.fresh = o.held
		presses.Add(unsafe.Pointer(&o.fresh), unsafe.Pointer(&o.next))
	} else {
		o.view = o.client.RenderTime()
	}
	presses.Clear(unsafe.Pointer(&o.next))
	o.latched = presses.Any(unsafe.Pointer(&o.fresh))
	o.hold()
}

// hold makes fresh the held input, rounded as it will be on the wire, so that both ends step with the same value.
func (o *Outbox[T]) hold() {
	b := o.of.binding
	o.scratch.Packed, o.newRefs = b.Marshal(o.scratch.Packed[:0], o.newRefs[:0], unsafe.Pointer(&o.fresh), nil)
	if o.packed != nil && bytes.Equal(o.scratch.Packed, o.packed) && slices.Equal(o.newRefs, o.refs) {
		return
	}
	o.packed, o.refs = append(o.packed[:0], o.scratch.Packed...), append(o.refs[:0], o.newRefs...)
	must(b.Unmarshal(unsafe.Pointer(&o.held), o.packed, o.refs))
	o.client.predictor.Refresh()
}

func (o *Outbox[T]) sample(tick int64, send bool) {
	c, presses := o.client, o.of.binding.Presses
	pressed := o.latched && send && c.inputs.CanPress()
	kept := &o.history[tick%int64(len(o.history))]
	if *kept, o.sampled = o.held, tick; !pressed {
		presses.Clear(unsafe.Pointer(kept))
	}
	if !o.used || !send {
		return
	}
	if !o.latched {
		o.view = c.RenderTime()
	}
	in := &o.scratch
	in.Tick, in.View, in.Packed, in.Refs = tick, o.view, append(in.Packed[:0], o.packed...), in.Refs[:0]
	for _, id := range o.refs {
		in.Refs = append(in.Refs, c.stage.NetIDOf(id))
	}
	c.inputs.Record(o.of.index, in, pressed)
	if pressed {
		o.fresh, o.latched = o.next, false
		o.hold()
	}
}

func (o *Outbox[T]) at(tick int64) T {
	if tick > o.sampled {
		return o.held
	}
	return o.history[tick%int64(len(o.history))]
}
