package snapshot

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A Multicast is a letter for the clients that see an entity in the next frame. It is queued once, and they collect it.
type Multicast struct {
	*message.Outgoing
	// Admits says whether it is meant for an observer. Workers call it at the same time.
	Admits func(observer uint64) bool
}

func (s *Sender) collectMulticasts(w *Worker) {
	own := len(s.posted)
	if len(w.Multicasts) <= s.inView {
		for id, letters := range w.Multicasts {
			if _, seen := s.slotOf(w, id); seen {
				w.collected = append(w.collected, letters...)
			}
		}
	} else {
		for slot := range s.details {
			if s.subjects[slot] != 0 {
				w.collected = append(w.collected, w.Multicasts[s.details[slot].id]...)
			}
		}
	}
	slices.SortFunc(w.collected, func(a, b Multicast) int { return cmp.Compare(a.Order, b.Order) })
	for _, m := range w.collected {
		if fits := s.Queued()+m.Size() <= w.MaxQueuedBytes; m.Admits(s.ID) && (fits || m.Stream != wire.Unreliable) {
			s.Enqueue(m.Outgoing) // even if it does not fit, since later ones must not overtake it
			s.Overflowed = s.Overflowed || !fits
		}
	}
	clear(w.collected)
	if w.collected = w.collected[:0]; len(s.posted) > own {
		slices.SortFunc(s.posted, func(a, b posting) int { return cmp.Compare(a.order, b.order) })
	}
}
