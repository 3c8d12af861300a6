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
	count   uint8
	run     []*uplink.Input
}

type pendingPress struct {
	number uint8
	kind   int
	uplink.Input
}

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

// Confirm drops the presses that the server has run.
func (r *Recorder) Confirm(run uint8) {
	r.presses = slices.DeleteFunc(r.presses, func(p pendingPress) bool { return int8(p.number-run) <= 0 })
}

// Awaits reports whether a press of a given tick has yet to run.
func (r *Recorder) Awaits(tick int64) bool {
	return slices.ContainsFunc(r.presses, func(p pendingPress) bool { return p.Tick == tick })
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
