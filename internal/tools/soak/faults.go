package soak

import (
	"time"

	"github.com/afterimage/afterimage/nettest"
)

const maxJoins, usualFaultTicks = 5, 100

func drawProfile(r rng) nettest.Profile {
	p := nettest.Profile{
		RoundTrip: pick(r, 0, 30*ms, 100*ms, 250*ms, 600*ms), Jitter: pick(r, 0, 10*ms, 120*ms),
		Loss: pick(r, 0, 0.02, 0.1, 0.25, 0.5), LossBurst: pick(r, 0, 4.0), Duplicates: pick(r, 0, 0.2),
	}
	if r.oneIn(8) {
		p.BytesPerSecond, p.QueueBytes = 6000, 3000
	}
	return p
}

func (p *player) setProfile(profile nettest.Profile) {
	p.game.must(Containment, p.SetProfile(profile))
	transit := profile.RoundTrip/2 + profile.Jitter
	if profile.BytesPerSecond > 0 {
		transit += time.Duration(profile.QueueBytes) * time.Second / time.Duration(profile.BytesPerSecond)
	}
	p.maxTransit = max(p.maxTransit, transit)
}

// injectFaults runs between ticks.
func (g *game) injectFaults() {
	r, players := g.rng, g.present()
	if g.joins < maxJoins && (len(g.players) == 0 || r.oneIn(100)) {
		g.join()
	}
	for _, p := range players {
		if g.tick == p.outageEnds {
			p.endOutage()
		}
		if r.oneIn(g.faultTicks / 4) {
			p.injectFault(r)
		}
	}
}

func (p *player) injectFault(r rng) {
	g := p.game
	outage := func(link *nettest.Link) {
		link.SetOutage(true)
		p.outageEnds = g.tick + 1 + r.Int64N(int64(pick(r, g.faultTicks/8, g.faultTicks*3/4)))
	}
	pick(r,
		func() { outage(p.Up) },
		func() { outage(p.Down) },
		func() { p.setProfile(drawProfile(r)) },
		func() { p.delayDown = pick(r, 300*ms, 2*time.Second) },
		func() { p.delayUp = pick(r, 300*ms, 2*time.Second) },
		func() { p.stall(pick(r, 200*ms, 1500*ms)) },
		func() { p.dropped = true; p.allowLateUntil(g.network.Now()); p.Drop() },
		func() { p.quit(r) },
	)()
}

func (p *player) endOutage() {
	p.Up.SetOutage(false)
	p.Down.SetOutage(false)
}

func (p *player) stall(d time.Duration) {
	if now := p.game.network.Now(); now.After(p.lateUntil) {
		p.Freeze(d)
		p.allowLateUntil(now.Add(d))
	}
}

func (p *player) quit(r rng) {
	switch r.IntN(6) {
	case 0:
		p.mayEnd = true
		p.Peer().Kick("sent away")
	case 1:
		p.mayEnd = true
		p.game.must(Delivery, p.Client.Close())
	}
}

// allowLateUntil says that what is sent up to a time may be read late through no fault of the library's.
func (p *player) allowLateUntil(t time.Time) {
	if t.After(p.lateUntil) {
		p.lateUntil = t
	}
}

// checkConnection allows a session to end only for a cause that the scenario gave it.
func (p *player) checkConnection() {
	if !p.joined {
		return
	}
	g, away := p.game, p.Peer().Stats().Away
	if p.away && !away {
		g.stats.Resumes++
	}
	p.away = away
	// A long outage makes a client dial again, but only a drop can end a session that cannot yet be resumed.
	hasCause := p.mayEnd || p.dropped && !p.resumable || away && g.faultTicks > usualFaultTicks
	p.resumable = p.resumable || !p.dropped && p.replica.Status.Resumable
	if hasCause {
		p.mayEnd = p.mayEnd || p.Err() != nil || p.Peer().Err() != nil
		return
	}
	g.must(Delivery, p.Err())
	g.must(Delivery, p.Peer().Err())
}
