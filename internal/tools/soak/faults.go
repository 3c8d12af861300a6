package soak

import (
	"time"

	"github.com/afterimage/afterimage/nettest"
)

const mostJoins = 5

func drawProfile(d dice) nettest.Profile {
	p := nettest.Profile{
		RoundTrip: pick(d, 0, 30*ms, 100*ms, 250*ms, 600*ms), Jitter: pick(d, 0, 10*ms, 120*ms),
		Loss: pick(d, 0, 0.02, 0.1, 0.25, 0.5), LossBurst: pick(d, 0, 4.0), Duplicates: pick(d, 0, 0.2),
	}
	if d.oneIn(8) {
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
	p.transit = max(p.transit, transit)
}

// disturb runs between the ticks of the storm.
func (g *game) disturb() {
	d, players := g.dice, g.present()
	if g.joins < mostJoins && (len(g.players) == 0 || d.oneIn(100)) {
		g.join()
	}
	for _, p := range players {
		if g.tick == p.outageEnds {
			p.endOutage()
		}
		if d.oneIn(g.stormTicks / 4) {
			p.suffer(d)
		}
	}
}

func (p *player) suffer(d dice) {
	g := p.game
	outage := func(link *nettest.Link) {
		link.SetOutage(true)
		p.outageEnds = g.tick + 1 + d.Int64N(int64(pick(d, g.stormTicks/8, g.stormTicks*3/4)))
	}
	pick(d,
		func() { outage(p.Up) },
		func() { outage(p.Down) },
		func() { p.setProfile(drawProfile(d)) },
		func() { p.delayDown = pick(d, 300*ms, 2*time.Second) },
		func() { p.delayUp = pick(d, 300*ms, 2*time.Second) },
		func() { p.stall(pick(d, 200*ms, 1500*ms)) },
		func() { p.dropped = true; p.excuseUntil(g.network.Now()); p.Drop() },
		func() { p.quit(d) },
	)()
}

func (p *player) endOutage() {
	p.Up.SetOutage(false)
	p.Down.SetOutage(false)
}

func (p *player) stall(d time.Duration) {
	if now := p.game.network.Now(); now.After(p.excused) {
		p.Freeze(d)
		p.excuseUntil(now.Add(d))
	}
}

func (p *player) quit(d dice) {
	switch d.IntN(6) {
	case 0:
		p.dismissed = true
		p.Peer().Kick("sent away")
	case 1:
		p.dismissed = true
		p.game.must(Delivery, p.Client.Close())
	}
}

// excuseUntil says that what is sent up to a time may be read late through no fault of the library's.
func (p *player) excuseUntil(t time.Time) {
	if t.After(p.excused) {
		p.excused = t
	}
}

// checkConnection allows a session to end only for a cause that the scenario gave it.
func (p *player) checkConnection() {
	if !p.joined {
		return
	}
	g, away := p.game, p.Peer().Stats().Away
	if p.away && !away {
		g.tally.Resumes++
	}
	p.away = away
	// A long outage makes a client dial again, but only a drop can end a session that cannot yet be resumed.
	doomed := p.dismissed || p.dropped && !p.resumable || away && g.stormTicks > 100
	if p.resumable = p.resumable || !p.dropped && p.replica.Status.Resumable; doomed {
		p.dismissed = p.dismissed || p.Err() != nil || p.Peer().Err() != nil
		return
	}
	g.must(Delivery, p.Err())
	g.must(Delivery, p.Peer().Err())
}
