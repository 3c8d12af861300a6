package world

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A family is an entity's place in a tree. The game's parent fields are the truth; during a frame, these links match.
type family struct {
	parent   *Entity
	children []*Entity
	// Detaching leaves a nil in children, so that it need not shift the rest. holes counts them.
	holes int
	rank  int // among the parent's children
	// reattached is set from a change of parent until the end of its capture.
	reattached bool
	stirredIn  uint32 // Epoch
}

// Parent returns the entity that this one is attached to, or nil.
func (e *Entity) Parent() *Entity {
	if e.family == nil {
		return nil
	}
	return e.family.parent
}

// Children returns the entities attached to this one, oldest link first.
func (e *Entity) Children() []*Entity {
	if e.family == nil {
		return nil
	}
	e.family.compact()
	return e.family.children
}

// compact writes nothing during a frame, since Relate has left no holes.
func (f *family) compact() {
	if f.holes == 0 {
		return
	}
	f.children, f.holes = slices.DeleteFunc(f.children, func(child *Entity) bool { return child == nil }), 0
	for rank, child := range f.children {
		child.family.rank = rank
	}
}

// Root returns the top of the entity's tree, which may be itself. Call it only during a frame.
func (e *Entity) Root() *Entity {
	for e.Parent() != nil {
		e = e.Parent()
	}
	return e
}

func (e *Entity) reattached() bool { return e.family != nil && e.family.reattached }

func (e *Entity) parentField() *uint64 { return e.Kind.Public().Projection.Parent(e.Value) }

// named returns the live entity that an entity's parent field names, or nil.
func (w *World) named(e *Entity) *Entity {
	if !e.Kind.Public().Attachable {
		return nil
	}
	return w.Find(*e.parentField())
}

// HasHierarchy reports whether any type can have a parent.
func (w *World) HasHierarchy() bool { return len(w.attachable) > 0 }

// Place returns where an entity, or the world if that is nil, is by the game's present values.
func (w *World) Place(e *Entity) pose.Transform {
	place := pose.Origin
	for depth := 0; e != nil && depth <= schema.MaxAncestors; e, depth = w.named(e), depth+1 {
		place = e.Kind.Public().Projection.Transform(e.Value).Mul(place)
	}
	return place
}

// Attach gives an entity a parent, and rewrites its position and orientation so that it stays where it is.
func (w *World) Attach(child, parent *Entity) error {
	if !child.Kind.Public().Attachable {
		return fmt.Errorf(`%s cannot have a parent; give it an Entity field tagged net:"parent"`, child.Kind.Type.Name)
	}
	err := w.checkParent(child, parent)
	if err == nil {
		w.moveUnder(child, parent)
	}
	return err
}

// Detach undoes Attach.
func (w *World) Detach(child *Entity) { w.moveUnder(child, nil) }

func (w *World) moveUnder(child, parent *Entity) {
	if w.named(child) != parent {
		child.Kind.Public().Projection.SetTransform(child.Value, w.Place(child).Within(w.Place(parent)))
		*child.parentField() = idOf(parent)
		w.link(child, parent)
	}
}

func idOf(e *Entity) uint64 {
	if e == nil {
		return 0
	}
	return e.ID
}

var (
	errGone  = errors.New("the parent does not exist")
	errPlace = errors.New("the parent has no position")
	errCycle = errors.New("the entity would be its own ancestor, in a cycle")
	errDepth = fmt.Errorf("an entity would have over %d ancestors", schema.MaxAncestors)
)

func (w *World) checkParent(child, parent *Entity) error {
	if parent == nil {
		return errGone
	} else if !parent.Kind.Placed {
		return errPlace
	}
	room := schema.MaxAncestors
	for above := parent; above != nil && room >= 0; above, room = w.named(above), room-1 {
		if above == child {
			return errCycle
		}
	}
	if !child.fitsIn(room) {
		return errDepth
	}
	return nil
}

// fitsIn reports whether an entity has at most so many levels below it.
func (e *Entity) fitsIn(levels int) bool {
	return levels >= 0 && !slices.ContainsFunc(e.Children(), func(c *Entity) bool { return !c.fitsIn(levels - 1) })
}

func (w *World) link(child, parent *Entity) {
	was := child.Parent()
	if was == parent {
		return
	}
	if was != nil {
		was.family.children[child.family.rank] = nil
		if was.family.holes++; was.family.holes == 1 {
			w.uncompacted = append(w.uncompacted, was.family)
		}
	}
	child.family = cmp.Or(child.family, new(family))
	if parent != nil {
		parent.family = cmp.Or(parent.family, new(family))
		child.family.rank = len(parent.family.children)
		parent.family.children = append(parent.family.children, child)
	}
	child.family.parent, child.family.reattached = parent, true
	child.teleports += schema.Reattachment
	w.Touch(child)
	w.Invalidate(child)
}

// adopt follows an assignment to a parent field. One that Attach would refuse is a fault, and clears the field.
func (w *World) adopt(e *Entity) {
	field := e.parentField()
	if *field == idOf(e.Parent()) {
		return
	}
	parent := w.Find(*field)
	if err := w.checkParent(e, parent); *field != 0 && err != nil {
		e.Kind.faults.Fault(e.Kind.Public().ParentField, err.Error()+"; detached")
		*field, parent = 0, nil
	}
	w.link(e, parent)
}

// disband leaves a dying entity's children where they are.
func (w *World) disband(e *Entity) {
	for _, child := range slices.Clone(e.Children()) {
		if w.named(child) == e {
			w.Detach(child)
		} else {
			w.link(child, nil)
		}
	}
	w.link(e, nil)
}

// UpdateHierarchy precedes the capture. It brings the links up to the game's parent fields.
func (w *World) UpdateHierarchy() {
	for _, k := range w.attachable {
		for _, e := range k.Awake {
			if !e.Dead {
				w.adopt(e)
			}
		}
	}
	for _, f := range w.uncompacted {
		f.compact()
	}
	clear(w.uncompacted)
	w.uncompacted = w.uncompacted[:0]
}

// carry follows the capture. It puts children's Markers in world space, and lists the Stirred.
func (w *World) carry() {
	w.ChangedRoots = w.ChangedRoots[:0]
	for _, k := range w.attachable {
		for _, e := range k.Awake {
			if !e.Dead && (e.Parent() != nil || e.reattached()) {
				at := e.capturedPlace().Position()
				if w.mark(e, &at); e.Parent() == nil {
					w.stir(e) // its parent may have hidden it from those who see it from anywhere
				}
				// A child can be moved while it sleeps, so it is never filed among those that stay put.
				e.Dormant, e.family.reattached = e.Dormant && e.Parent() == nil, false
			}
		}
	}
	for _, index := range w.Invalidated {
		if root := w.At(index).Root(); len(root.Children()) > 0 {
			w.stir(root)
		}
	}
	// The order of reviews could tell a client of entities that it may not see.
	slices.SortFunc(w.ChangedRoots, func(a, b *Entity) int { return cmp.Compare(a.ID, b.ID) })
}

func (w *World) stir(root *Entity) {
	if root.family.stirredIn != w.Epoch {
		root.family.stirredIn, w.ChangedRoots = w.Epoch, append(w.ChangedRoots, root)
	}
}

func (e *Entity) capturedPlace() pose.Transform {
	l, row := e.Public.Layout.Layout, e.Public.Row(e.Public.Newest())
	local := pose.ReadTransform(l, func(motion int) (components [4]float64) {
		l.Motions[motion].Read(row, components[:])
		return components
	})
	if parent := e.Parent(); parent != nil {
		return parent.capturedPlace().Mul(local)
	}
	return local
}
