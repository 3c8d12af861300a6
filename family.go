package afterimage

import (
	"errors"
	"fmt"
	"iter"
	"slices"

	"github.com/afterimage/afterimage/geom"
)

// Attach makes child ride on parent. It sets the child's field tagged `net:"parent"`, and rewrites its position and
// orientation to be local, so that it stays where it is. It fails for a cycle, or a tree over 16 levels below its root.
//
// A child is seen only where its parent is. If the parent is destroyed, the child is detached.
func (s *Server) Attach(child, parent Entity) error {
	found := s.find(child)
	if found == nil {
		return errors.New("afterimage: cannot attach: the child does not exist")
	}
	if err := s.world.Attach(found, s.world.Find(uint64(parent))); err != nil {
		return fmt.Errorf("afterimage: cannot attach: %w", err)
	}
	return nil
}

// Detach takes an entity off its parent, if it has one, and leaves it where it is in the world.
func (s *Server) Detach(child Entity) {
	if found := s.find(child); found != nil {
		s.world.Detach(found)
	}
}

// Children yields the entities attached directly to one, oldest link first. The loop may detach and destroy them.
func (s *Server) Children(parent Entity) iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		found := s.world.Find(uint64(parent))
		if found == nil {
			return
		}
		for _, child := range slices.Clone(found.Children()) {
			if child.Parent() == found && !yield(Entity(child.ID)) {
				return
			}
		}
	}
}

// Transform returns an entity's position and orientation in the world, through all its ancestors.
// For an entity that is gone, it returns the origin.
func (s *Server) Transform(e Entity) geom.Transform {
	return s.world.Place(s.world.Find(uint64(e))).Geom()
}

// Transform returns an entity's position and orientation in the world, as drawn. Its fields hold them within its parent.
// For an entity that is not in view, it returns the origin.
func (v *View[T]) Transform(e Entity) geom.Transform { return v.find(e).World().Geom() }
