// Package input turns what a client sends, early, late, twice or not at all, into exactly one input of each type for
// each tick. A press runs exactly once, in order, unless it expires. Start reading at Queue.Take; silence.go says when
// a guess has gone on too long, and age.go how old a press is.
//
// A late press runs with its own aim and view time, since merged into the present input it would miss. It says how long
// it waited on its client, which its view time cannot tell: that also stands still in an outage.
package input

import "github.com/afterimage/afterimage/internal/protocol/uplink"

// maxAhead is how many ticks early an input may come.
const maxAhead = 128

// An Entry is one input as the server keeps it.
type Entry struct {
	Tick   int64
	View   float64
	Packed []byte
	Refs   []uint64
	// Waited is how many ticks before Tick a press was made.
	Waited int64
	// Lead is as in uplink.Input. Only a press has Drawn, which never changes.
	Lead  float64
	Drawn []Drawn
}

// A Drawn is where a client says that it drew one of its entities.
type Drawn struct {
	Entity uint64
	Pos    [3]float32
}

func (e *Entry) set(from *Entry) {
	e.Tick, e.View, e.Waited, e.Lead, e.Drawn = from.Tick, from.View, from.Waited, from.Lead, from.Drawn
	e.Packed, e.Refs = append(e.Packed[:0], from.Packed...), append(e.Refs[:0], from.Refs...)
}

// A Queue holds what one client has sent. It gives out one input of each type for each tick, however much has come.
type Queue struct {
	buffers []*buffer
	presses []press
	// Run counts the presses that were given out or dropped, and wraps. The client repeats a press until it is counted.
	Run      uint8
	received uint8

	// Margin is how much earlier than by its own estimate the client should send, in ticks.
	Margin float64
	marginState
}

type buffer struct {
	ahead [maxAhead]Entry
	last  Entry
	// newest is the input that the player gave last. View times never go back, so they tell which that is. Entries for
	// later ticks are from before the client set its clock back, and no longer count.
	newestTick int64
	newestView float64
	heard      Arrivals
}

type press struct {
	kind int
	Entry
}

func (q *Queue) bufferOf(kind int) *buffer {
	q.buffers = append(q.buffers, make([]*buffer, max(kind+1-len(q.buffers), 0))...)
	if q.buffers[kind] == nil {
		q.buffers[kind] = new(buffer)
	}
	return q.buffers[kind]
}

// Wants reports whether an input is new and not too early, with next as the tick about to run.
func (q *Queue) Wants(kind int, tick int64, view float64, next int64) bool {
	buf := q.bufferOf(kind)
	if tick < next {
		return tick > buf.last.Tick
	}
	held := &buf.ahead[tick%maxAhead]
	return tick < next+maxAhead && (held.Tick != tick || held.View < view)
}

// Add takes a wanted input. One that is too late for its tick is only the next guess.
func (q *Queue) Add(kind int, e *Entry, next int64) {
	buf := q.bufferOf(kind)
	if e.View > buf.newestView || e.View == buf.newestView && e.Tick > buf.newestTick {
		buf.newestTick, buf.newestView = e.Tick, e.View
	}
	if e.Tick < next {
		buf.last.set(e)
		return
	}
	buf.ahead[e.Tick%maxAhead].set(e)
}

// WantsPress reports whether a press is the next in order, and has room.
func (q *Queue) WantsPress(number uint8) bool {
	return number == q.received+1 && len(q.presses) < uplink.MaxPresses
}

// AddPress takes a wanted press.
func (q *Queue) AddPress(kind int, e *Entry, next int64) {
	p := press{kind: kind}
	p.set(e)
	p.Tick = min(p.Tick, next+maxAhead)
	q.presses, q.received = append(q.presses, p), q.received+1
}

// Source says where a tick's input came from.
type Source uint8

// The sources.
const (
	Nothing Source = iota // the client has never sent any
	Guessed               // the last one again
	OnTime
	Pressed // with its presses, on time or late
)

// Take gives out a type's input for a tick, valid until the next call. Call it for each type in order.
func (q *Queue) Take(kind int, tick int64) (*Entry, Source) {
	if kind >= len(q.buffers) || q.buffers[kind] == nil {
		return nil, Nothing
	}
	buf, source := q.buffers[kind], Guessed
	if due := &buf.ahead[tick%maxAhead]; due.Tick == tick && tick <= buf.newestTick {
		buf.last.set(due)
		source = OnTime
	}
	if len(q.presses) > 0 && q.presses[0].kind == kind && buf.isDue(&q.presses[0].Entry, tick) {
		p := &q.presses[0]
		q.presses, q.Run = q.presses[1:], q.Run+1
		return &p.Entry, Pressed
	}
	if buf.last.Tick == 0 {
		return nil, Nothing
	}
	return &buf.last, source
}

// isDue is also true of a press whose tick has been put off by the client's setting its clock back.
func (b *buffer) isDue(press *Entry, tick int64) bool {
	return press.Tick <= tick || press.Tick > b.newestTick && press.View < b.newestView
}
