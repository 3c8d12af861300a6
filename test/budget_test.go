package test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func TestBudgetHoldsInEveryWindow(t *testing.T) {
	for _, budget := range []int{100, 2000, 30000} {
		g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: budget}, profile: nettest.Bad})
		stir(g, 80, 50)
		g.crates.Spawn(Crate{Data: g.noise(16000)})
		p, totals := g.connect(afterimage.ClientConfig{}), []int64{0}
		for range 160 {
			g.tick()
			totals = append(totals, p.Down.BytesSent())
		}
		for to := range totals {
			for from := range to {
				between(t, "bytes", totals[to]-totals[from], 0, int64(budget*(to-from)/20+1150))
			}
		}
		between(t, "bytes in the first half second", totals[10], int64(budget*4/10), math.MaxInt64)
	}
}

func TestJoinAmongThousandsIsPacedNearestFirst(t *testing.T) {
	t.Parallel()
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 30000, ViewRadius: 200}, profile: nettest.Clean})
	for range 5000 {
		g.Spawn(Dot{Pos: g.somewhere(100)})
	}
	p, reached := g.join(), float32(0)
	p.OnFrame = func() {
		before := reached
		for _, d := range p.Spawned() {
			between(t, "distance of a newcomer", d.Pos.Length(), before-0.01, 200)
			reached = max(reached, d.Pos.Length())
		}
	}
	between(t, "bytes", g.bytesIn(p, 500*ms), 13000, 15000+1150)
	between(t, "entities so far", p.Len(), 1000, 4999)
	g.until(10*second, "loading", p.Client.Loaded)
	equal(t, "entities", p.Len(), 5000)
}

// A bottleneck queues datagrams, and counts those that leave it from a given time on.
type bottleneck struct {
	now        func() time.Time
	rate       int // bytes a second, or 0 for no limit
	queueBytes int
	busyUntil  time.Time
	countFrom  time.Time

	passed, stale, dropped int
}

func (s *bottleneck) intercept(payload []byte) (delay time.Duration, drop bool) {
	if s.rate == 0 {
		return 0, false
	}
	toDrain := func(bytes int) time.Duration { return time.Duration(bytes) * second / time.Duration(s.rate) }
	delay = max(s.busyUntil.Sub(s.now()), 0) + toDrain(len(payload))
	if delay > toDrain(s.queueBytes) {
		if s.now().After(s.countFrom) {
			s.dropped++
		}
		return 0, true
	}
	if s.busyUntil = s.now().Add(delay); s.busyUntil.Add(60 * ms).Before(s.countFrom) {
		return delay, false
	}
	if s.passed++; delay+60*ms >= 500*ms { // with the longest way on the average network
		s.stale++
	}
	return delay, false
}

func TestSenderBacksOffFromACongestedLinkAndRecovers(t *testing.T) {
	skipIfRacing(t)
	for queue, crowds := range map[int][]int{64 << 10: {150}, 4000: {60}, 1200: {150, 900}} {
		for _, dots := range crowds {
			t.Run(fmt.Sprintf("%d dots, queue of %d", dots, queue), func(t *testing.T) {
				t.Parallel()
				g := newGame[Dot](t, setup{profile: nettest.Average, seed: uint64(queue)})
				stir(g, dots, 50)
				p := g.join()
				g.run(second)
				needed := g.bytesIn(p, second)
				link := bottleneck{now: g.network.Now, rate: int(needed / 4), queueBytes: queue}
				link.countFrom = g.network.Now().Add(3 * second)
				p.Down.Intercept(link.intercept)
				g.run(3 * second)
				between(t, "bytes a second when congested", g.bytesIn(p, 7*second)/7, needed/8, needed*3/8)
				between(t, "stale datagrams", link.stale, 0, link.passed/100)
				between(t, "dropped datagrams", link.dropped, 0, link.passed/3)
				link.rate = 0
				g.run(4 * second)
				between(t, "bytes a second after recovery", g.bytesIn(p, second), needed*9/10, needed*2)
			})
		}
	}
}

func TestRandomLossDoesNotCollapseTheBudget(t *testing.T) {
	for _, profile := range []nettest.Profile{nettest.Bad, nettest.Awful, {RoundTrip: 100 * ms, Loss: 0.4}} {
		t.Run(fmt.Sprint(profile.Loss), func(t *testing.T) {
			t.Parallel()
			g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 1500}, profile: profile, seed: 13})
			stir(g, 60, 50)
			p := g.join()
			for range 4 {
				between(t, "bytes in 5 s", g.bytesIn(p, 5*second), 6500, 7500+1150)
			}
		})
	}
}
