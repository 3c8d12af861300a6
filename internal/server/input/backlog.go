package input

// A Backlog is what a Queue hands to its successor on another server. Presses that have not run are left out, since
// the client repeats them.
type Backlog struct {
	// Lines has each type's last input, and then those for later ticks.
	Lines  [][]Entry
	Run    uint8
	Margin float64
	// Heard is by type too. A Backlog that an older build stored has none.
	Heard []Arrivals
}

// Backlog returns the queue's state after a tick. It shares memory with the queue.
func (q *Queue) Backlog(tick int64) Backlog {
	b := Backlog{Lines: make([][]Entry, len(q.buffers)), Run: q.Run, Margin: q.Margin}
	b.Heard = make([]Arrivals, len(q.buffers))
	for kind, buf := range q.buffers {
		if buf == nil {
			continue
		}
		b.Heard[kind] = buf.heard
		b.Lines[kind] = append(b.Lines[kind], buf.last)
		for i := range buf.ahead {
			if buf.ahead[i].Tick > tick {
				b.Lines[kind] = append(b.Lines[kind], buf.ahead[i])
			}
		}
	}
	return b
}

// TakeOver fills an empty queue, with next as the tick about to run.
func (q *Queue) TakeOver(b *Backlog, next int64) {
	q.Run, q.received, q.Margin = b.Run, b.Run, b.Margin
	for kind, entries := range b.Lines {
		for i := range entries {
			if q.Wants(kind, entries[i].Tick, entries[i].View, next) {
				q.Add(kind, &entries[i], next)
				q.Hear(kind, next)
			}
		}
	}
	for kind, heard := range b.Heard {
		q.bufferOf(kind).heard = heard
	}
}
