package feed

import (
	"github.com/afterimage/afterimage/internal/codec"
	"github.com/afterimage/afterimage/internal/prefetch"
	"github.com/afterimage/afterimage/internal/world"
)

// PrefetchStages is how many pointers deep Prefetch goes.
const PrefetchStages = 4

// Prefetch asks for memory that Send will need. Call it with each stage in turn, with other work in between.
func (f *Feed) Prefetch(stage int) {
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
	default:
		for _, p := range f.sender.Pending() {
			prefetch.Slice(p.Note.slots)
		}
		prefetch.Slice(f.sender.Basis().Note.slots)
	}
}

// Prefetch asks for what capturing an entity and coding it ahead will need.
func (w *Worker) Prefetch(e *world.Entity) {
	prefetch.Value((*byte)(e.Value))
	if w.World.Changed[e.Index] == 0 || len(w.shared.ages) == 0 {
		e.Public.Prefetch(0)
		return
	}
	e.Public.Prefetch(w.shared.ages[0] + codec.MaxBasis - 1)
	if kind := &w.shared.kinds[e.Kind.Index]; len(kind.all) > 0 {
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
