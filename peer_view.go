package afterimage

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
)

// Follow has the peer see from where these entities are, in place of any that it followed before. Until a game calls
// Follow or LookFrom, a peer follows the oldest entity that it owns and that has a position. When all that it followed
// are gone, it goes on seeing from where they were.
func (p *Peer) Follow(entities ...Entity) {
	p.following, p.aimed, p.sender.Points = append(p.following[:0], entities...), true, p.sender.Points[:0]
}

// LookFrom has the peer see from fixed points, beside the entities that it follows. A 2D game leaves Z zero.
func (p *Peer) LookFrom(points ...geom.Vec3) {
	p.fixed, p.aimed, p.sender.Points = p.fixed[:0], true, p.sender.Points[:0]
	for _, point := range points {
		p.fixed = append(p.fixed, p.server.flatten(point))
	}
}

// aim works out the frame's viewpoints.
func (p *Peer) aim() {
	w := p.server.world
	if !p.aimed && (len(p.following) == 0 || !p.owns(w.Find(uint64(p.following[0])))) {
		p.following = p.following[:0]
		owned := p.sender.Owned(w)
		if i := slices.IndexFunc(owned, func(id uint64) bool { return w.Find(id).Kind.Placed }); i >= 0 {
			p.following = append(p.following, Entity(owned[i]))
		}
	}
	points := p.sender.Points[:0]
	points = append(points, p.fixed...)
	for _, followed := range p.following {
		if e := w.Find(uint64(followed)); e != nil && e.Kind.Placed {
			points = append(points, w.Markers[e.Index].Pos)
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

// SetZones replaces the zones that the peer is in. See [Server.SetZones].
func (p *Peer) SetZones(zones ...string) { p.setZones(zoneSet(zones)) }

func (p *Peer) setZones(zones []string) {
	if slices.Equal(zones, p.sender.Zones()) {
		return
	}
	p.server.members.remove(p)
	if p.sender.SetZones(zones); p.Err() == nil {
		p.server.members.add(p)
	}
}

// Show has the peer see an entity, whatever the distance, zones and rules.
func (p *Peer) Show(e Entity) { p.sender.Override(uint64(e), true) }

// Hide keeps an entity from the peer, even from its owner.
func (p *Peer) Hide(e Entity) { p.sender.Override(uint64(e), false) }

// ResetVisibility undoes Show and Hide.
func (p *Peer) ResetVisibility(e Entity) { p.sender.ClearOverride(uint64(e)) }

// SetPriority multiplies an entity's priority for this peer alone, as for its current target.
func (p *Peer) SetPriority(e Entity, factor float32) {
	mustBeAmount("priority", factor)
	p.sender.SetRelevance(p.server.world, uint64(e), factor)
}

// SetBudget replaces [ServerConfig.Budget] for this peer.
func (p *Peer) SetBudget(bytesPerSecond int) {
	must(checkBudget(bytesPerSecond))
	p.sender.Budget.Limit = bytesPerSecond
}

// SetTolerance replaces [ServerConfig.Tolerance] for this peer.
func (p *Peer) SetTolerance(t Tolerance) {
	must(t.check())
	p.sender.Tolerance = t.compile()
}

// must and mustBeAmount guard setters against a mistake in the game's code, which no caller could handle.
func must(err error) {
	if err != nil {
		panic("afterimage: " + err.Error())
	}
}

func mustBeAmount(what string, v float32) {
	if !isAmount(v) {
		must(fmt.Errorf("the %s is %v; it must be finite and not negative", what, v))
	}
}
