package afterimage

import (
	"iter"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// The methods in this file do nothing for an entity that is gone, or that another server keeps.

// find returns an entity that the game is about to change.
func (s *Server) find(e Entity) *world.Entity {
	s.touched.add(uint64(e))
	if found := s.world.Find(uint64(e)); found != nil && !found.Mirrored {
		return found
	}
	return nil
}

// Exists reports whether an entity is alive.
func (s *Server) Exists(e Entity) bool { return s.world.Find(uint64(e)) != nil }

// Destroy ends an entity. Pointers to its value hold until the tick ends.
func (s *Server) Destroy(e Entity) {
	if found := s.find(e); found != nil {
		s.world.Destroy(found)
	}
}

// Teleport has clients jump to the entity's next position, instead of sliding there.
func (s *Server) Teleport(e Entity) {
	if found := s.find(e); found != nil {
		found.Teleport()
		s.world.Touch(found)
	}
}

// Sleep makes an entity dormant: still visible, but skipped by [Table.All] and not checked for changes, so that it
// costs nothing. Changes made in this tick are still sent. [Table.Get] wakes it.
func (s *Server) Sleep(e Entity) {
	if found := s.find(e); found != nil {
		found.Asleep = true
	}
}

// SetOwner gives an entity to a peer, or to none. An owner sees its entities from anywhere, and their owner fields.
func (s *Server) SetOwner(e Entity, p *Peer) {
	if p != nil && p.owns(s.find(e)) {
		return
	}
	s.setAccess(e, func(a *world.Access) {
		if a.Owner = 0; p != nil && !p.moved {
			a.Owner = p.sender.ID
			p.sender.Own(s.world, uint64(e))
		}
	})
}

// Owner returns an entity's owner, or nil.
func (s *Server) Owner(e Entity) *Peer {
	found := s.world.Find(uint64(e))
	if found == nil {
		return nil
	}
	return s.peersByID[found.Access.Owner]
}

// SetZones replaces the zones that an entity is in. One in no zone can be seen by all; any other only by peers that
// share a zone with it.
func (s *Server) SetZones(e Entity, zones ...string) {
	s.setAccess(e, func(a *world.Access) { a.Zones = zoneSet(zones) })
}

// SetTeam names the zone whose peers receive an entity's team fields. It does not decide who sees the entity.
func (s *Server) SetTeam(e Entity, zone string) {
	s.setAccess(e, func(a *world.Access) { a.Team = zone })
}

// SetPrivate replaces [EntityConfig.Private] for one entity.
func (s *Server) SetPrivate(e Entity, private bool) {
	s.setAccess(e, func(a *world.Access) { a.Private = private })
}

func (s *Server) setAccess(e Entity, change func(*world.Access)) {
	if found := s.find(e); found != nil {
		found.ChangeAccess(change)
		s.world.Touch(found)
		s.world.Invalidate(found)
	}
}

// SetAlwaysVisible replaces [EntityConfig.AlwaysVisible] for one entity.
func (s *Server) SetAlwaysVisible(e Entity, always bool) {
	if found := s.find(e); found != nil {
		s.world.SetGlobal(found, always)
	}
}

// SetExtent gives an entity a radius of its own, so that it is in view, and found, as soon as its edge is.
func (s *Server) SetExtent(e Entity, radius float32) {
	mustBeAmount("extent", radius)
	if found := s.find(e); found != nil {
		s.world.SetExtent(found, radius)
	}
}

// SetInterval replaces [EntityConfig.Interval] for one entity.
func (s *Server) SetInterval(e Entity, interval time.Duration) {
	if found := s.find(e); found != nil {
		s.world.SetPacing(found, s.source.Cadence.Frames(interval), found.Priority)
	}
}

// SetPriority replaces [EntityConfig.Priority] for one entity.
func (s *Server) SetPriority(e Entity, priority float32) {
	mustBeAmount("priority", priority)
	if found := s.find(e); found != nil {
		s.world.SetPacing(found, found.Interval, priority)
	}
}

// Near yields the entities within a radius, in any zone, dormant ones too. It goes by their positions when state was
// last sent, and allocates nothing.
func (s *Server) Near(centre geom.Vec3, radius float32) iter.Seq[Entity] {
	return func(yield func(Entity) bool) {
		s.search(interest.Region{Centre: s.flatten(centre), Radius: radius}, yield)
	}
}

// InBox is Near for the box between two corners.
func (s *Server) InBox(corner, opposite geom.Vec3) iter.Seq[Entity] {
	return func(yield func(Entity) bool) { s.search(interest.Box(s.flatten(corner), s.flatten(opposite)), yield) }
}

func (s *Server) search(r interest.Region, yield func(Entity) bool) {
	s.source.Index.Search(nil, r, func(e *world.Entity) bool { return yield(Entity(e.ID)) })
}

func (s *Server) flatten(p geom.Vec3) geom.Vec3 {
	if s.config.IgnoreHeight {
		p.Y = 0
	}
	return p
}
