package server

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server/input"
)

// A takenInput is a peer's input of one type for the tick being run.
type takenInput struct {
	value  unsafe.Pointer
	source input.Source
	view   float64
	age    int64 // in ticks
}

// An Input is what a peer gave for the tick being run. Value is nil until its client has sent any.
type Input struct {
	Value    unsafe.Pointer
	Guessed  bool
	ViewTime float64
	Age      time.Duration
}

// Input returns a peer's input of one type. The peer may be nil.
func (s *Server) Input(t *registry.Declared, p *Peer) Input {
	if p == nil || p.inputs == nil || p.inputs[t.Index].source == input.Nothing {
		return Input{Guessed: true, ViewTime: float64(s.step.Tick)}
	}
	taken := &p.inputs[t.Index]
	return Input{taken.value, taken.source == input.Guessed, taken.view, s.source.Cadence.Duration(float64(taken.age))}
}

func (p uplinkHandler) Input(kind int, in *uplink.Input) {
	if next := p.server.step.Tick; p.queue.Wants(kind, in.Tick, in.View, next) {
		p.queue.Add(kind, p.entry(in), next)
		p.timing.Note(float64(next - in.Tick))
		p.queue.Hear(kind, next)
	}
}

func (p uplinkHandler) Press(number uint8, kind int, in *uplink.Input) {
	if p.queue.WantsPress(number) {
		p.queue.AddPress(kind, p.entry(in), p.server.step.Tick)
	}
}

func (p *Peer) entry(in *uplink.Input) *input.Entry {
	e := &p.server.entry
	*e = input.Entry{Tick: in.Tick, View: in.View, Packed: in.Packed, Refs: e.Refs[:0], Waited: in.Waited}
	for _, id := range in.Refs {
		e.Refs = append(e.Refs, p.sender.EntityOf(id))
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
	delay := cadence.Ticks(path.RoundTrip+3*path.Jitter()+s.config.RewindSlack) + p.queue.Margin
	delay += 2 * p.bunches.Most() // the client draws that much later, and sends that much earlier
	return float64(s.step.Tick) - delay - frames*float64(cadence.LongestGap()) - ticks
}

// noteBunches estimates, as the client does, for how long its link holds packets back.
func (p *Peer) noteBunches() {
	path, cadence := p.sender.Path(), p.server.source.Cadence
	held := cadence.Ticks(path.Bunched)
	path.Bunched = 0
	if held < 1.5*float64(cadence.LongestGap()) { // as one lost Ack gives
		held = 0
	}
	if held > 0 || p.bunches.Most() > 0 {
		p.bunches.Add(cadence, cadence.Duration(float64(p.server.step.Tick-p.joinedTick)), held)
	}
}

// pressExpired reports whether a press is too old to run in this tick.
func (s *Server) pressExpired(kind int, press *input.Entry) bool {
	limit := s.types.InputSettings[kind].MaxPressAge
	return limit > 0 && float64(press.Age(s.step.Tick)) > s.source.Cadence.Ticks(limit)
}

// takeInputs settles the peer's inputs for the tick.
func (p *Peer) takeInputs() {
	s, tick := p.server, p.server.step.Tick
	if p.inputs == nil {
		for _, t := range s.types.Inputs {
			p.inputs = append(p.inputs, takenInput{value: t.New(1)})
		}
	}
	p.inputTick, p.spawned = tick, p.spawned[:0]
	p.noteBunches()
	for kind, t := range s.types.Inputs {
		taken := &p.inputs[kind]
		p.queue.DropPresses(s.pressExpired)
		var e *input.Entry
		if e, taken.source = p.queue.Take(kind, tick); e == nil {
			continue
		}
		if err := t.Unmarshal(taken.value, e.Packed, e.Refs); err != nil {
			taken.source = input.Nothing
			p.fail(fmt.Errorf("the client sent a bad input: %w", err))
			return
		}
		repeat := s.types.InputSettings[kind].RepeatFor
		if taken.source == input.Guessed && p.queue.Silent(kind, tick, s.source.Cadence, repeat) {
			t.Neutralize(taken.value)
		}
		taken.view, taken.age = e.View, e.Age(tick)
		if taken.source == input.Pressed {
			p.inputTick = e.Tick
		} else {
			t.Presses.Clear(taken.value)
			taken.view += float64(tick - e.Tick)
		}
		taken.view = min(max(taken.view, p.oldestView()), float64(tick))
	}
}

// adjustMargin tells the client how early to send its inputs and its delegated entities.
func (p *Peer) adjustMargin() {
	cadence := p.server.source.Cadence
	if p.server.pace.SpeedingUp() { // then lateness is no fault of the link's
		p.timing = input.Timing{}
	}
	p.queue.AdjustMargin(cadence, p.server.step.Tick, &p.timing, p.sender.Path().RoundTrip)
	const marginStep = 4 // milliseconds; finer news is not worth its bytes
	p.timing, p.sender.Status.PressesRun = input.Timing{}, p.queue.Run
	margin := uint8(cadence.Duration(p.queue.Margin).Milliseconds())
	p.sender.Status.InputMarginMillis = (margin + marginStep - 1) / marginStep * marginStep
}
