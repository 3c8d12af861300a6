package world

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

// A node is an entity's place in a tree. The game's parent fields are the truth; during a frame, these links match.
type node struct {
	parent   *Entity
	children []*Entity
	// Detaching leaves a nil in children, so that it need not shift the rest. holes counts them.
	holes int
	rank  int // among the parent's children
	// reattached is set from a change of parent until the end of its capture.
	reattached bool
	listedIn   uint32 // Epoch
}

// Parent returns the entity that this one is attached to, or nil.
func (e *Entity) Parent() *Entity {
	if e.node == nil {
		return nil
	}
	return e.node.parent
}

// Children returns the entities attached to this one, oldest link first.
func (e *Entity) Children() []*Entity {
	if e.node == nil {
		return nil
	}
	e.node.compact()
	return e.node.children
}

// compact writes nothing during a frame, since UpdateHierarchy has left no holes.
func (n *node) compact() {
	if n.holes == 0 {
		return
	}
	n.children, n.holes = slices.DeleteFunc(n.children, func(child *Entity) bool { return child == nil }), 0
	for rank, child := range n.children {
		child.node.rank = rank
	}
}

// Root returns the top of the entity's tree, which may be itself. Call it only during a frame.
func (e *Entity) Root() *Entity {
	for e.Parent() != nil {
		e = e.Parent()
	}
	return e
}

func (e *Entity) reattached() bool { return e.node != nil && e.node.reattached }

func (e *Entity) parentField() *uint64 { return e.Kind.Public().Projection.Parent(e.Value) }

// ParentOf is Entity.Parent between frames, when only the game's own parent fields are up to date.
func (w *World) ParentOf(e *Entity) *Entity {
	if !e.Kind.Public().Attachable {
		return nil
	}
	return w.Find(*e.parentField())
}

// RootOf is Entity.Root between frames.
func (w *World) RootOf(e *Entity) *Entity {
	for range schema.MaxAncestors {
		parent := w.ParentOf(e)
		if parent == nil {
			break
		}
		e = parent
	}
	return e
}

// HasHierarchy reports whether any type can have a parent.
func (w *World) HasHierarchy() bool { return len(w.attachable) > 0 }

// Place returns where an entity, or the world if that is nil, is by the game's present values.
func (w *World) Place(e *Entity) pose.Transform {
	place := pose.Origin
	for depth := 0; e != nil && depth <= schema.MaxAncestors; e, depth = w.ParentOf(e), depth+1 {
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
	if w.ParentOf(child) != parent {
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

var errGone = errors.New("the parent does not exist")

func (w *World) checkParent(child, parent *Entity) error {
	if parent == nil {
		return errGone
	} else if !parent.Kind.Placed {
		return errors.New("the parent has no position")
	}
	room := schema.MaxAncestors
	for above := parent; above != nil && room >= 0; above, room = w.ParentOf(above), room-1 {
		if above == child {
			return errors.New("the entity would be its own ancestor, in a cycle")
		}
	}
	if !child.fitsIn(room) {
		return fmt.Errorf("an entity would have over %d ancestors", schema.MaxAncestors)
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
		was.node.children[child.node.rank] = nil
		was.node.holes++
		if was.node.holes == 1 {
			w.uncompacted = append(w.uncompacted, was.node)
		}
	}
	child.node = cmp.Or(child.node, new(node))
	if parent != nil {
		parent.node = cmp.Or(parent.node, new(node))
		child.node.rank = len(parent.node.children)
		parent.node.children = append(parent.node.children, child)
	}
	child.node.parent, child.node.reattached = parent, true
	child.teleports += schema.Reattachment
	w.Touch(child)
	w.Invalidate(child)
}

// syncParent links an entity by its parent field. A parent that Attach would refuse is a fault, and clears the field.
func (w *World) syncParent(e *Entity) {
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

// unlink takes a destroyed entity out of its tree, and leaves its children where they are in the world.
func (w *World) unlink(e *Entity) {
	for _, child := range slices.Clone(e.Children()) {
		if w.ParentOf(child) == e {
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
				w.syncParent(e)
			}
		}
	}
	for _, n := range w.uncompacted {
		n.compact()
	}
	clear(w.uncompacted)
	w.uncompacted = w.uncompacted[:0]
}

// placeChildren follows the capture. It puts the CullInfo of children in world space, and lists the ChangedRoots.
func (w *World) placeChildren() {
	w.ChangedRoots = w.ChangedRoots[:0]
	for _, k := range w.attachable {
		for _, e := range k.Awake {
			if !e.Dead && (e.Parent() != nil || e.reattached()) {
				at := e.capturedPlace().Position()
				w.setPosition(e, &at)
				if e.Parent() == nil {
					w.listChangedRoot(e) // its parent may have hidden it from those who see it from anywhere
				}
				// A child can be moved while it sleeps, so it is never dormant.
				e.Dormant, e.node.reattached = e.Dormant && e.Parent() == nil, false
			}
		}
	}
	for _, index := range w.Invalidated {
		if root := w.At(index).Root(); len(root.Children()) > 0 {
			w.listChangedRoot(root)
		}
	}
	// The order of invalidation could tell a client of entities that it may not see.
	slices.SortFunc(w.ChangedRoots, byID)
}

func (w *World) listChangedRoot(root *Entity) {
	if root.node.listedIn != w.Epoch {
		root.node.listedIn, w.ChangedRoots = w.Epoch, append(w.ChangedRoots, root)
	}
}

func (e *Entity) capturedPlace() pose.Transform {
	l, row := e.Public.Audience.Layout, e.Public.Row(e.Public.Newest())
	local := pose.ReadTransform(l, func(motion int) (components [4]float64) {
		l.Motions[motion].Read(row, components[:])
		return components
	})
	if parent := e.Parent(); parent != nil {
		return parent.capturedPlace().Mul(local)
	}
	return local
}
