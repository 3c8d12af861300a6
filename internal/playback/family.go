package playback

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/internal/pose"
	"github.com/afterimage/afterimage/internal/replica"
	"github.com/afterimage/afterimage/internal/schema"
)

// A tie is what an actor's position is relative to. A parent that has gone still serves, where it was last drawn,
// until the child's own news comes.
type tie struct {
	parent *Actor
	listed bool // in families.children
	// former is set during the Draw in which the parent changes.
	former *crossing
}

// A crossing is a change of parent, with where the actor would have been without it.
type crossing struct {
	actor, parent *Actor
	local, world  pose.Frame
}

// families is the part of a Stage that deals with parents.
type families struct {
	children  []*Actor
	waiting   []*Actor // to enter in this Draw, if their parents do
	crossings []*crossing
}

func (a *Actor) attachable() bool { return a.Type.Layouts[0].Attachable }

func (a *Actor) local() pose.Frame { return a.cast.Binding.For(0).Frame(a.Value) }

// World returns an actor's frame in the world, or the world's own for nil.
func (a *Actor) World() pose.Frame {
	place := pose.Origin
	for depth := 0; a != nil && depth <= schema.MaxAncestors; a, depth = a.parent, depth+1 {
		place = a.local().Mul(place)
	}
	return place
}

// formerWorld is World as if no parent had changed in this Draw.
func (a *Actor) formerWorld() pose.Frame {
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
func (a *Actor) depth() (ancestors int) {
	for ; a.parent != nil && ancestors <= schema.MaxAncestors; a = a.parent {
		ancestors++
	}
	return ancestors
}

// enterChildren brings the waiting on screen, each after its parent. The rest wait for another Draw.
func (st *Stage) enterChildren(frame int64) {
	for pass, before := 0, 0; pass <= schema.MaxAncestors && len(st.waiting) != before; pass++ {
		before = len(st.waiting)
		st.waiting = slices.DeleteFunc(st.waiting, func(a *Actor) bool {
			ready := st.tieTo(a, &a.Samples[a.Search(frame)])
			if ready {
				st.enter(a)
			}
			return ready
		})
	}
	clear(st.waiting)
	st.waiting = st.waiting[:0]
}

// tieTo gives an actor the parent that a sample names. It fails if that is not on screen, or would close a cycle,
// as it can while news of other entities is missing.
func (st *Stage) tieTo(a *Actor, s *replica.Sample) bool {
	var parent *Actor
	if refs := s.Extras.Refs; len(refs) > 0 && refs[0] != 0 {
		if parent = st.Find(st.Resolve(refs[0], s.Extras.RefsFrame)); parent == nil {
			return false
		}
	}
	return st.adopt(a, parent)
}

func (st *Stage) adopt(a, parent *Actor) bool {
	was := a.parent
	if a.parent = parent; a.depth() > schema.MaxAncestors {
		a.parent = was
		return false
	}
	if parent != nil && !a.listed {
		a.listed, st.children = true, append(st.children, a)
	}
	return true
}

// retie reports whether an actor may move on to its sample for a time. If not, it keeps its course and tries again.
func (st *Stage) retie(a *Actor, t float64, frame int64) bool {
	s := &a.Samples[max(a.Search(frame), 0)]
	cuts, was := a.Layout(s).Status(a.Row(s)).Teleports()-a.teleports, a.parent
	if a.projection == nil || cuts == 0 {
		return true
	}
	if !st.tieTo(a, s) {
		a.stale = true
		return false
	}
	if cuts%schema.Reattachment == 0 && a.Type.Smoothing.Mode != schema.Snap {
		a.former = &crossing{actor: a, parent: was, local: pose.FrameOf(a.projection.Layout, st.poseAt(a, t))}
		st.crossings = append(st.crossings, a.former)
	}
	return true
}

// bridge hides each change of parent as it would a correction: the actor starts from where it would have been in the
// world, and the difference fades.
func (st *Stage) bridge(t float64) {
	for _, c := range st.crossings {
		c.world = c.actor.formerWorld()
	}
	slices.SortStableFunc(st.crossings, func(a, b *crossing) int { return cmp.Compare(a.actor.depth(), b.actor.depth()) })
	for _, c := range st.crossings {
		a, l := c.actor, c.actor.projection.Layout
		start := st.scratch[:l.PoseLen]
		copy(start, a.drawn)
		c.world.Within(a.parent.World()).Into(l, start)
		pose.Between(l, a.offset, a.drawn, start, 1)
		a.fadeStart, a.fadeEnd, a.former = t, t+st.cadence.Ticks(minFade), nil
		copy(a.drawn, start)
		a.projection.SetPose(a.Value, start)
		st.wake(a)
	}
	clear(st.crossings)
	st.crossings = st.crossings[:0]
}

// carry adds to Moved the children of what is there already.
func (st *Stage) carry() {
	st.children = slices.DeleteFunc(st.children, func(a *Actor) bool {
		if a.listed = !a.gone && a.parent != nil; a.listed && st.isCarried(a) {
			st.noteMoved(a)
		}
		return !a.listed
	})
}

func (st *Stage) isCarried(a *Actor) bool {
	for range schema.MaxAncestors {
		if a = a.parent; a == nil || st.hasMoved(a) {
			break
		}
	}
	return a != nil && st.hasMoved(a)
}
