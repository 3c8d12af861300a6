package soak

import (
	"fmt"
	"slices"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

const (
	// settleLimit is long enough for the largest backlog to drain at the lowest rate that congestion control falls to.
	settleLimit = 2 * time.Minute
	// quietPeriod is how long a player must get no entity update for that traffic to count as stopped.
	quietPeriod = time.Second
)

// converge ends the faults and the changes, and waits for every player to equal the model.
func (g *game) converge() {
	g.adversary.disconnect()
	g.adversary = nil
	g.endTimingFaults()
	for _, p := range g.players {
		p.endOutage()
		p.setProfile(nettest.Profile{RoundTrip: 40 * ms})
		p.lastUpdate = g.network.Now()
		if p.mayEnd && p.joined {
			p.Peer().Kick("the run is ending") // its own disconnect may have been lost, and its grace is long
		}
	}
	for deadline := g.network.Now().Add(settleLimit); ; {
		for range g.server.TickRate() / 4 {
			g.advance()
		}
		broken, detail := g.outstanding()
		if detail == "" {
			break
		}
		if g.network.Now().After(deadline) {
			g.fail(broken, "%s, after %v without faults", detail, settleLimit)
		}
	}
	// nettest compares quantized values, so it is exact where the model allows for rounding. The model does not follow
	// the ticks that it runs.
	g.network.Step = nil
	for _, p := range g.players {
		p.OnFrame, p.replica.Listener = nil, p.listener
	}
	g.must(Convergence, g.network.Settle())
}

// outstanding names something that has yet to happen, or returns no detail.
func (g *game) outstanding() (Guarantee, string) {
	for _, p := range g.players {
		switch {
		case !p.present() || p.away:
			return Delivery, "a session has neither resumed nor ended at both ends"
		case g.network.Now().Sub(p.lastUpdate) < quietPeriod:
			return Convergence, "entities are still being sent"
		case !p.Client.Loaded():
			return Convergence, "a player has not loaded"
		case p.own.sparks.View(p.Client).Len() > 0:
			return Convergence, "a predicted spawn is still on screen"
		case p.pressesRun != p.presses:
			return Delivery, "a press has not run"
		case p.answered < p.asked:
			return Delivery, "a request has no answer"
		}
		for _, log := range slices.Concat(p.down[:unreliable], p.up[:unreliable]) {
			if log.arrived < len(log.entries) {
				return Delivery, fmt.Sprintf("%d of %d reliable messages have arrived", log.arrived, len(log.entries))
			}
		}
		for serial, ent := range g.entities {
			if detail := p.discrepancy(ent, p.relationAt(g.tick, int32(serial))); detail != "" {
				return Convergence, fmt.Sprintf("entity %d %s", serial, detail)
			}
		}
	}
	return "", ""
}

func (p *player) discrepancy(ent *entity, v relation) string {
	got, shown := p.views[ent.kind.number].Get(p.clientIDs[ent])
	switch {
	case shown && v.visibility == hidden:
		return "is still on screen"
	case !shown && v.visibility == visible:
		return "is not on screen"
	case !shown:
		return ""
	}
	want := ent.latest()
	if name, _ := difference(p.own.fields[ent.kind.number], got, want, v); name != "" {
		return fmt.Sprintf("has %s %s on screen, and %s on the server", name, fieldText(got, name), fieldText(want, name))
	}
	clientID := func(id afterimage.Entity) afterimage.Entity { return p.clientIDs[p.game.byID[id]] }
	if got.Parent != clientID(want.Parent) || p.own.field(ent.kind, "Friend").reaches(v) && got.Friend != clientID(want.Friend) {
		return "has a wrong reference"
	}
	return ""
}
