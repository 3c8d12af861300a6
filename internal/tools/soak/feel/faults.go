package feel

import (
	"fmt"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// Each of these plays one fault, and its recovery.

func (g *game) stall() {
	d := pick(g, g.between(50*ms, time.Second), g.between(time.Second, 8*time.Second))
	g.network.Stall(d)
	g.run(d)
	recovery := time.Second
	if g.bunchedOfLate() {
		recovery = 2 * time.Second // a shift takes longer to tell from much jitter
	}
	if d < 400*ms { // the ticks are made up, so they come as a bunch
		for _, p := range g.players {
			p.noteHold(g.network.Now(), d)
		}
	}
	g.expectCalm(fmt.Sprint("a stall of ", d), recovery)
}

// usualTrip is the longest round trip on which hands change seamlessly.
const usualTrip = 250 * ms

func (g *game) longestTrip() time.Duration {
	return max(g.players[0].up+g.players[0].down, g.players[1].up+g.players[1].down)
}

func (g *game) overrun() {
	g.tickTime = g.between(g.interval*11/10, 3*g.interval)
	what := fmt.Sprintf("ticks of %v", g.tickTime)
	g.network.SetTickTime(g.tickTime)
	g.expectCalm("the start of "+what, 2*time.Second)
	g.tickTime = 0
	g.network.SetTickTime(0)
	g.expectCalm("the end of "+what, 2*time.Second)
}

func (g *game) changeRoute() {
	p, over := pick(g, g.players...), pick(g, 0, g.between(0, 4*time.Second))
	wasUp, wasDown, budget := p.up, p.down, p.Peer().Stats().Budget
	pick(g,
		func() { p.up = g.between(0, 400*ms) },
		func() { p.down = g.between(0, 400*ms) },
		func() { p.up = g.between(0, 300*ms); p.down = p.up },
	)()
	p.Up.SetExtraDelay(p.up, over)
	p.Down.SetExtraDelay(p.down, over)
	what := fmt.Sprintf("a change from %v up and %v down to %v and %v, over %v", wasUp, wasDown, p.up, p.down, over)
	expectRate := func() {
		if now := p.Peer().Stats().Budget; now < budget/2 {
			g.fail("%s cut the rate from %d to %d", what, budget, now)
		}
	}
	g.run(over)
	expectRate()
	recovery := 2 * time.Second
	if p.up+p.down > max(wasUp+wasDown, 500*ms) {
		recovery += time.Second // a trial of the rate lasts until its verdict has come back
	}
	g.expectCalm(what, recovery)
	expectRate() // a verdict can come after the change has ended
}

func (g *game) bunch() {
	p, hold, every := pick(g, g.players...), g.between(60*ms, 300*ms), g.between(400*ms, 2*time.Second)
	p.Up.SetBunching(hold, every)
	p.Down.SetBunching(hold, every)
	what := fmt.Sprintf("holds of %v every %v", hold, every)
	g.run(2*every + 2*time.Second)
	slack := g.tolerance + g.travel() // by its phase, a later bunch may hold a packet a frame longer than any before
	limits := nettest.Smoothness{Overshoot: slack, Backward: slack}
	g.watch(what, limits, []entity{g.dasher}, func() { g.run(every + time.Second) })
	p.Up.SetBunching(0, 0)
	p.Down.SetBunching(0, 0)
	p.noteHold(g.network.Now(), hold)
	g.expectCalm(what, pick(g, 2*time.Second, 2*time.Second, 2*time.Second, bunchMemory))
}

// bunchMemory is for how long bunches may add to the delay.
const bunchMemory = 20 * time.Second

func (p *player) noteHold(now time.Time, hold time.Duration) {
	p.hold, p.heldAt = max(p.bunching(now)/2, hold), now
}

func (g *game) bunchedOfLate() bool {
	return g.players[0].bunching(g.network.Now())+g.players[1].bunching(g.network.Now()) > 0
}

// bunching returns the delay that a player may still have from bunches. Inputs allow for those both ways.
func (p *player) bunching(now time.Time) time.Duration {
	if now.Sub(p.heldAt) > bunchMemory {
		return 0
	}
	return 2 * p.hold
}

func (g *game) slowFrames() {
	p, rate := pick(g, g.players...), pick(g, 8, 10, 15)
	p.setFrameRate(rate)
	g.expectCalm(fmt.Sprint("slowing to ", rate, " frames a second"), 2*time.Second)
	p.setFrameRate(60)
	g.expectCalm(fmt.Sprint("the end of ", rate, " frames a second"), time.Second)
}

// travel is how far the dasher goes in a tick.
func (g *game) travel() float32 { return dashSpeed * float32(g.interval.Seconds()) }

// losePacket loses one at about the time that the dasher starts, bounces or stops.
func (g *game) losePacket() {
	rate := int64(g.server.TickRate())
	lost := (g.tick/rate+2)*rate + g.random.Int64N(3)*(rate/4) + g.random.Int64N(4)
	for _, p := range g.players {
		p.Down.Intercept(func([]byte) (time.Duration, bool) { return 0, g.tick == lost })
		p.dasherError = 0
	}
	g.exactFrom = float64(lost + rate/4 + 1)
	travel := g.travel() + g.tolerance
	limits := nettest.Smoothness{Overshoot: travel, Backward: travel, Leap: travel}
	g.watch("one lost packet", limits, []entity{g.dasher}, func() { g.run(time.Duration(lost-g.tick+rate) * g.interval) })
	for _, p := range g.players {
		// Under a tolerance, corrections fade over the gap between updates.
		if g.tolerance == 0 && p.dasherError > rounding+g.travel()/4 {
			g.fail("250 ms after one lost packet, a body was %.3f from its place", p.dasherError)
		}
	}
}

// silence cuts one player's link both ways.
func (g *game) silence() {
	p, d := pick(g, g.players...), g.between(1500*ms, 3*time.Second)
	p.Up.SetOutage(true)
	p.Down.SetOutage(true)
	g.run(time.Second + 200*ms)
	shown := p.Client.RenderTime()
	if ran := time.Duration((shown-float64(g.tick))*float64(g.interval)) + time.Second + 200*ms; ran > 400*ms+g.interval {
		g.fail("the picture ran on for %v after the link went silent", ran)
	}
	g.run(d - time.Second - 200*ms)
	if p.steering {
		g.fail("a player still steers after %v of silence", d)
	}
	p.Up.SetOutage(false)
	p.Down.SetOutage(false)
	g.expectCalm(fmt.Sprint("a silence of ", d), 2*time.Second)
}

// changeHands passes the ball around, with and without a parent.
func (g *game) changeHands() {
	if g.longestTrip() > usualTrip || g.bunchedOfLate() {
		return // a new holder would leave the ball lying for longer than anyone should wait
	}
	for range 3 {
		i, what := g.random.IntN(len(g.players)), ""
		peer := g.players[i].Peer()
		change := pick(g,
			func() string { g.server.Reclaim(g.ball); g.server.SetOwner(g.ball, nil); return "freed" },
			func() string { g.server.Reclaim(g.ball); g.server.SetOwner(g.ball, peer); return "predicted" },
			func() string { g.must(g.delegate(peer)); return "delegated" },
			func() string { g.must(g.server.Attach(g.ball, g.cart)); return "attached" },
			func() string { g.server.Detach(g.ball); return "detached" },
		)
		first := len(g.watches)
		g.watch("", nettest.Smoothness{Overshoot: g.tolerance, Backward: g.tolerance}, []entity{g.ball}, func() {
			g.run(500 * ms)
			what = fmt.Sprintf("a ball that is %s, for player %d", change(), i)
			g.run(2 * time.Second)
			g.expectEvenRoll(what)
		})
		for n := range g.watches[first:] {
			g.watches[first+n].what = fmt.Sprintf("%s, on screen %d", what, n)
		}
	}
	g.server.Reclaim(g.ball)
	g.run(2 * time.Second)
}

// expectEvenRoll checks the ball on the server, whoever moves it, since that is what others are shown.
func (g *game) expectEvenRoll(what string) {
	usual := ballSpeed * float32(g.interval.Seconds())
	for range 5 {
		before, _ := g.table.Peek(g.ball)
		g.must(g.network.Tick())
		after, _ := g.table.Peek(g.ball)
		if speed := (after.Pos.X - before.Pos.X) / usual; speed < 0.75 || speed > 1.25 {
			g.fail("%s rolled at %.2f of its speed", what, speed)
		}
	}
}

func (g *game) delegate(peer *afterimage.Peer) error {
	if g.server.Owner(g.ball) != peer {
		g.server.SetOwner(g.ball, nil) // or its owner would predict what the server does not step
	}
	return g.table.Delegate(g.ball, peer, nil)
}
