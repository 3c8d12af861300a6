package server

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Follow sets the entities from which the peer sees. With none, it restores the default.
func (p *Peer) Follow(entities ...uint64) {
	p.following, p.viewpointsSet = append(p.following[:0], entities...), len(entities) > 0
	if !p.viewpointsSet {
		p.fixed = nil
	}
	p.forgetPoints()
}

func (p *Peer) forgetPoints() {
	if p.spectates() {
		p.spectator.ownPoints = nil
	}
	p.sender.Points = p.sender.Points[:0]
}

// beginRound restores the default view if all that the game had chosen has gone with the last round.
func (p *Peer) beginRound() {
	if len(p.following) > 0 && len(p.fixed) == 0 && !slices.ContainsFunc(p.following, p.server.Exists) {
		p.Follow()
	}
	p.sender.NewRound()
}

// LookFrom sets the fixed points from which the peer sees.
func (p *Peer) LookFrom(points ...geom.Vec3) {
	p.fixed, p.viewpointsSet = p.fixed[:0], true
	p.forgetPoints()
	for _, point := range points {
		p.fixed = append(p.fixed, p.server.flatten(point))
	}
}

func (p *Peer) updateViewpoints() {
	if p.spectates() {
		p.copyViewpoints()
		return
	}
	w := p.server.world
	if !p.viewpointsSet && (len(p.following) == 0 || !p.owns(w.Find(p.following[0]))) {
		p.following = p.following[:0]
		owned := p.sender.Owned(w)
		if i := slices.IndexFunc(owned, func(id uint64) bool { return w.Find(id).Kind.Placed }); i >= 0 {
			p.following = append(p.following, owned[i])
		}
	}
	points := p.sender.Points[:0]
	points = append(points, p.fixed...)
	for _, followed := range p.following {
		if e := w.Find(followed); e != nil && e.Kind.Placed {
			points = append(points, w.CullInfo[e.Index].Pos)
		}
	}
	if len(points) > 0 {
		p.sender.Points = points
	}
}

func (p *Peer) owns(e *world.Entity) bool { return e != nil && e.Access.Owner == p.sender.ID }

// SetViewRadius sets how far the peer sees. Zero is no limit.
func (p *Peer) SetViewRadius(radius float32) {
	mustBeAmount("view radius", radius)
	p.sender.Radius = cmp.Or(radius, world.Everywhere)
}

// SetZones replaces the peer's zones.
func (p *Peer) SetZones(zones ...string) { p.setZones(zoneSet(zones)) }

func (p *Peer) setZones(zones []string) {
	if slices.Equal(zones, p.sender.Zones()) {
		return
	}
	p.server.members.remove(p)
	p.sender.SetZones(zones)
	if p.Err() == nil {
		p.server.members.add(p)
	}
}

// SetPriority multiplies an entity's priority for this peer.
func (p *Peer) SetPriority(e uint64, factor float32) {
	mustBeAmount("priority", factor)
	p.sender.SetRelevance(p.server.world, e, factor)
}

// SetBudget replaces the server's setting.
func (p *Peer) SetBudget(bytesPerSecond int) {
	must(checkBudget(bytesPerSecond))
	p.sender.Budget.Limit = bytesPerSecond
}

// SetTolerance replaces the server's setting.
func (p *Peer) SetTolerance(t Tolerance) {
	must(t.check())
	p.sender.Tolerance = t.compile()
}
