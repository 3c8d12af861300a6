package input

import (
	"slices"

	"github.com/afterimage/afterimage/internal/uplink"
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
func (r *Recorder) CanPress() bool { return len(r.presses) < MaxPresses }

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
	r.ran = slices.Delete(r.ran, 0, max(len(r.ran)-MaxPresses, 0))
}

// Awaits reports whether the press of a tick may not have run by a frame.
func (r *Recorder) Awaits(tick, frame int64) bool {
	return slices.ContainsFunc(r.presses, func(p pendingPress) bool { return p.Tick == tick }) ||
		slices.ContainsFunc(r.ran, func(p ranPress) bool { return p.tick == tick && p.frame > frame })
}

// Send adds the presses that have not run, and the inputs up to a tick. fresh says how many of them are new.
func (r *Recorder) Send(to *uplink.Sender, tick int64, fresh int) {
	const pressesPerPacket = 16
	for i := range r.presses[:min(len(r.presses), pressesPerPacket)] {
		p := &r.presses[i]
		to.Press(p.number, p.kind, &p.Input)
	}
	for kind := range r.recent {
		r.run = r.run[:0]
		for t := tick; t > 0 && len(r.run) < min(repeats*fresh, uplink.MaxInputRun); t-- {
			in := &r.recent[kind][t%uplink.MaxInputRun]
			if in.Tick != t {
				break
			}
			r.run = append(r.run, in)
		}
		if len(r.run) > 0 {
			to.Inputs(kind, r.run)
		}
	}
}
