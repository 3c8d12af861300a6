package test

import (
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage/nettest"
)

func TestLongerRouteKeepsTheBudgetAndTheTraffic(t *testing.T) {
	for name, fault := range map[string]func(*player[Dot]){
		"a step down": func(p *player[Dot]) { p.Down.SetExtraDelay(second, 0) },
		"a ramp down": func(p *player[Dot]) { p.Down.SetExtraDelay(second, second) },
		"a ramp up":   func(p *player[Dot]) { p.Up.SetExtraDelay(600*ms, 6*second) },
		"bunches":     func(p *player[Dot]) { p.Down.SetBunching(400*ms, 400*ms); p.Up.SetBunching(400*ms, 400*ms) },
		"a freeze":    func(p *player[Dot]) { p.Freeze(4 * second) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g := newGame[Dot](t, setup{profile: nettest.Average})
			stir(g, 100, 50)
			p := g.join()
			g.run(2 * second)
			calm, budget := g.bytesIn(p, second), p.Peer().Stats().Budget
			fault(p)
			for range 8 {
				between(t, "bytes in a second", g.bytesIn(p, second), calm*6/10, math.MaxInt64)
				between(t, "budget", p.Peer().Stats().Budget, budget, 2*budget)
			}
		})
	}
}

func TestSlowServerKeepsEveryBudget(t *testing.T) {
	t.Parallel()
	g := newGame[Dot](t, setup{profile: nettest.Average})
	stir(g, 100, 50)
	p := g.join()
	g.run(2 * second)
	budget := p.Peer().Stats().Budget
	for _, tickTime := range []time.Duration{150 * ms, 0, 700 * ms, 40 * ms} {
		g.network.SetTickTime(tickTime)
		for n := range 40 {
			if n == 20 {
				g.network.Stall(10 * tickTime)
			}
			g.tick()
			between(t, "budget", p.Peer().Stats().Budget, budget, 2*budget)
		}
	}
}

func TestUploadKeepsItsPaceOnALongerRoute(t *testing.T) {
	t.Parallel()
	g := newPost(t, setup{profile: nettest.Average}, reliable)
	r, note := g.reader(), Note{Data: g.noise(400)}
	r.OnFrame = func() { check(t, g.notes[0].Tell(r.Client, note)) }
	upload := func() int64 {
		before := r.Up.BytesSent()
		g.run(second)
		return r.Up.BytesSent() - before
	}
	g.run(2 * second)
	calm := upload()
	r.Up.SetExtraDelay(800*ms, 3*second)
	for range 6 {
		between(t, "bytes in a second", upload(), calm*6/10, calm*2)
	}
}
