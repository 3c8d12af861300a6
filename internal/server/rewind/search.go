package rewind

import (
	"slices"

	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// moves keeps what interest.Index.Moves said of a frame.
type moves struct {
	farthest float32
	outliers interest.Tree
}

// Record follows the indexing of each frame.
func (r *Rewinder) Record(number int64) {
	r.frame = number
	all := r.movesIn(number)
	for i, k := range r.world.Kinds {
		outliers, farthest := r.source.Index.Moves(k)
		all[i].farthest = farthest
		all[i].outliers.Reset()
		all[i].outliers.Add(outliers...)
	}
}

func (r *Rewinder) movesIn(frame int64) []moves {
	all := &r.frames[frame%int64(len(r.frames))]
	*all = append(*all, make([]moves, len(r.world.Kinds)-len(*all))...)
	return *all
}

// Search yields the entities of a Kind that touched a region in a View, remains too, until yield returns false.
func (r *Rewinder) Search(k *world.Kind, v *View, region interest.Region, yield func(*world.Entity) bool) {
	var few [64]int32
	wider, outliers := r.widen(k, v, region, few[:0])
	try := func(e *world.Entity) bool { return e.Kind != k || !r.touched(e, v, &region) || yield(e) }
	tryUsual := func(e *world.Entity) bool {
		_, later := slices.BinarySearch(outliers, e.Index)
		return later || try(e)
	}
	remains := k.Remains // without those that yield destroys
	more := r.source.Index.Search(k, wider, tryUsual)
	for i := 0; more && k.Placed && i < len(remains); i++ {
		more = !wider.Touches(r.world.CullInfo[remains[i].Index].Pos, remains[i].Extent) || tryUsual(remains[i])
	}
	for i := 0; more && i < len(outliers); i++ {
		more = try(r.world.At(outliers[i]))
	}
}

// widen returns a region that now holds all that touched another in a View, but for some outliers, sorted by Index.
func (r *Rewinder) widen(k *world.Kind, v *View, region interest.Region, outliers []int32) (interest.Region, []int32) {
	shown := max(r.cadence.Frame(int64(r.clamp(v.Time))), 1)
	first := shown
	if v.Client != nil {
		// A client may have drawn an entity going on one way, for as long as it went the other.
		first = max(r.oldestFrame(), 1)
		for n := first; n <= min(shown, r.frame); n++ {
			region.Radius += r.movesIn(n)[k.Index].farthest
		}
	}
	for n := first; n <= r.frame; n++ {
		m := &r.movesIn(n)[k.Index]
		region.Radius += m.farthest
		m.outliers.Search(&region, func(s interest.Sphere) bool {
			outliers = append(outliers, s.Index)
			return true
		})
	}
	slices.Sort(outliers)
	return region, slices.Compact(outliers)
}

func (r *Rewinder) touched(e *world.Entity, v *View, region *interest.Region) bool {
	place, ok := r.Place(e, v)
	centre := place.Geom().Pos
	if r.world.Config().IgnoreHeight {
		centre.Y = 0
	}
	return ok && region.Touches(centre, e.Extent)
}
