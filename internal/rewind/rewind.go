// Package rewind shows the world as a client drew it a moment ago, from the history that packets are built from.
package rewind

import (
	"math"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/history"
	"github.com/afterimage/afterimage/internal/interest"
	"github.com/afterimage/afterimage/internal/pose"
	"github.com/afterimage/afterimage/internal/world"
)

// A Past answers for the last few frames. It only reads the world.
type Past struct {
	world  *world.World
	index  *interest.Index
	frame  int64
	frames []frame // a ring
	memory []float64
}

// A frame says how far things moved in it, so that a search of the present can be widened to cover the past.
type frame struct {
	farthest float32
	jumpers  []uint64
}

// New returns a Past that goes back a number of frames.
func New(w *world.World, index *interest.Index, frames int) *Past {
	return &Past{world: w, index: index, frames: make([]frame, frames+1)}
}

// Record follows the indexing of each frame.
func (p *Past) Record(number int64) {
	jumpers, farthest := p.index.Moves()
	f := &p.frames[number%int64(len(p.frames))]
	p.frame, f.farthest, f.jumpers = number, farthest, append(f.jumpers[:0], jumpers...)
}

// Clamp returns the nearest time, in ticks, that the Past can answer for.
func (p *Past) Clamp(t float64) float64 {
	cadence := p.world.Config().Cadence
	newest := float64(cadence.Tick(p.frame))
	if math.IsNaN(t) {
		return newest
	}
	return min(max(t, float64(cadence.Tick(max(p.frame-int64(len(p.frames)-1), 0)))), newest)
}

// Write sets a value's public fields of fixed size to what they were at a time. It fails if the entity was not there.
func (p *Past) Write(e *world.Entity, t float64, value unsafe.Pointer) bool {
	row, at := p.sample(e, t)
	if row != nil {
		e.Public.Form.Projection.SetDiscrete(value, row)
		e.Public.Form.Projection.SetPose(value, at)
	}
	return row != nil
}

// sample blends as a client with every sample would.
func (p *Past) sample(e *world.Entity, t float64) (row []int32, at []float64) {
	if !e.Captured() {
		return nil, nil
	}
	t = p.Clamp(t)
	c, cadence := &e.Public, p.world.Config().Cadence
	l, before := c.Form.Layout, cadence.Frame(int64(t))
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
	var course pose.Course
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
func (p *Past) Search(k *world.Kind, t float64, region interest.Region, yield func(*world.Entity) bool) {
	wider, more := region, true
	var jumpers []uint64
	for n := max(p.world.Config().Cadence.Frame(int64(p.Clamp(t))), 1); n <= p.frame; n++ {
		f := &p.frames[n%int64(len(p.frames))]
		wider.Radius, jumpers = wider.Radius+f.farthest, append(jumpers, f.jumpers...)
	}
	slices.Sort(jumpers)
	jumpers = slices.Compact(jumpers)
	try := func(e *world.Entity) bool {
		if e != nil && e.Kind == k && p.touched(e, t, &region) {
			more = yield(e)
		}
		return more
	}
	p.index.Search(wider, func(e *world.Entity) bool { return slices.Contains(jumpers, e.ID) || try(e) })
	for _, id := range jumpers {
		if !more || !try(p.world.Find(id)) {
			return
		}
	}
}

func (p *Past) touched(e *world.Entity, t float64, region *interest.Region) bool {
	place := pose.Origin
	for holder := e; holder != nil; holder = holder.Parent() {
		row, at := p.sample(holder, t)
		if row == nil {
			return false
		}
		place = pose.FrameOf(holder.Public.Form.Layout, at).Mul(place)
	}
	centre := place.Transform().Pos
	if p.world.Config().IgnoreHeight {
		centre.Y = 0
	}
	return region.Touches(centre, e.Extent)
}
