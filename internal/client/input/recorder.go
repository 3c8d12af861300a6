// Package input sends a client's inputs so that loss costs no round trip: each travels in several packets, and a press
// in every packet until the server has run it. Start reading at Recorder.Record.
package input

import (
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// repeats is how many packets carry each input.
const repeats = 6

// A Recorder keeps the packed inputs that a client has yet to repeat.
type Recorder struct {
	recent  [][uplink.MaxInputRun]uplink.Input // by type and tick
	presses []pendingPress
	ran     []ranPress
	count   uint8
	run     []*uplink.Input
}

type pendingPress struct {
	number uint8
	kind   int
	uplink.Input
}

// A ranPress is the press of a tick, which the server had run by a frame.
type ranPress struct{ tick, frame int64 }

// NewRecorder returns a Recorder for a number of input types.
func NewRecorder(types int) *Recorder {
	return &Recorder{recent: make([][uplink.MaxInputRun]uplink.Input, types)}
}

// CanPress reports whether there is room for another press.
func (r *Recorder) CanPress() bool { return len(r.presses) < uplink.MaxPresses }

// Record copies a tick's input.
func (r *Recorder) Record(kind int, in *uplink.Input, pressed bool) {
	kept := &r.recent[kind][in.Tick%uplink.MaxInputRun]
	kept.Tick, kept.View = in.Tick, in.View
	kept.Packed, kept.Refs = append(kept.Packed[:0], in.Packed...), append(kept.Refs[:0], in.Refs...)
	if pressed {
		r.count++
		own := uplink.Input{Tick: in.Tick, View: in.View, Packed: slices.Clone(in.Packed), Refs: slices.Clone(in.Refs)}
		r.presses = append(r.presses, pendingPress{r.count, kind, own})
	}
}

// Confirm takes the count of presses that the server had run by a frame.
func (r *Recorder) Confirm(run uint8, frame int64) {
	for len(r.presses) > 0 && int8(r.presses[0].number-run) <= 0 {
		r.ran = append(r.ran, ranPress{r.presses[0].Tick, frame})
		r.presses = slices.Delete(r.presses, 0, 1)
	}
	r.ran = slices.Delete(r.ran, 0, max(len(r.ran)-uplink.MaxPresses, 0))
}

// Awaits reports whether the press of a tick may not have run by a frame.
func (r *Recorder) Awaits(tick, frame int64) bool {
	return slices.ContainsFunc(r.presses, func(p pendingPress) bool { return p.Tick == tick }) ||
		slices.ContainsFunc(r.ran, func(p ranPress) bool { return p.tick == tick && p.frame > frame })
}

// Restart gives up the presses that are under way, for a server that has run a given count.
func (r *Recorder) Restart(run uint8) { r.presses, r.count = nil, run }

// Rename translates every reference, for another server.
func (r *Recorder) Rename(rename func(wire.NetID) wire.NetID) {
	for i := range r.presses {
		r.presses[i].Input = *renamed(&r.presses[i].Input, rename)
	}
	for kind := range r.recent {
		for i := range r.recent[kind] {
			r.recent[kind][i] = *renamed(&r.recent[kind][i], rename)
		}
	}
}

// renamed returns nil if the input names an entity and there is no rename.
func renamed(in *uplink.Input, rename func(wire.NetID) wire.NetID) *uplink.Input {
	if !slices.ContainsFunc(in.Refs, func(n wire.NetID) bool { return n.Born != 0 }) {
		return in
	} else if rename == nil {
		return nil
	}
	out := *in
	out.Refs = make([]wire.NetID, len(in.Refs))
	for i, name := range in.Refs {
		out.Refs[i] = rename(name)
	}
	return &out
}

// Send adds the presses that have not run, and the inputs up to a tick. fresh says how many of them are new.
func (r *Recorder) Send(to *uplink.Sender, tick int64, fresh int) {
	r.send(to, tick, fresh, func(in *uplink.Input) *uplink.Input { return in })
}

// SendRenamed is Send to a server with other names. With no rename, it stops at the first input that needs one.
func (r *Recorder) SendRenamed(to *uplink.Sender, tick int64, fresh int, rename func(wire.NetID) wire.NetID) {
	r.send(to, tick, fresh, func(in *uplink.Input) *uplink.Input { return renamed(in, rename) })
}

func (r *Recorder) send(to *uplink.Sender, tick int64, fresh int, adapt func(*uplink.Input) *uplink.Input) {
	const pressesPerPacket = 16
	for i := range r.presses[:min(len(r.presses), pressesPerPacket)] {
		p := &r.presses[i]
		in := adapt(&p.Input)
		if in == nil {
			break
		}
		to.Press(p.number, p.kind, in)
	}
	for kind := range r.recent {
		r.run = r.run[:0]
		for t := tick; t > 0 && len(r.run) < min(repeats*fresh, uplink.MaxInputRun); t-- {
			in := adapt(&r.recent[kind][t%uplink.MaxInputRun])
			if in == nil || in.Tick != t {
				break
			}
			r.run = append(r.run, in)
		}
		if len(r.run) > 0 {
			to.Inputs(kind, r.run)
		}
	}
}
