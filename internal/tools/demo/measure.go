package demo

import (
	"cmp"
	"fmt"
	"math"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/tools/plain20"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// meterTicks is a whole cycle of the 20-byte scheme's slowest tier, twice.
const meterTicks = 8

// A baseline runs the 20-byte scheme beside the game, on the same walkers and players, and sends nothing.
type baseline struct {
	world   crowd.Crowd // of a fixed size, so most of a region's entries are spare
	server  *plain20.Server
	encoder *plain20.Encoder
	players map[afterimage.Entity]int // their indexes in world
}

func newBaseline(walkers int) (b *baseline, err error) {
	b = &baseline{players: map[afterimage.Entity]int{}}
	b.world.Walkers = make([]crowd.Walker, walkers+maxPlayers)
	if b.server, err = plain20.NewServer(&b.world, false); err != nil {
		return nil, err
	}
	b.encoder = b.server.NewEncoder()
	return b, nil
}

// capture takes mirrors too, since players see them. Only positions decide how many bytes the scheme sends.
func (b *baseline) capture(step *afterimage.Step) {
	spare := b.world.Walkers
	place := func(at geom.Vec3) {
		if len(spare) > 0 {
			spare[0].X, spare[0].Z, spare = float64(at.X), float64(at.Z), spare[1:]
		}
	}
	clear(b.players)
	for e, player := range Players.In(step).All() {
		b.players[e] = min(len(b.players), len(b.world.Walkers)-1)
		place(player.Pos)
	}
	for _, walker := range Walkers.In(step).All() {
		place(walker.Pos)
	}
	for len(spare) > 0 {
		place(geom.Vec3{X: math.MaxInt32}) // out of everyone's view
	}
	b.server.Capture(uint32(step.Tick))
}

func (b *baseline) bytesFor(player afterimage.Entity) (bytes int64) {
	b.encoder.Encode(b.players[player], func(datagram []byte) { bytes += int64(len(datagram)) })
	return bytes
}

// A tally holds one player's payload since its last Meter.
type tally struct {
	payload
	counted int64 // of its peer's BytesSent
	// limit is the lowest rate that has held updates back, or 0. It can be far below Peer.Stats's budget, as the server
	// sends less for a moment to test the link.
	limit int
}

// A payload is the bytes of some ticks, by both schemes.
type payload struct{ Ticks, Ours, Plain int64 }

func (p *payload) add(q payload) { *p = payload{p.Ticks + q.Ticks, p.Ours + q.Ours, p.Plain + q.Plain} }

func (p *payload) meter() Meter {
	perSecond := func(bytes int64) uint32 { return uint32(bytes * crowd.DefaultRate / max(p.Ticks, 1)) }
	return Meter{Ours: perSecond(p.Ours), Plain: perSecond(p.Plain)}
}

func (g *game) measure(step *afterimage.Step) {
	g.baseline.capture(step)
	for peer, player := range g.withAvatars {
		t, sent := &player.tally, peer.Stats().BytesSent
		if sent < t.counted { // it has a new peer, in another region
			t.counted = 0
		}
		avatar, _ := g.avatar(peer)
		tick := payload{1, sent - t.counted, g.baseline.bytesFor(avatar)}
		t.counted = sent
		if player.Bot {
			g.botsSent.add(tick)
		}
		t.add(tick)
		sender := unwrap.Peer(peer).Sender()
		if pace := sender.Budget.Pace(); sender.LongestWait() > 0 && (t.limit == 0 || pace < t.limit) {
			t.limit = pace
		}
		if t.Ticks == meterTicks {
			meter, rate := t.meter(), cmp.Or(t.limit, sender.Budget.Rate())
			meter.Rate, meter.Limited, meter.ByBudget = uint32(rate), t.limit > 0, rate == sender.Budget.Limit
			_ = meters.Send(peer.Only(), meter) // a full queue costs a point on a chart
			t.payload, t.limit = payload{}, 0
		}
	}
}

// regionStats are one game's part in a row of figures. InView and Sent are sums over its bots.
type regionStats struct {
	Walkers, People, Bots, InView int
	Sent                          payload
}

func (g *game) takeStats() regionStats {
	c := regionStats{Walkers: g.walkers.Len(), Sent: g.botsSent}
	g.botsSent = payload{}
	for peer, player := range g.withAvatars {
		if player.Bot {
			c.Bots, c.InView = c.Bots+1, c.InView+peer.Stats().InView
		} else {
			c.People++
		}
	}
	return c
}

const statsHeading = "  time  people  in view  kB/s per bot  20-byte scheme"

// statsRow describes the last second. What is in view and the bytes are means over the bots.
func statsRow(seconds int, regions ...regionStats) string {
	var sum regionStats
	for _, r := range regions {
		sum.People, sum.InView, sum.Bots = sum.People+r.People, sum.InView+r.InView, sum.Bots+r.Bots
		sum.Sent.add(r.Sent)
	}
	rates := sum.Sent.meter()
	return fmt.Sprintf("%4d s %7d %8d %13.2f %15.2f",
		seconds, sum.People, sum.InView/max(sum.Bots, 1), float64(rates.Ours)/1000, float64(rates.Plain)/1000)
}
