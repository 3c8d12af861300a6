package test

import (
	"math"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/nettest"
)

// watchClock fails if the render time ever runs backwards. The function that it returns measures the true delay.
func watchClock(g *game[Dot], p *player[Dot], start time.Time) func() time.Duration {
	last, delay := p.Client.RenderTime(), time.Duration(0)
	p.OnFrame = func() {
		between(g.t, "render time", p.Client.RenderTime(), last, math.MaxFloat32)
		last = p.Client.RenderTime()
		delay = g.network.Now().Sub(start) - time.Duration(last/float64(g.TickRate())*float64(second))
	}
	return func() time.Duration { return delay }
}

func clockGame(
	t *testing.T, profile nettest.Profile, c afterimage.ClientConfig,
) (*game[Dot], *player[Dot], func() time.Duration) {
	g := newGame[Dot](t, setup{profile: profile})
	march(g)
	g.Spawn(Dot{})
	p := g.connect(c)
	return g, p, watchClock(g, p, g.network.Now())
}

func TestDelayAdaptsToTheNetwork(t *testing.T) {
	for _, c := range []struct {
		profile   nettest.Profile
		low, high time.Duration
	}{
		{nettest.Perfect, 50 * ms, 60 * ms},
		{nettest.Clean, 100 * ms, 110 * ms},
		{nettest.Bad, 220 * ms, 330 * ms},
		{nettest.Awful, 450 * ms, 600 * ms},
	} {
		g, p, delay := clockGame(t, c.profile, afterimage.ClientConfig{})
		g.run(15 * second)
		slack := 2*ms + c.profile.Jitter
		between(t, "delay", delay(), c.low, c.high)
		between(t, "reported delay", p.Client.Stats().Delay, delay()-slack, delay()+slack)
		between(t, "round trip", p.Client.Stats().RoundTrip, c.profile.RoundTrip-slack, c.profile.RoundTrip+slack)
	}
}

func TestDelayCanBeFixedOrNone(t *testing.T) {
	for _, config := range []afterimage.ClientConfig{{Delay: 400 * ms}, {Present: true}} {
		g, p, delay := clockGame(t, nettest.Clean, config)
		g.run(5 * second)
		between(t, "delay", delay(), config.Delay-5*ms, config.Delay+5*ms)
		dot, _ := p.Single()
		between(t, "error", float64(dot.Pos.Z)-p.Client.RenderTime()/20, -0.02, 0.02)
	}
}

func TestFrozenClientResumesAtThePresent(t *testing.T) {
	for _, freeze := range []time.Duration{5 * second, 60 * second} {
		g, p, delay := clockGame(t, nettest.Average, afterimage.ClientConfig{})
		g.run(3 * second)
		p.Freeze(freeze)
		g.run(freeze + 40*ms + 200*ms) // after a long one, the server waits for an Ack
		between(t, "delay", delay(), 100*ms, 250*ms)
		g.run(second)
		dot, _ := p.Single()
		between(t, "error", float64(dot.Pos.Z)-p.Client.RenderTime()/20, -0.02, 0.02)
		g.settle()
	}
}

func TestDriftingClockKeepsItsDelay(t *testing.T) {
	for _, drift := range []float64{0.005, -0.005} {
		g, p, delay := clockGame(t, nettest.Clean, afterimage.ClientConfig{})
		p.SetClockDrift(drift)
		g.run(90 * second)
		between(t, "delay", delay(), 95*ms, 140*ms)
		g.settle()
		g.run(90 * second)
		between(t, "delay when idle", delay(), 95*ms, 140*ms)
	}
}

func TestRisingLatencyKeepsTheClockAndTheBudget(t *testing.T) {
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 1000}})
	stir(g, 40, 50)
	p := g.connect(afterimage.ClientConfig{})
	delay := watchClock(g, p, g.network.Now())
	g.run(5 * second)
	check(t, p.SetProfile(nettest.Profile{RoundTrip: 300 * ms}))
	between(t, "bytes as latency rises", g.bytesIn(p, 5*second), 2500, 5*1000+1150)
	between(t, "bytes afterwards", g.bytesIn(p, 5*second), 4500, 5*1000+1150)
	between(t, "delay", delay(), 200*ms, 220*ms)
	check(t, p.SetProfile(nettest.Perfect))
	g.run(10 * second)
	between(t, "delay after the fall", delay(), 50*ms, 150*ms)
}

func TestUpdateWithATimeBeforeThePacketsArrivedDoesNotPanic(t *testing.T) {
	y := newYard(t, setup{})
	client, err := connect.Local(y.Server, y.schema, nil, afterimage.ClientConfig{}) // which stamps the real time
	check(t, err)
	afterimage.Predict(y.kind.View(client), y.pads.Outbox(client), y.walk)
	for now := time.Unix(1000, 0); now.Unix() < 1002; now = now.Add(50 * ms) {
		y.Tick(now, func(*afterimage.Step) {
			for peer := range y.Joined() {
				y.SpawnFor(peer, Pawn{})
			}
		})
		check(t, client.Update(now))
	}
	equal(t, "pawns", y.kind.View(client).Len(), 1)
}
