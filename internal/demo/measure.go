package demo

import (
	"math"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/crowd"
	"github.com/afterimage/afterimage/internal/plain20"
)

// meterTicks is a whole cycle of the 20-byte scheme's slowest tier, twice.
const meterTicks = 8

// A baseline runs the 20-byte scheme beside the game, on the same walkers and players, and sends nothing.
type baseline struct {
	world   crowd.Crowd // the walkers, then a place for each player
	server  *plain20.Server
	encoder *plain20.Encoder
}

func newBaseline(walkers *crowd.Crowd) (b *baseline, err error) {
	b = &baseline{world: crowd.Crowd{Walkers: make([]crowd.Walker, len(walkers.Walkers)+maxPlayers)}}
	if b.server, err = plain20.NewServer(&b.world, false); err != nil {
		return nil, err
	}
	b.encoder = b.server.NewEncoder()
	return b, nil
}

// A tally holds one player's payload so far, by both schemes, and the same at its last Meter.
type tally struct{ now, told payload }

type payload struct{ ticks, ours, plain int64 }

func (p payload) minus(q payload) payload {
	return payload{p.ticks - q.ticks, p.ours - q.ours, p.plain - q.plain}
}

func (p payload) meter() Meter {
	perSecond := func(bytes int64) uint32 { return uint32(bytes * crowd.DefaultRate / max(p.ticks, 1)) }
	return Meter{Ours: perSecond(p.ours), Plain: perSecond(p.plain)}
}

func (g *game) measure(tick int64) {
	g.captureBaseline(tick)
	follows := len(g.crowd.Walkers)
	for peer, s := range g.seated {
		t := &s.tally
		t.now.ticks, t.now.ours = t.now.ticks+1, peer.Stats().BytesSent
		g.baseline.encoder.Encode(follows, func(datagram []byte) { t.now.plain += int64(len(datagram)) })
		if follows++; t.now.ticks%meterTicks == 0 {
			_ = meters.Send(peer.Only(), t.now.minus(t.told).meter()) // a full queue costs a point on a chart
			t.told = t.now
		}
	}
}

func (g *game) captureBaseline(tick int64) {
	all := g.baseline.world.Walkers
	all = append(all[:0], g.crowd.Walkers...)
	for _, s := range g.seated {
		player, _ := g.players.Peek(s.avatar)
		all = append(all, crowd.Walker{X: float64(player.Pos.X), Z: float64(player.Pos.Z)})
	}
	for len(all) < len(g.baseline.world.Walkers) {
		all = append(all, crowd.Walker{X: math.MaxInt32}) // out of everyone's view
	}
	g.baseline.server.Capture(uint32(tick))
}

// Figures describe the last second of a demo. InView and Meter are means over the bots.
type Figures struct {
	Seconds, People, InView int
	Meter
	TickMillis  float64
	MissedTicks int64 // since the start
}

// census returns the sum of the bots' payload so far.
func (g *game) census() (f Figures, sum payload) {
	bots := 0
	for peer, s := range g.seated {
		if !playsItself(peer) {
			f.People++
			continue
		}
		t := s.tally.now
		bots, f.InView = bots+1, f.InView+peer.Stats().InView
		sum = payload{sum.ticks + t.ticks, sum.ours + t.ours, sum.plain + t.plain}
	}
	f.InView /= max(bots, 1)
	return f, sum
}

func playsItself(peer *afterimage.Peer) bool { return peer.Data() == isBot{} }
