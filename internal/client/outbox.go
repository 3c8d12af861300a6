package client

import (
	"bytes"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// An Outbox holds the player's input of one type until its tick, and keeps it for prediction.
type Outbox struct {
	client *Client
	of     *registry.Declared
	unsent bool // since the server lacks the type

	// next is the input as the game last gave it. held is that for the next tick, as the server will read it, which
	// differs while a press is latched.
	next, held unsafe.Pointer
	// These describe the picture that held was given at; see uplink.Input.
	view, lead float64
	drawn      []uplink.Drawn
	after      int64 // the last tick that had been sampled by then, or 0 before the first
	packed     []byte
	refs       []uint64
	used       bool
	latched    bool
	history    unsafe.Pointer // MaxReplay+2 values, by tick
	sampled    int64          // the last tick in history

	merged  unsafe.Pointer // scratch space, as are those below
	scratch uplink.Input
	newRefs []uint64
}

func newOutbox(c *Client, t *registry.Declared) *Outbox {
	return &Outbox{client: c, of: t, next: t.New(1), held: t.New(1), merged: t.New(1), history: t.New(c.config.MaxReplay + 2)}
}

// rebind has an Outbox follow a server's type, and keeps what the game has given it.
func (o *Outbox) rebind(own, to *registry.Declared) {
	was := *o
	*o = *newOutbox(o.client, to)
	if o.next = to.Widen(own.New(1)); !was.used {
		return
	}
	o.Set(func(value unsafe.Pointer) { own.Copy(value, was.held) })
	o.sampled = was.sampled
	for tick := max(o.sampled-int64(o.client.config.MaxReplay)-1, 0); tick <= o.sampled; tick++ {
		own.Copy(o.at(tick), was.at(tick))
	}
}

// Outbox returns where the client's inputs of a type go.
func (c *Client) Outbox(t *registry.Declared) *Outbox {
	t.MustBeIn(c.own)
	return c.ownOutboxes[t.Index]
}

// Set has fill write the player's input as it is now.
func (o *Outbox) Set(fill func(value unsafe.Pointer)) {
	if o.unsent {
		return
	}
	fill(o.next)
	value, presses := o.next, o.of.Presses
	if o.latched {
		// The aim and the view time stay those of the first press.
		value = o.merged
		o.of.Copy(value, o.held)
		presses.Add(value, o.next)
	} else {
		o.notePicture()
		if o.after = o.sampled; presses.Any(value) {
			o.drawn = o.client.predictor.AppendDrawn(o.drawn)
		}
	}
	o.used, o.latched = true, presses.Any(value)
	o.hold(value)
	presses.Clear(o.next)
}

func (o *Outbox) notePicture() {
	c := o.client
	o.view, o.lead, o.drawn = c.RenderTime(), max(c.predictor.DrawnAt()-c.RenderTime(), 0), o.drawn[:0]
	if o.lead == 0 && len(c.delegations) > 0 {
		o.lead = c.interpolator.Lead
	}
}

// hold makes a value the held input, rounded as it will be on the wire, so that both ends step with the same.
func (o *Outbox) hold(value unsafe.Pointer) {
	o.scratch.Packed, o.newRefs = o.of.Marshal(o.scratch.Packed[:0], o.newRefs[:0], value, nil)
	if o.packed != nil && bytes.Equal(o.scratch.Packed, o.packed) && slices.Equal(o.newRefs, o.refs) {
		return
	}
	o.packed, o.refs = append(o.packed[:0], o.scratch.Packed...), append(o.refs[:0], o.newRefs...)
	_ = o.of.Unmarshal(o.held, o.packed, o.refs) // Marshal wrote it
	o.client.predictor.Refresh()
}

// sample stores the input of a tick, and sends it unless it is too late for that.
func (o *Outbox) sample(tick int64, send bool) {
	c := o.client
	pressed := o.latched && send && c.recorder.CanPress()
	o.sampled = tick
	o.of.Copy(o.at(tick), o.held)
	if !pressed {
		o.of.Presses.Clear(o.at(tick))
	}
	if !o.used || !send {
		return
	}
	if !o.latched {
		o.notePicture()
	}
	in := &o.scratch
	in.Tick, in.View, in.Packed, in.Refs = tick, o.view, append(in.Packed[:0], o.packed...), in.Refs[:0]
	in.Waited, in.Lead, in.Drawn = 0, o.lead, o.drawn
	if o.after > 0 {
		in.Waited = max(tick-o.after-1, 0)
	}
	for _, id := range o.refs {
		in.Refs = append(in.Refs, c.interpolator.NetIDOf(id))
	}
	c.recorder.Record(o.of.Index, in, pressed)
	if pressed {
		o.latched = false
		o.hold(o.next)
	}
}

// For returns the input of the tick that prediction is running, or nil if the client does not own the entity.
func (o *Outbox) For(e uint64) unsafe.Pointer {
	if !o.client.owns(e) {
		return nil
	}
	return o.InStep()
}

// InStep returns the input of the tick that prediction is running.
func (o *Outbox) InStep() unsafe.Pointer { return o.at(o.client.stepTick) }

func (o *Outbox) at(tick int64) unsafe.Pointer {
	if tick > o.sampled {
		return o.held
	}
	return unsafe.Add(o.history, uintptr(tick%int64(o.client.config.MaxReplay+2))*o.of.Go.Size())
}
