// Package rewind shows the world as a client drew it a moment ago, from the history that packets are built from.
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

// New returns a Past that goes back a number of frames.
func New(w *world.World, index *interest.Index, frames int) *Rewinder {
	return &Rewinder{world: w, index: index, frames: make([][]moves, frames+1)}
}

// Record follows the indexing of each frame.
func (p *Rewinder) Record(number int64) {
	p.frame = number
	all := p.movesIn(number)
	for i, k := range p.world.Kinds {
		outliers, farthest := p.index.Moves(k)
		all[i].farthest = farthest
		all[i].outliers.Reset()
		all[i].outliers.Add(outliers...)
	}
}

func (p *Rewinder) movesIn(frame int64) []moves {
	all := &p.frames[frame%int64(len(p.frames))]
	if *all == nil {
		*all = make([]moves, len(p.world.Kinds))
	}
	return *all
}

// Clamp returns the nearest time, in ticks, that the Past can answer for.
func (p *Rewinder) Clamp(t float64) float64 {
	cadence := p.world.Config().Cadence
	newest := float64(cadence.Tick(p.frame))
	if math.IsNaN(t) {
		return newest
	}
	return min(max(t, float64(cadence.Tick(max(p.frame-int64(len(p.frames)-1), 0)))), newest)
}

// Write sets a value's public fields of fixed size to what they were at a time. It fails if the entity was not there.
func (p *Rewinder) Write(e *world.Entity, t float64, value unsafe.Pointer) bool {
	row, at := p.sample(e, t)
	if row != nil {
		e.Public.Layout.Projection.SetDiscrete(value, row)
		e.Public.Layout.Projection.SetPose(value, at)
	}
	return row != nil
}

// sample blends as a client with every sample would.
func (p *Rewinder) sample(e *world.Entity, t float64) (row []int32, at []float64) {
	if !e.Captured() {
		return nil, nil
	}
	t = p.Clamp(t)
	c, cadence := &e.Public, p.world.Config().Cadence
	l, before := c.Layout.Layout, cadence.Frame(int64(t))
	get := func(frame int64) pose.Sample {
		if v := c.At(frame); v != history.Lost && frame <= p.frame {
			return pose.Sample{Tick: cadence.Tick(frame), Row: c.Row(v)}
		}
		return pose.Sample{}
	}
	from, to := get(before), get(before+1)
	if from.Row == nil {
		return nil, nil
	}
	p.memory = slices.Grow(p.memory[:0], 3*l.PoseLen)[:3*l.PoseLen]
	var course pose.Trajectory
	course.Use(p.memory[l.PoseLen:])
	smoothing := e.Kind.Type.Smoothing
	if to.Row != nil && pose.Blends(l, smoothing, from, to) {
		course.Join(l, from, to)
	} else {
		course.Coast(l, smoothing, cadence.TickRate, get(before-1), from)
	}
	course.At(l, p.memory[:l.PoseLen], t)
	return from.Row, p.memory[:l.PoseLen]
}

// Search yields the entities of a Kind that touched a sphere at a time, until yield returns false.
func (p *Rewinder) Search(k *world.Kind, t float64, region interest.Region, yield func(*world.Entity) bool) {
	var few [64]int32
	wider, outliers := region, few[:0]
	first := max(p.world.Config().Cadence.Frame(int64(p.Clamp(t))), 1)
	for n := first; n <= p.frame; n++ {
		m := &p.movesIn(n)[k.Index]
		wider.Radius += m.farthest
		m.outliers.Search(&wider, func(s interest.Sphere) bool {
			outliers = append(outliers, s.Index)
			return true
		})
	}
	slices.Sort(outliers)
	outliers = slices.Compact(outliers)
	try := func(e *world.Entity) bool { return e.Kind != k || !p.touched(e, t, &region) || yield(e) }
	more := p.index.Search(k, wider, func(e *world.Entity) bool {
		_, later := slices.BinarySearch(outliers, e.Index)
		return later || try(e)
	})
	for i := 0; more && i < len(outliers); i++ {
		more = try(p.world.At(outliers[i]))
	}
}

func (p *Rewinder) touched(e *world.Entity, t float64, region *interest.Region) bool {
	place := pose.Origin
	for holder := e; holder != nil; holder = holder.Parent() {
		row, at := p.sample(holder, t)
		if row == nil {
			return false
		}
		place = pose.TransformOf(holder.Public.Layout.Layout, at).Mul(place)
	}
	centre := place.Geom().Pos
	if p.world.Config().IgnoreHeight {
		centre.Y = 0
	}
	return region.Touches(centre, e.Extent)
}
