// Package input sends a client's inputs so that loss costs no round trip. Each input travels in several packets, and a
// press in every packet until the server has run it, so no press is lost or run twice.
//
// Start reading at Recorder.Record, and then Recorder.Send.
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
	recent    [][uplink.MaxInputRun]uplink.Input // by type and tick
	presses   []pendingPress
	confirmed []confirmedPress
	count     uint8           // of presses so far; it wraps
	run       []*uplink.Input // scratch space
}

type pendingPress struct {
	number uint8
	kind   int
	uplink.Input
}

// A confirmedPress is the press of a tick, which the server had run by a frame.
type confirmedPress struct{ tick, frame int64 }

// NewRecorder returns a Recorder for a number of input types.
func NewRecorder(types int) *Recorder {
	return &Recorder{recent: make([][uplink.MaxInputRun]uplink.Input, types)}
}

// CanPress reports whether there is room for another press.
func (r *Recorder) CanPress() bool { return len(r.presses) < uplink.MaxPresses }

// Record copies a tick's input.
func (r *Recorder) Record(kind int, in *uplink.Input, pressed bool) {
	kept := &r.recent[kind][in.Tick%uplink.MaxInputRun]
	kept.Tick, kept.View, kept.Lead = in.Tick, in.View, in.Lead
	kept.Packed, kept.Refs = append(kept.Packed[:0], in.Packed...), append(kept.Refs[:0], in.Refs...)
	if pressed {
		r.count++
		own := uplink.Input{Tick: in.Tick, View: in.View, Packed: slices.Clone(in.Packed), Refs: slices.Clone(in.Refs)}
		own.Waited, own.Lead, own.Drawn = in.Waited, in.Lead, slices.Clone(in.Drawn)
		r.presses = append(r.presses, pendingPress{r.count, kind, own})
	}
}

// Confirm takes the count of presses that the server had run by a frame.
func (r *Recorder) Confirm(run uint8, frame int64) {
	for len(r.presses) > 0 && int8(r.presses[0].number-run) <= 0 {
		r.confirmed = append(r.confirmed, confirmedPress{r.presses[0].Tick, frame})
		r.presses = slices.Delete(r.presses, 0, 1)
	}
	r.confirmed = slices.Delete(r.confirmed, 0, max(len(r.confirmed)-uplink.MaxPresses, 0))
}

// Awaits reports whether the press of a tick may not have run by a frame.
func (r *Recorder) Awaits(tick, frame int64) bool {
	return slices.ContainsFunc(r.presses, func(p pendingPress) bool { return p.Tick == tick }) ||
		slices.ContainsFunc(r.confirmed, func(p confirmedPress) bool { return p.tick == tick && p.frame > frame })
}

// Restart gives up the pending presses, and numbers the next after the count that a new server has run.
func (r *Recorder) Restart(run uint8) { r.presses, r.count = nil, run }

// TakePresses takes from another Recorder the presses that follow the count that a new server has run. convert puts each
// in that server's terms, and returns its type there, or false if it has none.
func (r *Recorder) TakePresses(from *Recorder, run uint8, convert func(kind int, in *uplink.Input) (int, bool)) {
	r.Restart(run)
	for _, p := range from.presses {
		if int8(p.number-run) <= 0 {
			continue
		}
		if kind, ok := convert(p.kind, &p.Input); ok {
			r.count++
			r.presses = append(r.presses, pendingPress{r.count, kind, p.Input})
		}
	}
}

// SetBack makes tick the last that was recorded. Pending presses that were for later ticks become due at once.
func (r *Recorder) SetBack(tick int64) {
	for i := range r.presses {
		r.presses[i].Tick = min(r.presses[i].Tick, max(tick, 1))
	}
	for kind := range r.recent {
		for i := range r.recent[kind] {
			if in := &r.recent[kind][i]; in.Tick > tick {
				in.Tick = 0
			}
		}
	}
}

// TranslateRefs translates every reference to another server's NetIDs.
func (r *Recorder) TranslateRefs(translate func(wire.NetID) wire.NetID) {
	for i := range r.presses {
		r.presses[i].Input = *translated(&r.presses[i].Input, translate)
	}
	for kind := range r.recent {
		for i := range r.recent[kind] {
			r.recent[kind][i] = *translated(&r.recent[kind][i], translate)
		}
	}
}

// translated returns a copy of an input, or nil if it has references and there is no way to translate them.
func translated(in *uplink.Input, translate func(wire.NetID) wire.NetID) *uplink.Input {
	out := *in
	out.Drawn = nil // it names slots, and the server can do without
	if !slices.ContainsFunc(in.Refs, func(n wire.NetID) bool { return n.Born != 0 }) {
		return &out
	}
	if translate == nil {
		return nil
	}
	out.Refs = make([]wire.NetID, len(in.Refs))
	for i, id := range in.Refs {
		out.Refs[i] = translate(id)
	}
	return &out
}

// RunLength returns how many inputs a packet should carry, if it has fresh new ones and usually has perPacket. When slow
// frames bring many at once, one repeat is enough: the next would come too late.
func RunLength(perPacket, fresh int64) int {
	return int(min(max(repeats*perPacket, 2*fresh), uplink.MaxInputRun))
}

// Send adds the presses that have not run, and count inputs up to a tick.
func (r *Recorder) Send(to *uplink.Sender, tick int64, count int) {
	r.send(to, tick, count, func(in *uplink.Input) *uplink.Input { return in })
}

// SendTranslated is Send to a server with other NetIDs. If translate is nil, it stops at the first input that needs it.
func (r *Recorder) SendTranslated(to *uplink.Sender, tick int64, count int, translate func(wire.NetID) wire.NetID) {
	r.send(to, tick, count, func(in *uplink.Input) *uplink.Input { return translated(in, translate) })
}

func (r *Recorder) send(to *uplink.Sender, tick int64, count int, adapt func(*uplink.Input) *uplink.Input) {
	// Small presses all go at once, so that a fresh one need not wait for round trips behind those that have expired.
	const leastPresses, pressOverhead = 16, 10
	room := 2048
	for i := range r.presses {
		p := &r.presses[i]
		room -= pressOverhead + len(p.Packed) + len(p.Refs)*wire.MaxNetIDBytes + len(p.Drawn)*uplink.DrawnBytes
		if i >= leastPresses && room < 0 {
			break
		}
		in := adapt(&p.Input)
		if in == nil {
			break
		}
		to.Press(p.number, p.kind, in)
	}
	for kind := range r.recent {
		r.run = r.run[:0]
		for t := tick; t > 0 && len(r.run) < count; t-- {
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
