package afterimage

import (
	"iter"
	"time"

	"github.com/afterimage/afterimage/geom"
)

// The methods in this file do nothing for an entity that is gone, or that another server keeps.

// Exists reports whether an entity is alive.
func (s *Server) Exists(e Entity) bool { return s.core().Exists(uint64(e)) }

// Mirrored reports whether an entity is kept by another server of the same world. This one can read it, with
// [Table.Peek], [Scope.All] and the searches, but not change it; see [Server.KeeperOf].
func (s *Server) Mirrored(e Entity) bool { return s.core().Mirrored(uint64(e)) }

// Destroy ends an entity. Pointers to its value hold until the tick ends.
func (s *Server) Destroy(e Entity) { s.core().Destroy(uint64(e)) }

// Teleport has clients jump to the entity's next position, instead of sliding there.
func (s *Server) Teleport(e Entity) { s.core().Teleport(uint64(e)) }

// Sleep makes an entity dormant: still visible, but skipped by [Table.All] and not checked for changes, so that it
// costs nothing. Changes made in this tick are still sent. [Table.Get] wakes it.
func (s *Server) Sleep(e Entity) { s.core().Sleep(uint64(e)) }

// SetOwner gives an entity to a peer, or to none. An owner sees its entities from anywhere, and their owner fields.
func (s *Server) SetOwner(e Entity, p *Peer) { s.core().SetOwner(uint64(e), p.core()) }

// Owner returns an entity's owner, or nil.
func (s *Server) Owner(e Entity) *Peer { return (*Peer)(s.core().Owner(uint64(e))) }

// Reclaim takes back an entity that was delegated. Updates still under way are ignored.
func (s *Server) Reclaim(e Entity) { s.core().Reclaim(uint64(e)) }

// Authority returns the peer that an entity is delegated to, or nil.
func (s *Server) Authority(e Entity) *Peer { return (*Peer)(s.core().Authority(uint64(e))) }

// SetZones replaces the zones that an entity is in. One in no zone can be seen by all; any other only by peers that
// share a zone with it.
func (s *Server) SetZones(e Entity, zones ...string) { s.core().SetZones(uint64(e), zones...) }

// SetTeam names the zone whose peers receive an entity's team fields. It does not decide who sees the entity.
func (s *Server) SetTeam(e Entity, zone string) { s.core().SetTeam(uint64(e), zone) }

// SetPrivate replaces [EntityConfig.Private] for one entity.
func (s *Server) SetPrivate(e Entity, private bool) { s.core().SetPrivate(uint64(e), private) }

// SetAlwaysVisible replaces [EntityConfig.AlwaysVisible] for one entity.
func (s *Server) SetAlwaysVisible(e Entity, always bool) {
	s.core().SetAlwaysVisible(uint64(e), always)
}

// SetExtent gives an entity a radius of its own, so that it is in view, and found, as soon as its edge is.
func (s *Server) SetExtent(e Entity, radius float32) { s.core().SetExtent(uint64(e), radius) }

// SetInterval replaces [EntityConfig.Interval] for one entity.
func (s *Server) SetInterval(e Entity, interval time.Duration) {
	s.core().SetInterval(uint64(e), interval)
}

// SetPriority replaces [EntityConfig.Priority] for one entity.
func (s *Server) SetPriority(e Entity, priority float32) { s.core().SetPriority(uint64(e), priority) }

// Attach makes child ride on parent. It sets the child's field tagged `net:"parent"`, and rewrites its position and
// orientation to be local, so that it stays where it is. It fails for a cycle, or a tree over 16 levels below its root.
//
// A child is seen only where its parent is. If the parent is destroyed, the child is detached.
func (s *Server) Attach(child, parent Entity) error {
	return s.core().Attach(uint64(child), uint64(parent))
}

// Detach takes an entity off its parent, if it has one, and leaves it where it is in the world.
func (s *Server) Detach(child Entity) { s.core().Detach(uint64(child)) }

// Children yields the entities attached directly to one, oldest link first. The loop may detach and destroy them.
func (s *Server) Children(parent Entity) iter.Seq[Entity] {
	return func(yield func(Entity) bool) { s.core().Children(uint64(parent), entities(yield)) }
}

// Transform returns an entity's position and orientation in the world, through all its ancestors.
// For an entity that is gone, it returns the origin.
func (s *Server) Transform(e Entity) geom.Transform { return s.core().Transform(uint64(e)) }

// Near yields the entities within a radius, in any zone, dormant ones too. It goes by their positions when state was
// last sent, and allocates nothing.
func (s *Server) Near(centre geom.Vec3, radius float32) iter.Seq[Entity] {
	return func(yield func(Entity) bool) { s.core().Near(centre, radius, entities(yield)) }
}

// InBox is Near for the box between two corners.
func (s *Server) InBox(corner, opposite geom.Vec3) iter.Seq[Entity] {
	return func(yield func(Entity) bool) { s.core().InBox(corner, opposite, entities(yield)) }
}
