package region_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

var chaosSeeds = flag.Uint64("chaos", 4, "how many worlds to put through random failures")

// A talker numbers the notes that it sends, and checks those that it gets.
type talker struct {
	*player
	sent, heard int32
	// excused is set from an interruption until the next note.
	excused bool
}

func (p *talker) talk(t *testing.T) {
	p.excused = p.excused || p.Interrupted()
	for n := range notes.Heard(p.Client) {
		if n.Number != p.heard+1 && !p.excused {
			t.Errorf("%s heard note %d after %d, with no interruption", p.account.name, n.Number, p.heard)
		}
		p.heard, p.excused = n.Number, false
	}
	if p.sim.frames%6 == 0 {
		p.sent++
		check(t, notes.Tell(p.Client, note{Number: p.sent}))
	}
}

// misfortune befalls a region, or ends for it.
func (n *node) misfortune() {
	switch dice := n.random.IntN(8); {
	case n.Region == nil:
		n.start()
	case n.idle || n.slow:
		if n.idle, n.slow = false, false; dice == 0 {
			n.crash()
		}
	case dice == 0:
		n.crash()
	case dice == 1:
		n.idle = true
	case dice == 2:
		n.slow = true
	case dice == 3 && len(n.conns) > 0:
		n.conns[len(n.conns)-1-n.random.IntN(min(len(n.conns), 4))].Break(netsim.ErrClosed)
	default:
		n.takeCheckpoint()
	}
}

func (s *sim) recoverAll() {
	for _, n := range s.nodes {
		if n.idle, n.slow = false, false; n.Region == nil {
			n.start()
		}
	}
}

func TestPlayersAtACornerComeThroughAnyFailures(t *testing.T) {
	t.Parallel()
	for seed := range *chaosSeeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) { chaos(t, seed) })
	}
}

func chaos(t *testing.T, seed uint64) {
	s := newSimSending(t, []string{"clean", "bad"}[seed%2], corner, []int{tickRate, 8}[seed/2%2])
	s.random = rand.New(rand.NewPCG(seed, 1))
	var talkers []*talker
	for _, name := range []string{"A", "B"} {
		p := &talker{player: s.join(name, geom.Vec3{X: -3, Z: -3})}
		p.onFrame, talkers = func() { p.talk(t) }, append(talkers, p)
	}
	s.run(2 * time.Second)
	s.nodes[0].takeCheckpoint()
	s.nodes[0].store()
	gaps := map[string]int{}
	s.step = func(n *node, _ *afterimage.Step) {
		for peer, heard := range notes.Received(n.server) {
			a := peer.Data().(*account)
			if a.heard != 0 && heard.Number != a.heard+1 {
				gaps[a.name]++
			}
			a.heard = heard.Number
		}
		for peer := range n.server.Peers() {
			a := peer.Data().(*account)
			a.sent++
			check(t, notes.Send(peer.Only(), note{Number: a.sent}))
		}
	}
	crossings := 0
	countArrivals(s, &crossings)
	towards := func(at float32) int8 { return int8(min(max(12*s.random.Float32()-6-at, -8), 8)) }
	for round := 0; round < 120 || crossings < 10 && round < 600; round++ {
		for _, p := range s.players {
			if at := p.ship().Pos; round%4 == 0 {
				p.stick = stick{X: towards(at.X), Z: towards(at.Z), Fire: true}
			}
		}
		if round%2 == 0 {
			s.nodes[round/2%4].misfortune()
		}
		s.run(time.Duration(1+s.random.IntN(30)) * frameTime)
	}
	s.recoverAll()
	for _, p := range s.players {
		p.stick = stick{}
	}
	s.run(12 * time.Second)

	if crossings < 10 {
		t.Errorf("only %d arrivals", crossings)
	}
	kept := map[string][]ship{}
	for _, n := range s.nodes {
		for _, value := range ships.Table(n.server).All() {
			kept[value.Name] = append(kept[value.Name], *value)
		}
	}
	for _, p := range talkers {
		name := p.account.name
		_, peer := p.where()
		if len(kept[name]) != 1 || peer == nil {
			t.Fatalf("%s has the ships %v, and the peer %p", name, kept[name], peer)
		}
		if a := peer.Data().(*account); p.sent-a.heard > 20 || a.sent-p.heard > 40 || gaps[name] > p.interruptions {
			t.Errorf("%s told %d and heard %d, with %d interruptions; the servers have %+v, with %d gaps",
				name, p.sent, p.heard, p.interruptions, a, gaps[name])
		}
		if shown := p.ship(); shown.Pos.Distance(kept[name][0].Pos) > 0.02 || shown.Shots != kept[name][0].Shots {
			t.Errorf("%s shows %+v for %+v", name, shown, kept[name][0])
		}
	}
}
