package interpolate

import (
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// An attachment is what an entity's position is relative to. A parent that has gone still serves, where it was last
// drawn, until the child's own next sample is shown.
type attachment struct {
	parent *RenderedEntity
	listed bool // in hierarchy.children
}

// hierarchy is the part of an Interpolator that deals with parents.
type hierarchy struct {
	children []*RenderedEntity
	waiting  []*RenderedEntity // to enter in this Draw, if their parents do
}

func (e *RenderedEntity) attachable() bool { return e.Type.Layouts[0].Attachable }

// Children returns the entities that have a parent, and some that had one.
func (ip *Interpolator) Children() []*RenderedEntity { return ip.children }

// World returns an entity's transform in the world, or the origin for nil.
func (e *RenderedEntity) World() pose.Transform { return e.world(false) }

// world with asBefore ignores the pending handovers.
func (e *RenderedEntity) world(asBefore bool) pose.Transform {
	transform := pose.Origin
	for depth := 0; e != nil && depth <= schema.MaxAncestors; depth++ {
		if h := e.handover; asBefore && e.HandingOver() {
			transform, e = pose.TransformOf(h.projection.Layout, h.pose).Mul(transform), h.parent
		} else {
			transform, e = e.view.Binding.For(0).Transform(e.Value).Mul(transform), e.parent
		}
	}
	return transform
}

// depth counts ancestors, up to one too many.
func (e *RenderedEntity) depth() (ancestors int) {
	for ; e.parent != nil && ancestors <= schema.MaxAncestors; e = e.parent {
		ancestors++
	}
	return ancestors
}

// enterChildren brings the waiting children on screen, each after its parent. The rest wait for another Draw.
func (ip *Interpolator) enterChildren(frame int64) {
	for pass, before := 0, 0; pass <= schema.MaxAncestors && len(ip.waiting) != before; pass++ {
		before = len(ip.waiting)
		ip.waiting = slices.DeleteFunc(ip.waiting, func(e *RenderedEntity) bool {
			ready := ip.attach(e, &e.Samples[e.Search(frame)])
			if ready {
				ip.enter(e)
			}
			return ready
		})
	}
	clear(ip.waiting)
	ip.waiting = ip.waiting[:0]
}

// attach gives an entity the parent that a sample names. It fails if that is not on screen, or would close a cycle,
// as it can while samples of other entities are missing.
func (ip *Interpolator) attach(e *RenderedEntity, s *replica.Sample) bool {
	var parent *RenderedEntity
	if refs := s.Extras.Refs; len(refs) > 0 && refs[0] != 0 {
		if parent = ip.Find(ip.resolve(refs[0], s.Extras.RefsFrame)); parent == nil {
			return false
		}
	}
	return ip.setParent(e, parent)
}

func (ip *Interpolator) setParent(e, parent *RenderedEntity) bool {
	was := e.parent
	e.parent = parent
	if e.depth() > schema.MaxAncestors {
		e.parent = was
		return false
	}
	if parent != nil && !e.listed {
		e.listed, ip.children = true, append(ip.children, e)
	}
	return true
}

// markMovedChildren adds to Moved the descendants of what is there already.
func (ip *Interpolator) markMovedChildren() {
	ip.children = slices.DeleteFunc(ip.children, func(e *RenderedEntity) bool {
		e.listed = !e.gone && e.parent != nil
		for above, n := e.parent, 0; e.listed && above != nil && n < schema.MaxAncestors; above, n = above.parent, n+1 {
			if ip.hasMoved(above) {
				ip.noteMoved(e)
				break
			}
		}
		return !e.listed
	})
}

// ChangesParent reports whether an entity's i-th sample gives it another parent.
func (e *RenderedEntity) ChangesParent(i int) bool {
	jumps := e.Teleports(&e.Samples[i]) - e.teleports
	return jumps != 0 && jumps%schema.Reattachment == 0
}

// FollowsOn reports whether an entity's i-th sample is about where it was going in the world, or where its parent has
// carried it. Otherwise the server has put it somewhere.
func (ip *Interpolator) FollowsOn(e *RenderedEntity, i int) bool {
	if i < 2 {
		return false
	}
	speed := func(src *replica.Entity, to int) float64 {
		before, after := e.Samples[to-1].Frame, e.Samples[to].Frame
		return ip.sampledPosition(src, after).sub(ip.sampledPosition(src, before)).length() / float64(after-before)
	}
	return speed(e.Entity, i) <= 2*(speed(e.Entity, i-1)+speed(ip.parentIn(e.Entity, &e.Samples[i]), i))
}

// sampledPosition returns where the samples put an entity in the world in a frame, or the origin for nil.
func (ip *Interpolator) sampledPosition(src *replica.Entity, frame int64) vector {
	transform := pose.Origin
	for depth := 0; src != nil && len(src.Samples) > 0 && depth <= schema.MaxAncestors; depth++ {
		i := max(src.Search(frame), 0)
		s := &src.Samples[i]
		l := src.Layout(s)
		var course pose.Trajectory
		course.Use(make([]float64, 2*l.PoseLen))
		course.Extrapolate(l, src.Type.Smoothing, ip.cadence.TickRate, ip.sampleBefore(src, i), ip.sample(src, s))
		at := make([]float64, l.PoseLen)
		course.At(l, at, float64(ip.cadence.Tick(frame)))
		transform, src = pose.TransformOf(l, at).Mul(transform), ip.parentIn(src, s)
	}
	return transform.Position()
}

func (ip *Interpolator) parentIn(src *replica.Entity, s *replica.Sample) *replica.Entity {
	if !src.Layout(s).Attachable || len(s.Extras.Refs) == 0 || s.Extras.Refs[0] == 0 {
		return nil
	}
	return ip.replica.Find(int(s.Extras.Refs[0]-1), s.Extras.RefsFrame)
}
