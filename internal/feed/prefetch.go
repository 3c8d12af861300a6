package feed

import (
	"math/bits"

	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/world"
)

// PrefetchStages is how many pointers deep Prefetch goes.
const PrefetchStages = 5

// Prefetch asks for memory that Send will need. Call it with each stage in turn, with other work in between.
func (f *Feed) Prefetch(stage int, frame int64) {
	switch stage {
	case 0:
		prefetch.Value(f)
	case 1:
		prefetch.Slice(f.groups)
		f.Observer.Prefetch()
		prefetch.Slice(f.streams.Out)
		prefetch.Slice(f.sender.Pending())
		prefetch.Value(f.sender.Basis())
	case 2:
		for _, p := range f.sender.Pending() {
			prefetch.Value(p)
		}
		for n := range f.groups {
			g := &f.groups[n]
			for slot := range members(n, g.recent|g.care) {
				prefetch.Value(&f.slots[slot])
			}
		}
	case 3:
		for _, p := range f.sender.Pending() {
			prefetch.Slice(p.Note.slots)
		}
		prefetch.Slice(f.sender.Basis().Note.slots)
		for n := range f.groups {
			g := &f.groups[n]
			for slot := range members(n, g.recent|g.care) {
				if c := f.slots[slot].copy; c != nil {
					c.PrefetchHot()
				}
			}
		}
	default:
		for n := range f.groups {
			g := &f.groups[n]
			for slot := range members(n, g.recent|g.care) {
				if s := &f.slots[slot]; s.copy != nil && s.copy.Changed == frame {
					s.copy.Prefetch(s.depth(frame))
				}
			}
		}
	}
}

// depth guesses how many versions before the newest a slot's next record will read.
func (s *slot) depth(frame int64) int {
	if s.acked.Newest == 0 {
		return 0
	}
	return int(min(frame-s.acked.Newest, codec.MaxBasis)) + min(bits.OnesCount64(s.acked.Frames), codec.MaxBasis-1)
}

// Prefetch asks for what capturing an entity and coding it ahead will need.
func (w *Worker) Prefetch(e *world.Entity) {
	prefetch.Value((*byte)(e.Value))
	if w.World.Changed[e.Index] == 0 || len(w.shared.ages) == 0 {
		e.Public.Prefetch(0)
		return
	}
	e.Public.Prefetch(w.shared.ages[len(w.shared.ages)-1] + codec.MaxBasis - 1)
	if kind := &w.shared.kinds[e.Kind.Index]; len(kind.all) > 0 && !w.squad.takes(e.Public.Form) {
		kind.prefetch(e.Rank)
	}
}

func (o *outlooks) prefetch(rank int32) {
	first, lanes := int(rank)*o.depth, len(o.axes)/len(o.all)
	if first < len(o.all) {
		prefetch.Slice(o.all[first:][:o.depth])
		prefetch.Slice(o.axes[first*lanes:][:o.depth*lanes])
	}
}
