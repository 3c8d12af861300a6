package codec

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

const (
	one      = entropy.One
	oneShift = 8
	// maxAhead and maxStep keep every product of the forecast below 2^53.
	maxAhead = 64 * one
	maxStep  = 1 << 22
)

// A window is the part of a basis that tells how the entity is moving now: it ends at a rest or a teleport.
type window struct {
	count int
	ages  [MaxBasis]int64 // ticks before the newest sample
	lead  int64           // ticks from the newest sample to the one being coded
	// sparse samples came at odd times, when the client's picture had gone wrong. Others form a steady stream.
	sparse bool
	even   bool // all gaps are equal
	rested bool // the newest sample is at rest
}

func (w *window) frame(l *schema.Layout, b *Basis, resting bool) {
	newest := l.Status(b.Rows[0])
	w.count, w.rested, w.lead = 1, newest.Resting(), b.Tick-b.Ticks[0]
	if resting {
		w.lead = b.Previous - b.Ticks[0] // it did not move in the last frame
	}
	w.sparse, w.even = b.OnCourse, true
	shortest, longest := int64(1<<62), int64(0)
	for status := newest; w.count < b.Usable && !status.Resting(); w.count++ {
		if status = l.Status(b.Rows[w.count]); status.Teleports() != newest.Teleports() {
			break
		}
		gap := b.Ticks[w.count-1] - b.Ticks[w.count]
		shortest, longest = min(shortest, gap), max(longest, gap)
		if longest > 3*shortest && !w.sparse {
			if w.count > 2 {
				break
			}
			w.sparse = true
		}
		w.even = shortest == longest
		w.ages[w.count] = b.Ticks[0] - b.Ticks[w.count]
	}
}

// ahead is the lead in units of the window's mean gap, in fixed point.
func (w *window) ahead() int64 {
	lead, span := min(w.lead, 1<<30), w.ages[w.count-1]
	if span == int64(w.count-1) {
		return min(lead*one, maxAhead)
	}
	return min(lead*one*int64(w.count-1)/span, maxAhead)
}
