package soak

import "time"

// injectTimingFault runs between ticks. It stalls or slows the server, or changes when one player's packets arrive.
func (g *game) injectTimingFault() {
	r, players := g.timing, g.present()
	if !r.oneIn(g.faultTicks) || len(players) == 0 {
		return
	}
	p, interval := pick(r, players...), time.Second/time.Duration(g.server.TickRate())
	link, d := pick(r, p.Up, p.Down), pick(r, 100*ms, 400*ms)
	pick(r,
		func() { g.network.Stall(pick(r, 200*ms, time.Second, 4*time.Second)); d = 0 },
		func() { d = pick(r, 0, interval*3/2, 3*interval); g.network.SetTickTime(d) },
		func() { link.SetExtraDelay(d, pick(r, 0, 2*time.Second)) },
		func() { link.SetBunching(d, pick(r, 400*ms, 2*time.Second)) },
		func() { p.SetFrameRate(int(time.Second / d)); d = 500 * ms },
	)()
	g.extraTransit += d
}

func (g *game) endTimingFaults() {
	g.network.SetTickTime(0)
	for _, p := range g.players {
		p.SetFrameRate(0)
		p.Up.SetBunching(0, 0)
		p.Down.SetBunching(0, 0)
	}
}
