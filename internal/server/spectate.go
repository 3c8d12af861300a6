package server

import (
	"cmp"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/interest"
)

// crossingGrace is how long a spectator waits to be on the same server as its target again, after one of them crossed.
const crossingGrace = 3 * time.Second

// A Spectated is whom a peer watches: a player by its ID, a team by its zone, or neither. It is stored by field names.
type Spectated struct {
	Player uint64
	Team   string
}

// A spectator is the state of a peer that watches others.
type spectator struct {
	Spectated
	interest.Spectating
	// active is false while there is nobody to watch. ownPoints are where the peer saw from before.
	active    bool
	ownPoints []geom.Vec3
	// Up to the tick waitsUntil it stays where its target was last, and so crosses to the same server.
	waitsUntil int64
}

// Spectate takes a peer, or nil.
func (p *Peer) Spectate(target *Peer) {
	if target == nil {
		p.setSpectated(Spectated{})
	} else {
		p.setSpectated(Spectated{Player: target.sender.ID})
	}
}

// SpectateTeam takes a zone.
func (p *Peer) SpectateTeam(zone string) { p.setSpectated(Spectated{Team: zone}) }

func (p *Peer) setSpectated(whom Spectated) {
	if p.spectator == nil && whom != (Spectated{}) {
		p.spectator, p.server.spectators = new(spectator), append(p.server.spectators, p)
	}
	if p.spectator != nil && whom != p.spectator.Spectated {
		p.spectator.Spectated, p.spectator.waitsUntil = whom, 0
	}
}

func (p *Peer) spectated() Spectated {
	if p.spectator == nil {
		return Spectated{}
	}
	return p.spectator.Spectated
}

func (p *Peer) spectates() bool { return p.spectator != nil && p.spectator.active }

// ownPoints returns where the peer sees from when it is no spectator.
func (p *Peer) ownPoints() []geom.Vec3 {
	if p.spectates() {
		return p.spectator.ownPoints
	}
	return p.sender.Points
}

// planSpectators gives each spectator its targets for a frame, and returns those that have any to watch.
func (s *Server) planSpectators(active []*Peer) []*Peer {
	s.spectators = slices.DeleteFunc(s.spectators, func(p *Peer) bool {
		whom, found := s.followChain(p.spectated())
		if target := s.spectatable(whom.Player); found && target != nil && target.moved {
			p.waitForTarget()
		}
		waits := !found && s.step.Tick < p.spectator.waitsUntil
		p.setSpectating((found || waits) && p.err == nil)
		if p.spectates() {
			p.spectator.Spectating.Team, active = whom.Team, append(active, p)
			s.listTargets(&p.spectator.Spectating, whom, found)
		}
		done := p.err != nil || p.spectated() == Spectated{}
		if done {
			p.spectator = nil
		}
		return done
	})
	return active
}

// followChain returns whom one ends up watching by watching a spectator. It fails for a circle, and for a player who is
// not on this server.
func (s *Server) followChain(whom Spectated) (_ Spectated, found bool) {
	const longest = 8
	for range longest {
		target := s.spectatable(whom.Player)
		if target == nil {
			return whom, whom.Team != ""
		} else if target.spectated() == (Spectated{}) {
			return whom, true
		}
		whom = target.spectated()
	}
	return whom, false
}

// spectatable returns a player whose view this server keeps up, or nil.
func (s *Server) spectatable(id uint64) *Peer {
	target := s.peersByID[id]
	if i := slices.IndexFunc(s.departed, func(p *Peer) bool { return p.sender.ID == id }); target == nil && i >= 0 {
		target = s.departed[i]
	}
	if target == nil || !target.isSentTo() {
		return nil
	}
	return target
}

func (p *Peer) waitForTarget() {
	p.spectator.waitsUntil = p.server.step.Tick + int64(p.server.source.Cadence.Ticks(crossingGrace))
}

// resumeSpectating is for a peer with a new sender. from is where it was watching, if it was.
func (p *Peer) resumeSpectating(whom Spectated, from []geom.Vec3) {
	if p.setSpectated(whom); p.spectator == nil {
		return
	}
	p.spectator.active, p.spectator.Targets = false, nil
	if len(from) > 0 {
		p.setSpectating(true)
		p.sender.Points = from
		p.waitForTarget()
	}
}

func (s *Server) listTargets(of *interest.Spectating, whom Spectated, found bool) {
	clear(of.Targets)
	if of.Targets = of.Targets[:0]; !found {
		return
	} else if whom.Team == "" {
		of.Targets = append(of.Targets, &s.spectatable(whom.Player).sender.Observer)
		return
	}
	for p := range s.members[whom.Team] {
		if p.isSentTo() && p.spectated() == (Spectated{}) {
			of.Targets = append(of.Targets, &p.sender.Observer)
		}
	}
	slices.SortFunc(of.Targets, func(a, b *interest.Observer) int { return cmp.Compare(a.ID, b.ID) })
}

func (p *Peer) setSpectating(active bool) {
	w := p.spectator
	switch {
	case active:
		if !w.active {
			w.ownPoints, p.sender.Points = p.sender.Points, nil
		}
		p.sender.Spectate(&w.Spectating)
	case w.active:
		p.sender.Points = w.ownPoints
		p.sender.Spectate(nil)
	}
	w.active = active
}

// copyViewpoints lets tiers, the tolerance and priorities go by the targets' distances, and a region by their place.
func (p *Peer) copyViewpoints() {
	if len(p.spectator.Targets) > 0 {
		p.sender.Points = p.sender.Points[:0]
	}
	for _, target := range p.spectator.Targets {
		p.sender.Points = append(p.sender.Points, target.Points...)
	}
}
