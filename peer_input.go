package afterimage

import (
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/server/input"
)

// A takenInput is a peer's input of one type for the tick being run.
type takenInput struct {
	value  unsafe.Pointer
	source input.Source
	view   float64
}

// listener keeps the methods that the uplink calls out of the Peer's API.
type listener struct{ *Peer }

func (p listener) Input(kind int, in *uplink.Input) {
	if next := p.server.step.Tick; p.queue.Wants(kind, in.Tick, next) {
		p.late = p.queue.Add(kind, p.entry(in), next) || p.late
	}
}

func (p listener) Press(number uint8, kind int, in *uplink.Input) {
	if p.queue.WantsPress(number) {
		p.queue.AddPress(kind, p.entry(in), p.server.step.Tick)
	}
}

func (p *Peer) entry(in *uplink.Input) *input.Entry {
	e := &p.server.entry
	e.Tick, e.View, e.Packed, e.Refs = in.Tick, in.View, in.Packed, e.Refs[:0]
	for _, name := range in.Refs {
		e.Refs = append(e.Refs, p.sender.EntityOf(name))
	}
	return e
}

// oldestView is the oldest time that an honest client, on this link, had on screen for an input that runs now.
// Going by when it runs leaves nothing to gain from sending early, or from queueing presses.
func (p *Peer) oldestView() float64 {
	s, path := p.server, p.sender.Path()
	cadence := s.source.Cadence
	// The render delay at its longest, a tick for the input to be sampled and one for it to be read.
	const frames, ticks = 3.1, 2
	link := cadence.Ticks(path.RoundTrip+3*path.Jitter()+s.config.RewindSlack) + p.queue.Margin
	return float64(s.step.Tick) - link - frames*float64(cadence.LongestGap()) - ticks
}

// takeInputs settles the peer's inputs for the tick.
func (p *Peer) takeInputs() {
	s, tick := p.server, p.server.step.Tick
	if p.inputs == nil {
		for _, t := range s.schema.inputs {
			p.inputs = append(p.inputs, takenInput{value: t.newValue()})
		}
	}
	p.inputTick, p.spawned = tick, p.spawned[:0]
	for kind, t := range s.schema.inputs {
		taken := &p.inputs[kind]
		var e *input.Entry
		if e, taken.source = p.queue.Take(kind, tick); e == nil {
			continue
		}
		if err := t.binding.Unmarshal(taken.value, e.Packed, e.Refs); err != nil {
			taken.source = input.Nothing
			p.fail(fmt.Errorf("the client sent a bad input: %w", err))
			return
		}
		if taken.view = e.View; taken.source == input.Pressed {
			p.inputTick = e.Tick
		} else {
			t.binding.Presses.Clear(taken.value)
			taken.view += float64(tick - e.Tick)
		}
		taken.view = min(max(taken.view, p.oldestView()), float64(tick))
	}
	cadence := s.source.Cadence
	p.queue.Steer(cadence, tick, p.late, p.sender.Path().RoundTrip)
	const marginStep = 4 // milliseconds; finer news is not worth its bytes
	p.late, p.sender.Status.PressesRun = false, p.queue.Run
	margin := uint8(cadence.Duration(p.queue.Margin).Milliseconds())
	p.sender.Status.InputMarginMillis = (margin + marginStep - 1) / marginStep * marginStep
}
