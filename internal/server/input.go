package server

import (
	"fmt"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/rewind"
)

// A takenInput is a peer's input of one type for the tick being run.
type takenInput struct {
	value  unsafe.Pointer
	source input.Source
	view   rewind.View
	age    int64 // in ticks
}

// An Input is what a peer gave for the tick being run. Value is nil until its client has sent any.
type Input struct {
	Value   unsafe.Pointer
	Guessed bool
	View    rewind.View
	Age     time.Duration
}

// Input returns a peer's input of one type. The peer may be nil.
func (s *Server) Input(t *registry.Declared, p *Peer) Input {
	if p == nil || p.inputs == nil || p.inputs[t.Index].source == input.Nothing {
		return Input{Guessed: true, View: rewind.View{Time: float64(s.step.Tick)}}
	}
	taken := &p.inputs[t.Index]
	return Input{taken.value, taken.source == input.Guessed, taken.view, s.source.Cadence.Duration(float64(taken.age))}
}

func (p uplinkHandler) Input(kind int, in *uplink.Input) {
	p.packetView = max(p.packetView, in.View)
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
	*e = input.Entry{Tick: in.Tick, View: in.View, Packed: in.Packed, Refs: e.Refs[:0], Waited: in.Waited, Lead: in.Lead}
	for _, id := range in.Refs {
		e.Refs = append(e.Refs, p.sender.EntityOf(id))
	}
	for _, d := range in.Drawn {
		if d.Slot < len(p.sender.Visible) && p.sender.Visible[d.Slot].Entity != nil {
			e.Drawn = append(e.Drawn, input.Drawn{Entity: p.sender.Visible[d.Slot].Entity.ID, Pos: d.Pos})
		}
	}
	return e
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
		if s.predicts && e.Tick != tick {
			p.sender.Status.Guesses++
		}
		taken.view, taken.age = p.viewOf(e, taken.source), e.Age(tick)
		if taken.source == input.Pressed {
			p.inputTick = e.Tick
		} else {
			t.Presses.Clear(taken.value)
		}
	}
}

// adjustMargin tells the client how early to send its inputs and its delegated entities.
func (p *Peer) adjustMargin() {
	cadence := p.server.source.Cadence
	if p.server.pace.SpeedingUp() { // then lateness is no fault of the link's
		p.timing = input.Timing{}
	}
	p.queue.AdjustMargin(cadence, p.server.step.Tick, &p.timing, p.sender.Path().RoundTrip)
	if p.server.pace.Speed() < 1 {
		p.queue.AllowForDrift(cadence)
	}
	const marginStep = 4 // milliseconds; finer news is not worth its bytes
	p.timing, p.sender.Status.PressesRun = input.Timing{}, p.queue.Run
	margin := uint8(cadence.Duration(p.queue.Margin).Milliseconds())
	p.sender.Status.InputMarginMillis = (margin + marginStep - 1) / marginStep * marginStep
}
