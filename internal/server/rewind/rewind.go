// Package rewind is lag compensation: a player aims at what its client drew a moment ago, so the server must see that.
// It interpolates as a client does, from the history that packets are built from, and never changes the world.
// Start reading at Rewinder.Write.
package rewind

import (
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema/pose"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// A Rewinder answers for the last few frames. It only reads the world.
type Rewinder struct {
	world  *world.World
	index  *interest.Index
	frame  int64
	frames [][]moves // a ring, by Kind
	memory []float64
}

// moves keeps what interest.Index.Moves said of a frame.
type moves struct {
	farthest float32
	outliers interest.Tree
}

// New returns a Rewinder that goes back a number of frames.
func New(w *world.World, index *interest.Index, frames int) *Rewinder {
	return &Rewinder{world: w, index: index, frames: make([][]moves, frames+1)}
}

// Record follows the indexing of each frame.
func (r *Rewinder) Record(number int64) {
	r.frame = number
	all := r.movesIn(number)
	for i, k := range r.world.Kinds {
		outliers, farthest := r.index.Moves(k)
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

// clamp returns the nearest time, in ticks, that the Rewinder can answer for.
func (r *Rewinder) clamp(t float64) float64 {
	cadence := r.world.Config().Cadence
	newest := float64(cadence.Tick(r.frame))
	if math.IsNaN(t) {
		return newest
	}
	return min(max(t, float64(cadence.Tick(max(r.frame-int64(len(r.frames)-1), 0)))), newest)
}

// Write sets a value's public fields of fixed size to what they were at a time. It fails if the entity was not there.
func (r *Rewinder) Write(e *world.Entity, t float64, value unsafe.Pointer) bool {
	row, at := r.sample(e, t)
	if row != nil {
		e.Public.Audience.Projection.SetDiscrete(value, row)
		e.Public.Audience.Projection.SetPose(value, at)
	}
	return row != nil
}

// sample blends as a client with every sample would.
func (r *Rewinder) sample(e *world.Entity, t float64) (row []int32, at []float64) {
	if !e.Captured() {
		return nil, nil
	}
	t = r.clamp(t)
	state, cadence := &e.Public, r.world.Config().Cadence
	l, before := state.Audience.Layout, cadence.Frame(int64(t))
	get := func(frame int64) pose.Sample {
		if v := state.At(frame); v != history.Lost && frame <= r.frame {
			return pose.Sample{Tick: cadence.Tick(frame), Row: state.Row(v)}
		}
		return pose.Sample{}
	}
	from, to := get(before), get(before+1)
	if from.Row == nil {
		return nil, nil
	}
	r.memory = slices.Grow(r.memory[:0], 3*l.PoseLen)[:3*l.PoseLen]
	var trajectory pose.Trajectory
	trajectory.Use(r.memory[l.PoseLen:])
	smoothing := e.Kind.Type.Smoothing
	if to.Row != nil && pose.Blends(l, smoothing, from, to) {
		trajectory.Interpolate(l, from, to)
	} else {
		trajectory.Extrapolate(l, smoothing, cadence.TickRate, get(before-1), from)
	}
	trajectory.At(l, r.memory[:l.PoseLen], t)
	return from.Row, r.memory[:l.PoseLen]
}

// Search yields the entities of a Kind that touched a region at a time, until yield returns false.
func (r *Rewinder) Search(k *world.Kind, t float64, region interest.Region, yield func(*world.Entity) bool) {
	var few [64]int32
	wider, outliers := region, few[:0]
	first := max(r.world.Config().Cadence.Frame(int64(r.clamp(t))), 1)
	for n := first; n <= r.frame; n++ {
		m := &r.movesIn(n)[k.Index]
		wider.Radius += m.farthest
		m.outliers.Search(&wider, func(s interest.Sphere) bool {
			outliers = append(outliers, s.Index)
			return true
		})
	}
	slices.Sort(outliers)
	outliers = slices.Compact(outliers)
	try := func(e *world.Entity) bool { return e.Kind != k || !r.touched(e, t, &region) || yield(e) }
	more := r.index.Search(k, wider, func(e *world.Entity) bool {
		_, later := slices.BinarySearch(outliers, e.Index)
		return later || try(e)
	})
	for i := 0; more && i < len(outliers); i++ {
		more = try(r.world.At(outliers[i]))
	}
}

func (r *Rewinder) touched(e *world.Entity, t float64, region *interest.Region) bool {
	place := pose.Origin
	for holder := e; holder != nil; holder = holder.Parent() {
		row, at := r.sample(holder, t)
		if row == nil {
			return false
		}
		place = pose.TransformOf(holder.Public.Audience.Layout, at).Mul(place)
	}
	centre := place.Geom().Pos
	if r.world.Config().IgnoreHeight {
		centre.Y = 0
	}
	return region.Touches(centre, e.Extent)
}
