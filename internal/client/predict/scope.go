package predict

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// This file has what a step may do to any entity on screen, as the server's own methods do it.

// A typeState is what the Predictor keeps for a type, whether or not it has members.
type typeState struct {
	askedForOrder bool
	ordered       []*interpolate.RenderedEntity
	sorted        orderVersion

	hasUnpredicted bool
	// Scratch space.
	predicted, actual           unsafe.Pointer
	predictedParts, actualParts bind.Values
	spare                       []unsafe.Pointer
}

func (p *Predictor) stateOf(of *replica.Type) *typeState {
	t := &p.types[of.Index]
	if b := p.interpolator.Views[of.Index].Binding; t.actual == nil {
		t.predicted, t.actual = b.New(1), b.New(1)
		t.hasUnpredicted = slices.ContainsFunc(b.Parts(), func(part bind.Part) bool { return part.Unpredicted })
	}
	return t
}

// Peek returns an entity's value in the tick being run, for reading, or nil if it is not there then.
func (p *Predictor) Peek(e *interpolate.RenderedEntity) unsafe.Pointer { return p.value(e, false) }

// Get is Peek for changing, and wakes the entity.
func (p *Predictor) Get(e *interpolate.RenderedEntity) unsafe.Pointer { return p.value(e, true) }

func (p *Predictor) value(e *interpolate.RenderedEntity, changes bool) unsafe.Pointer {
	if e == nil || e.Gone() {
		return nil
	}
	m := p.memberOf(e)
	switch {
	case m != nil && m.Active():
		m.asleep = m.asleep && !changes
		return m.Sim
	case m != nil || p.hasEnded(e) || p.touch(e, changes).destroyed:
		return nil
	}
	return e.Value
}

// hasEnded reports whether the server is known to have destroyed an entity that is still on the timeline.
func (p *Predictor) hasEnded(e *interpolate.RenderedEntity) bool {
	return e.Left != 0 && (e.Destroyed && p.cadence.Tick(e.Left) < p.running || e.Controlled())
}

// Teleport marks a member's move in the tick being run as a jump.
func (p *Predictor) Teleport(e *interpolate.RenderedEntity) {
	if p.Peek(e) != nil && p.memberOf(e) != nil {
		p.memberOf(e).teleported = true
	}
}

// Sleep has Simulated skip a member.
func (p *Predictor) Sleep(e *interpolate.RenderedEntity) {
	if p.Peek(e) != nil && p.memberOf(e) != nil {
		p.memberOf(e).asleep = true
	}
}

// Destroy ends an entity, and leaves its children where they are in the world.
func (p *Predictor) Destroy(e *interpolate.RenderedEntity) {
	if p.Peek(e) == nil {
		return
	}
	for _, child := range p.withPredicted(p.interpolator.Children()) {
		if p.parentOf(child) == e {
			p.moveUnder(child, nil)
		}
	}
	if m := p.memberOf(e); m != nil {
		m.destroyed = true
	} else {
		p.touch(e, true).destroyed = true
	}
	p.ended = append(p.ended, e.ID)
}

// clearRefsToEnded follows each step. The server sends a reference to what it has destroyed as zero.
func (p *Predictor) clearRefsToEnded() {
	if len(p.ended) == 0 {
		return
	}
	slices.Sort(p.ended)
	for _, e := range p.withPredicted(p.interpolator.Referring()) {
		if e.Projection() == nil || e.Projection().Layout.MaxRefs == 0 || p.Peek(e) == nil {
			continue
		}
		refs, cleared := e.Projection().AppendRefs(nil, p.Peek(e)), false
		for i, id := range refs {
			if _, ended := slices.BinarySearch(p.ended, id); ended {
				refs[i], cleared = 0, true
			}
		}
		if cleared {
			e.Projection().SetRefs(p.rewrite(e), refs)
		}
	}
	p.ended = p.ended[:0]
}

// rewrite is Get, but lets an entity sleep.
func (p *Predictor) rewrite(e *interpolate.RenderedEntity) unsafe.Pointer {
	if p.memberOf(e) == nil {
		return p.Get(e)
	}
	return p.Peek(e)
}

// withPredicted adds to a list of entities all those that steps may have changed.
func (p *Predictor) withPredicted(list []*interpolate.RenderedEntity) []*interpolate.RenderedEntity {
	list = slices.Clone(list)
	for m := range p.members {
		list = append(list, m.RenderedEntity)
	}
	for _, log := range p.logs {
		list = append(list, log.Entity)
	}
	for _, t := range p.touches {
		list = append(list, t.entity)
	}
	return list
}

func (p *Predictor) public(e *interpolate.RenderedEntity) *bind.Projection {
	return p.interpolator.Views[e.Type.Index].Binding.For(schema.Stranger)
}

func (p *Predictor) parentOf(e *interpolate.RenderedEntity) *interpolate.RenderedEntity {
	if !p.public(e).Layout.Attachable || p.Peek(e) == nil {
		return nil
	}
	return p.interpolator.Find(*p.public(e).Parent(p.Peek(e)))
}

// Place returns where an entity, or the world if that is nil, is in the tick being run.
func (p *Predictor) Place(e *interpolate.RenderedEntity) pose.Transform {
	place := pose.Origin
	for depth := 0; p.Peek(e) != nil && depth <= schema.MaxAncestors; e, depth = p.parentOf(e), depth+1 {
		place = p.public(e).Transform(p.Peek(e)).Mul(place)
	}
	return place
}

// Attach gives an entity a parent, and leaves it where it is.
func (p *Predictor) Attach(child, parent *interpolate.RenderedEntity) error {
	switch {
	case p.Peek(child) == nil:
		return errors.New("the child does not exist")
	case !p.public(child).Layout.Attachable:
		return fmt.Errorf(`%s cannot have a parent; give it an Entity field tagged net:"parent"`, child.Type.Name)
	case p.Peek(parent) == nil:
		return errors.New("the parent does not exist")
	case p.public(parent).Layout.Position < 0:
		return errors.New("the parent has no position")
	}
	for above, depth := parent, 1; above != nil; above, depth = p.parentOf(above), depth+1 {
		if above == child {
			return errors.New("the entity would be its own ancestor, in a cycle")
		} else if depth > schema.MaxAncestors {
			return fmt.Errorf("an entity would have over %d ancestors", schema.MaxAncestors)
		}
	}
	p.moveUnder(child, parent)
	return nil
}

// Detach undoes Attach.
func (p *Predictor) Detach(child *interpolate.RenderedEntity) {
	if child != nil {
		p.moveUnder(child, nil)
	}
}

func (p *Predictor) moveUnder(child, parent *interpolate.RenderedEntity) {
	if p.parentOf(child) == parent {
		return
	}
	value, public := p.rewrite(child), p.public(child)
	public.SetTransform(value, p.Place(child).Within(p.Place(parent)))
	*public.Parent(value) = 0
	if parent != nil {
		*public.Parent(value) = parent.ID
	}
}
