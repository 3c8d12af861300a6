package server

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/world"
)

// The methods in this file do nothing for an entity that is gone, or that another server keeps.

// find returns an entity that the game is about to change.
func (s *Server) find(e uint64) *world.Entity {
	if s.touched.wanted() {
		s.touch(e)
	}
	if found := s.world.Find(e); found != nil && !found.Mirrored {
		return found
	}
	return nil
}

// Exists is true of a mirror too.
func (s *Server) Exists(e uint64) bool { return s.world.Find(e) != nil }

// Destroy ends an entity.
func (s *Server) Destroy(e uint64) {
	if found := s.find(e); found != nil {
		s.world.Destroy(found)
	}
}

// Teleport marks the next position as a jump.
func (s *Server) Teleport(e uint64) {
	if found := s.find(e); found != nil {
		found.Teleport()
		s.world.Touch(found)
	}
}

// Sleep makes an entity dormant.
func (s *Server) Sleep(e uint64) {
	if found := s.find(e); found != nil {
		found.Asleep = true
	}
}

// SetOwner takes a peer, or nil.
func (s *Server) SetOwner(e uint64, p *Peer) {
	if p != nil && p.owns(s.find(e)) {
		return
	}
	s.setAccess(e, func(a *world.Access) {
		a.Owner = 0
		if p != nil && !p.moved {
			a.Owner = p.sender.ID
			p.sender.Own(s.world, e)
			if s.peersByID[a.Owner] != p {
				s.lateOwners = append(s.lateOwners, p)
			}
		}
	})
}

// Owner returns an entity's owner, or nil.
func (s *Server) Owner(e uint64) *Peer {
	found := s.world.Find(e)
	if found == nil {
		return nil
	}
	return s.peersByID[found.Access.Owner]
}

// SetZones replaces an entity's zones.
func (s *Server) SetZones(e uint64, zones ...string) {
	s.setAccess(e, func(a *world.Access) { a.Zones = zoneSet(zones) })
}

// SetTeam names the zone that receives team fields.
func (s *Server) SetTeam(e uint64, zone string) {
	s.setAccess(e, func(a *world.Access) { a.Team = zone })
}

// SetPrivate replaces the type's setting.
func (s *Server) SetPrivate(e uint64, private bool) {
	s.setAccess(e, func(a *world.Access) { a.Private = private })
}

func (s *Server) setAccess(e uint64, change func(*world.Access)) {
	if found := s.find(e); found != nil {
		found.ChangeAccess(change)
		s.world.Touch(found)
		s.world.Invalidate(found)
	}
}

// SetAlwaysVisible replaces the type's setting.
func (s *Server) SetAlwaysVisible(e uint64, always bool) {
	if found := s.find(e); found != nil {
		s.world.SetGlobal(found, always)
	}
}

// SetExtent gives an entity a radius.
func (s *Server) SetExtent(e uint64, radius float32) {
	mustBeAmount("extent", radius)
	if found := s.find(e); found != nil {
		s.world.SetExtent(found, radius)
	}
}

// SetInterval replaces the type's setting.
func (s *Server) SetInterval(e uint64, interval time.Duration) {
	if found := s.find(e); found != nil {
		s.world.SetPacing(found, s.source.Cadence.Frames(interval), found.Priority)
	}
}

// SetPriority replaces the type's setting.
func (s *Server) SetPriority(e uint64, priority float32) {
	mustBeAmount("priority", priority)
	if found := s.find(e); found != nil {
		s.world.SetPacing(found, found.Interval, priority)
	}
}

// Mirrored reports whether another server keeps an entity.
func (s *Server) Mirrored(e uint64) bool {
	found := s.world.Find(e)
	return found != nil && found.Mirrored
}

// Attach makes child ride on parent, where it is.
func (s *Server) Attach(child, parent uint64) error {
	found := s.find(child)
	if found == nil {
		return errors.New("afterimage: cannot attach: the child does not exist")
	}
	if err := s.world.Attach(found, s.world.Find(parent)); err != nil {
		return fmt.Errorf("afterimage: cannot attach: %w", err)
	}
	return nil
}

// Detach leaves child where it is in the world.
func (s *Server) Detach(child uint64) {
	if found := s.find(child); found != nil {
		s.world.Detach(found)
	}
}

// Children yields the entities attached to one. The loop may detach and destroy them.
func (s *Server) Children(parent uint64, yield func(uint64) bool) {
	found := s.world.Find(parent)
	if found == nil {
		return
	}
	for _, child := range slices.Clone(found.Children()) {
		if child.Parent() == found && !yield(child.ID) {
			return
		}
	}
}

// Transform returns an entity's place in the world, or the origin.
func (s *Server) Transform(e uint64) geom.Transform { return s.world.Place(s.world.Find(e)).Geom() }

// Near yields the entities within a radius, as of the last frame.
func (s *Server) Near(centre geom.Vec3, radius float32, yield func(uint64) bool) {
	s.search(interest.Region{Centre: s.flatten(centre), Radius: radius}, yield)
}

// InBox is Near for the box between two corners.
func (s *Server) InBox(corner, opposite geom.Vec3, yield func(uint64) bool) {
	s.search(interest.Box(s.flatten(corner), s.flatten(opposite)), yield)
}

func (s *Server) search(r interest.Region, yield func(uint64) bool) {
	s.source.Index.Search(nil, r, func(e *world.Entity) bool { return yield(e.ID) })
}

func (s *Server) flatten(p geom.Vec3) geom.Vec3 {
	if s.config.IgnoreHeight {
		p.Y = 0
	}
	return p
}
