package server

import (
	"cmp"
	"slices"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/interest"
)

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
	if p.spectator != nil {
		p.spectator.Spectated = whom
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
		p.setSpectating(found && whom.Player != p.sender.ID && p.err == nil)
		if p.spectates() {
			p.spectator.Spectating.Team, active = whom.Team, append(active, p)
			s.listTargets(&p.spectator.Spectating, whom)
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
		target := s.peersByID[whom.Player]
		if target == nil || !target.isSentTo() {
			return whom, whom.Team != ""
		} else if target.spectated() == (Spectated{}) {
			return whom, true
		}
		whom = target.spectated()
	}
	return whom, false
}

func (s *Server) listTargets(of *interest.Spectating, whom Spectated) {
	clear(of.Targets)
	of.Targets = of.Targets[:0]
	if whom.Team == "" {
		of.Targets = append(of.Targets, &s.peersByID[whom.Player].sender.Observer)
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

// copyViewpoints lets tiers, the tolerance and priorities go by the targets' distances.
func (p *Peer) copyViewpoints() {
	p.sender.Points = p.sender.Points[:0]
	for _, target := range p.spectator.Targets {
		p.sender.Points = append(p.sender.Points, target.Points...)
	}
}
