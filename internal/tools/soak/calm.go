package soak

import (
	"cmp"
	"fmt"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

const (
	// calmLimit is long enough for the largest backlog to drain at the lowest rate that congestion control falls to.
	calmLimit = 2 * time.Minute
	// silence is how long no entity may be heard of, for their traffic to count as stopped.
	silence = time.Second
)

// calm ends the faults and the changes, and waits for every player to equal the model.
func (g *game) calm() {
	g.intruders.dismiss()
	g.intruders = nil
	for _, p := range g.players {
		p.endOutage()
		p.setProfile(nettest.Profile{RoundTrip: 40 * ms})
		p.lastNews = g.network.Now()
		if p.dismissed && p.joined {
			p.Peer().Kick("its goodbye may be lost, and its grace is long")
		}
	}
	for deadline := g.network.Now().Add(calmLimit); ; {
		for range g.server.TickRate() / 4 {
			g.advance()
		}
		broken, detail := g.outstanding()
		if detail == "" {
			break
		}
		if g.network.Now().After(deadline) {
			g.fail(broken, "%s, after %v of calm", detail, calmLimit)
		}
	}
	// This compares quantized values, so it is exact where the model allows for rounding.
	g.must(Convergence, g.settleUnwatched())
}

// settleUnwatched runs nettest's own check, during which the model does not follow the ticks.
func (g *game) settleUnwatched() error {
	g.network.Step = nil
	for _, p := range g.players {
		p.OnFrame, p.replica.Listener = nil, p.listener
	}
	return g.network.Settle()
}

// outstanding names something that has yet to happen, or returns no detail.
func (g *game) outstanding() (Guarantee, string) {
	for _, p := range g.players {
		switch {
		case !p.present() || p.away:
			return Delivery, "a session has neither resumed nor ended at both ends"
		case g.network.Now().Sub(p.lastNews) < silence:
			return Convergence, "entities are still being sent"
		case !p.Client.Loaded():
			return Convergence, "a player has not loaded"
		case g.sparks.View(p.Client).Len() > 0:
			return Convergence, "a predicted spawn is still on screen"
		}
		if detail := cmp.Or(p.missingPost(), p.missingPress()); detail != "" {
			return Delivery, detail
		}
		for serial, t := range g.things {
			if detail := p.discrepancy(t, p.viewAt(g.tick, int32(serial))); detail != "" {
				return Convergence, fmt.Sprintf("thing %d %s", serial, detail)
			}
		}
	}
	return "", ""
}

func (p *player) discrepancy(t *thing, v view) string {
	got, shown := t.kind.View(p.Client).Get(p.names[t])
	switch {
	case shown && v.verdict == hidden:
		return "is still on screen"
	case !shown && v.verdict == visible:
		return "is not on screen"
	case !shown:
		return ""
	}
	want := t.now()
	if name, _ := t.kind.difference(got, want, v); name != "" {
		return fmt.Sprintf("has %s %.60v on screen, and %.60v on the server", name, text(got, name), text(want, name))
	}
	nameOf := func(id afterimage.Entity) afterimage.Entity { return p.names[p.game.byID[id]] }
	if got.Parent != nameOf(want.Parent) || t.kind.field("Friend").reaches(v) && got.Friend != nameOf(want.Friend) {
		return "has a wrong reference"
	}
	return ""
}
