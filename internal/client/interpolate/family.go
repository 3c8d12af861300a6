package interpolate

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A tie is what an actor's position is relative to. A parent that has gone still serves, where it was last drawn,
// until the child's own news comes.
type tie struct {
	parent *RenderedEntity
	listed bool // in families.children
	// former is set during the Draw in which the parent changes.
	former *crossing
}

// A crossing is a change of parent, with where the actor would have been without it.
type crossing struct {
	actor, parent *RenderedEntity
	local, world  pose.Transform
}

// families is the part of a Stage that deals with parents.
type families struct {
	children  []*RenderedEntity
	waiting   []*RenderedEntity // to enter in this Draw, if their parents do
	crossings []*crossing
}

func (a *RenderedEntity) attachable() bool { return a.Type.Layouts[0].Attachable }

func (a *RenderedEntity) local() pose.Transform { return a.view.Binding.For(0).Transform(a.Value) }

// World returns an actor's frame in the world, or the world's own for nil.
func (a *RenderedEntity) World() pose.Transform {
	place := pose.Origin
	for depth := 0; a != nil && depth <= schema.MaxAncestors; a, depth = a.parent, depth+1 {
		place = a.local().Mul(place)
	}
	return place
}

// formerWorld is World as if no parent had changed in this Draw.
func (a *RenderedEntity) formerWorld() pose.Transform {
	place := pose.Origin
	for depth := 0; a != nil && depth <= schema.MaxAncestors; depth++ {
		if a.former != nil {
			place, a = a.former.local.Mul(place), a.former.parent
		} else {
			place, a = a.local().Mul(place), a.parent
		}
	}
	return place
}

// depth counts ancestors, up to one too many.
func (a *RenderedEntity) depth() (ancestors int) {
	for ; a.parent != nil && ancestors <= schema.MaxAncestors; a = a.parent {
		ancestors++
	}
	return ancestors
}

// enterChildren brings the waiting on screen, each after its parent. The rest wait for another Draw.
func (ip *Interpolator) enterChildren(frame int64) {
	for pass, before := 0, 0; pass <= schema.MaxAncestors && len(ip.waiting) != before; pass++ {
		before = len(ip.waiting)
		ip.waiting = slices.DeleteFunc(ip.waiting, func(a *RenderedEntity) bool {
			ready := ip.tieTo(a, &a.Samples[a.Search(frame)])
			if ready {
				ip.enter(a)
			}
			return ready
		})
	}
	clear(ip.waiting)
	ip.waiting = ip.waiting[:0]
}

// tieTo gives an actor the parent that a sample names. It fails if that is not on screen, or would close a cycle,
// as it can while news of other entities is missing.
func (ip *Interpolator) tieTo(a *RenderedEntity, s *replica.Sample) bool {
	var parent *RenderedEntity
	if refs := s.Extras.Refs; len(refs) > 0 && refs[0] != 0 {
		if parent = ip.Find(ip.Resolve(refs[0], s.Extras.RefsFrame)); parent == nil {
			return false
		}
	}
	return ip.adopt(a, parent)
}

func (ip *Interpolator) adopt(a, parent *RenderedEntity) bool {
	was := a.parent
	if a.parent = parent; a.depth() > schema.MaxAncestors {
		a.parent = was
		return false
	}
	if parent != nil && !a.listed {
		a.listed, ip.children = true, append(ip.children, a)
	}
	return true
}

// retie reports whether an actor may move on to its sample for a time. If not, it keeps its course and tries again.
func (ip *Interpolator) retie(a *RenderedEntity, t float64, frame int64) bool {
	s := &a.Samples[max(a.Search(frame), 0)]
	cuts, was := a.Layout(s).Status(a.Row(s)).Teleports()-a.teleports, a.parent
	if a.projection == nil || cuts == 0 {
		return true
	}
	if !ip.tieTo(a, s) {
		a.stale = true
		return false
	}
	if cuts%schema.Reattachment == 0 && a.Type.Smoothing.Mode != schema.Snap {
		a.former = &crossing{actor: a, parent: was, local: pose.TransformOf(a.projection.Layout, ip.poseAt(a, t))}
		ip.crossings = append(ip.crossings, a.former)
	}
	return true
}

// bridge hides each change of parent as it would a correction: the actor starts from where it would have been in the
// world, and the difference fades.
func (ip *Interpolator) bridge(t float64) {
	for _, c := range ip.crossings {
		c.world = c.actor.formerWorld()
	}
	slices.SortStableFunc(ip.crossings, func(a, b *crossing) int { return cmp.Compare(a.actor.depth(), b.actor.depth()) })
	for _, c := range ip.crossings {
		a, l := c.actor, c.actor.projection.Layout
		start := ip.scratch[:l.PoseLen]
		copy(start, a.drawn)
		c.world.Within(a.parent.World()).Into(l, start)
		pose.Between(l, a.offset, a.drawn, start, 1)
		a.fadeStart, a.fadeEnd, a.former = t, t+ip.cadence.Ticks(minFade), nil
		copy(a.drawn, start)
		a.projection.SetPose(a.Value, start)
		ip.wake(a)
	}
	clear(ip.crossings)
	ip.crossings = ip.crossings[:0]
}

// carry adds to Moved the children of what is there already.
func (ip *Interpolator) carry() {
	ip.children = slices.DeleteFunc(ip.children, func(a *RenderedEntity) bool {
		if a.listed = !a.gone && a.parent != nil; a.listed && ip.isCarried(a) {
			ip.noteMoved(a)
		}
		return !a.listed
	})
}

func (ip *Interpolator) isCarried(a *RenderedEntity) bool {
	for range schema.MaxAncestors {
		if a = a.parent; a == nil || ip.hasMoved(a) {
			break
		}
	}
	return a != nil && ip.hasMoved(a)
}
