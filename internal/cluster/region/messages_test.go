package region_test

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/partition"
)

// A tally checks that each series of bells comes whole and in order, from its first on.
type tally struct {
	t    *testing.T
	who  string
	last map[int32]int32
}

func newTally(t *testing.T, who string) *tally { return &tally{t, who, map[int32]int32{}} }

func (c *tally) add(b bell) {
	c.t.Helper()
	if b.Number != c.last[b.Series]+1 {
		c.t.Fatalf("%s got bell %d after %d, of series %d", c.who, b.Number, c.last[b.Series], b.Series)
	}
	c.last[b.Series] = b.Number
}

func (c *tally) want(sent map[int32]int32) {
	c.t.Helper()
	if !maps.Equal(c.last, sent) {
		c.t.Errorf("%s got %v of %v", c.who, c.last, sent)
	}
}

// A hazard is something that is no failure, and so may cost no message.
type hazard struct {
	network             string
	sendRate            int
	frameDelay          int
	mirrorLoss          float64
	skewed, movesRegion bool
}

var hazards = map[string]hazard{
	"nothing":          {network: "perfect"},
	"a bad link":       {network: "bad"},
	"few frames":       {network: "clean", sendRate: 7},
	"late frames":      {network: "clean", frameDelay: 4},
	"lost frames":      {network: "clean", mirrorLoss: 0.05},
	"skewed clocks":    {network: "clean", skewed: true},
	"planned moves":    {network: "average", movesRegion: true},
	"all that at once": {network: "average", sendRate: 10, frameDelay: 2, mirrorLoss: 0.02, skewed: true, movesRegion: true},
}

var corner = partition.Map{{0}, nil, {0}}

func forEachHazard(t *testing.T, test func(t *testing.T, s *sim, run func(time.Duration))) {
	t.Parallel()
	for name, h := range hazards {
		t.Run(name, func(t *testing.T) {
			for seed := range *chaosSeeds / 4 {
				s := newSimSending(t, h.network, corner, cmp.Or(h.sendRate, tickRate))
				s.random, s.frameDelay, s.mirrorLoss = rand.New(rand.NewPCG(seed, 2)), h.frameDelay, h.mirrorLoss
				for i, n := range s.nodes {
					if h.skewed {
						n.tickOffset = int64(2 * i)
						n.SkipTo(s.tick + n.tickOffset)
					}
				}
				test(t, s, func(d time.Duration) {
					for ; d > 0; d -= 2 * time.Second {
						if n := s.nodes[s.random.IntN(len(s.nodes))]; h.movesRegion && n.lobby == nil {
							n.beginMove()
						}
						s.run(2 * time.Second)
					}
				})
			}
		})
	}
}

// circle has a player run round the origin, and so through all four regions.
func (p *player) circle() {
	at := p.ship().Pos
	inward := 1 - at.Length()/6
	p.stick.X, p.stick.Z = int8(at.X*inward-at.Z), int8(at.Z*inward+at.X)
}

// orbit has the rocks with a Loot circle the origin the other way, each at its own speed.
func orbit(n *node) {
	for _, r := range rocks.Table(n.server).All() {
		r.Pos = geom.AxisAngle(geom.Vec3{Y: 1}, float32(r.Loot)/20).Rotate(r.Pos)
	}
}

func spawnOrbiters(s *sim) (ids []afterimage.Entity) {
	for number := range int32(4) {
		ids = append(ids, rocks.Table(s.nodes[3].server).Spawn(rock{Number: number, Loot: number, Pos: geom.Vec3{X: 5, Z: 5}}))
	}
	return ids
}

func TestViewersAndTheWorldHearEveryBellOnceAndInOrder(t *testing.T) {
	forEachHazard(t, func(t *testing.T, s *sim, run func(time.Duration)) {
		ids, crossings, ringing, sent := spawnOrbiters(s), 0, false, map[int32]int32{}
		s.step = func(n *node, _ *afterimage.Step) {
			for peer := range n.server.Joined() {
				peer.SetZones("guild")
			}
			orbit(n)
			for e, r := range rocks.Table(n.server).All() {
				// One series takes every way to a player in turn.
				ways := []afterimage.Recipients{
					n.server.ViewersOf(e), n.server.Everyone().WorldWide(), n.server.ViewersOf(ids[0]), n.server.InZone("guild").WorldWide(),
				}
				for i := 0; ringing && i < 2; i++ {
					sent[r.Number]++
					check(t, bells.Send(ways[s.random.IntN(len(ways))], bell{r.Number, sent[r.Number]}))
					check(t, bells.Send(n.server.InZone("others").WorldWide(), bell{Series: -1}))
					check(t, bells.Send(n.server.Everyone().WorldWide().Except(s.peers()...), bell{Series: -2}))
				}
			}
		}
		countArrivals(s, &crossings)
		var tallies []*tally
		for i, name := range []string{"the runner", "the bystander"} {
			p, heard := s.join(name, geom.Vec3{X: -6, Z: -3}), newTally(t, name)
			p.onFrame, tallies = func() {
				for b := range bells.Heard(p.Client) {
					heard.add(b)
				}
				if i == 0 {
					p.circle()
				}
			}, append(tallies, heard)
		}
		s.run(3 * time.Second)
		ringing = true
		run(20 * time.Second)
		ringing = false
		s.run(5 * time.Second)
		for i, heard := range tallies {
			if heard.want(sent); s.players[i].interruptions > 0 || crossings < 6 {
				t.Errorf("%d crossings, and %d interruptions", crossings, s.players[i].interruptions)
			}
		}
	})
}

func TestKeepersGetEveryBellOnceAndInOrderThoughBothEndsCross(t *testing.T) {
	forEachHazard(t, func(t *testing.T, s *sim, run func(time.Duration)) {
		ids, ringing, sent, got := spawnOrbiters(s), false, map[int32]int32{}, newTally(t, "a keeper")
		s.step = func(n *node, _ *afterimage.Step) {
			orbit(n)
			targets := append(slices.Clip(ids), purses.Table(n.server).WorldSingle())
			for _, b := range bells.Received(n.server) {
				if got.add(b); n.server.Mirrored(targets[b.Series%10]) {
					t.Fatal("a region got a message for a mirror")
				}
			}
			for _, r := range rocks.Table(n.server).All() {
				for i, target := range targets {
					if series := 10*r.Number + int32(i); ringing {
						sent[series]++
						check(t, bells.Send(n.server.KeeperOf(target), bell{series, sent[series]}))
					}
				}
			}
		}
		s.run(2 * time.Second)
		ringing = true
		run(20 * time.Second)
		ringing = false
		s.run(2 * time.Second)
		got.want(sent)
	})
}

func TestAMessageToAKeeperTakesOneTick(t *testing.T) {
	s := newSim(t, "perfect", halves)
	e, delays := rocks.Table(s.nodes[1].server).Spawn(rock{Pos: geom.Vec3{X: 5}}), map[int32]int{}
	s.run(time.Second)
	s.step = func(n *node, step *afterimage.Step) {
		for _, b := range bells.Received(n.server) {
			delays[int32(step.Tick)-b.Number]++
		}
		if n.index == 0 {
			check(t, bells.Send(n.server.KeeperOf(e), bell{Number: int32(step.Tick)}))
		}
	}
	// Regions tick in turn here, so a frame is a tick late half of the time.
	if s.run(2 * time.Second); delays[1] == 0 || delays[1]+delays[2] < 2*tickRate-2 {
		t.Errorf("the delays in ticks are %v", delays)
	}
}

func TestAMessageFollowsItsEntityOnAJumpToAFarRegion(t *testing.T) {
	s := newSim(t, "perfect", partition.Map{{100, 200, 300}})
	e, got, sent := rocks.Table(s.nodes[0].server).Spawn(rock{}), newTally(t, "the keeper"), int32(0)
	s.step = func(n *node, _ *afterimage.Step) {
		for _, b := range bells.Received(n.server) {
			got.add(b)
		}
		if r, ok := rocks.Table(n.server).Get(e); ok && s.tick%7 == 0 {
			r.Pos.X = float32(s.random.IntN(3) * 175)
		}
		if n.index == 0 && sent < 200 {
			sent++
			check(t, bells.Send(n.server.KeeperOf(e), bell{Number: sent}))
		}
	}
	s.nodes[2].slow = true
	s.run(time.Second)
	s.nodes[2].slow = false
	s.run(12 * time.Second)
	got.want(map[int32]int32{0: sent})
}

func TestAViewerHearsOfAnEntityThatEndsJustAfter(t *testing.T) {
	s := newSim(t, "clean", halves)
	s.frameDelay = 2
	p, heard, sent, ringing := s.join("Ann", geom.Vec3{X: -12}), newTally(t, "Ann"), int32(0), true
	s.run(time.Second)
	s.step = func(n *node, _ *afterimage.Step) {
		for e, r := range drones.Table(n.server).All() {
			if r.Laps++; r.Laps == tickRate {
				sent++
				check(t, bells.Send(n.server.ViewersOf(e), bell{Number: sent}))
			} else if r.Laps > tickRate {
				n.server.Destroy(e)
			}
		}
		if n.index == 1 && ringing {
			drones.Table(n.server).Spawn(drone{Pos: geom.Vec3{X: 5}})
		}
	}
	p.onFrame = func() {
		p.pace(12)
		for b := range bells.Heard(p.Client) {
			heard.add(b)
		}
	}
	s.run(20 * time.Second)
	ringing = false
	s.run(3 * time.Second)
	heard.want(map[int32]int32{0: sent})
}

func TestAPlayerThatJumpsIntoSightHearsNothingOfThePast(t *testing.T) {
	s := newSim(t, "clean", partition.Map{{100, 200, 300}})
	e, p, first := rocks.Table(s.nodes[3].server).Spawn(rock{Pos: geom.Vec3{X: 1000}}), s.join("Ann", geom.Vec3{}), int32(0)
	s.step = func(n *node, step *afterimage.Step) {
		if n.index == 3 {
			check(t, bells.Send(n.server.ViewersOf(e), bell{Number: int32(step.Tick)}))
		}
	}
	p.onFrame = func() {
		for b := range bells.Heard(p.Client) {
			first = cmp.Or(first, b.Number)
		}
	}
	s.run(3 * time.Second)
	jumped := int32(s.tick)
	for _, own := range ships.Table(s.nodes[0].server).All() {
		own.Pos.X = 990
	}
	if s.run(3 * time.Second); first <= jumped {
		t.Errorf("it jumped in tick %d, and heard the bell of tick %d", jumped, first)
	}
}

func TestRepliesAndMessagesFindAPlayerThatHasCrossed(t *testing.T) {
	s := newSim(t, "average", corner)
	p, crossings, answers, heard := s.join("Ann", geom.Vec3{X: -6, Z: -3}), 0, 0, newTally(t, "Ann")
	var due []func()
	for _, n := range s.nodes {
		riddles.Handle(n.server, func(_ *afterimage.Peer, q note, reply func(note, error)) {
			due = append(due, func() { reply(q, []error{nil, errors.New("it is odd")}[q.Number%2]) })
		})
	}
	countArrivals(s, &crossings)
	p.onFrame = func() {
		p.circle()
		for b := range bells.Heard(p.Client) {
			heard.add(b)
		}
	}
	s.run(time.Second)
	_, first := p.where()
	for number := range int32(20) {
		check(t, riddles.Ask(p.Client, note{Number: number}, time.Minute, func(a note, err error) {
			if answers++; number%2 == 0 && (err != nil || a.Number != number) || number%2 == 1 && fmt.Sprint(err) != "it is odd" {
				t.Errorf("riddle %d got %v, %v", number, a, err)
			}
		}))
		check(t, bells.Send(first.Only(), bell{Number: number + 1}))
		s.run(700 * time.Millisecond)
	}
	for _, reply := range due {
		reply()
	}
	s.run(2 * time.Second)
	if heard.want(map[int32]int32{0: 20}); answers != 20 || crossings < 3 {
		t.Errorf("%d answers came, over %d crossings", answers, crossings)
	}
}

func TestEveryRegionAndPlayerSeesTheOneScore(t *testing.T) {
	s := newSim(t, "clean", partition.Map{{100, 200, 300}})
	s.open = func(n *node) { drones.Table(n.server).WorldSingle() }
	p, scoring, sent := s.join("Ann", geom.Vec3{X: 1000}), true, int32(0)
	s.step = func(n *node, _ *afterimage.Step) {
		table := drones.Table(n.server)
		score := table.WorldSingle()
		for range bells.Received(n.server) {
			value, _ := table.Get(score)
			value.Laps, value.Pos.X = value.Laps+1, value.Pos.X+3
		}
		if scoring {
			sent++
			check(t, bells.Send(n.server.KeeperOf(score), bell{}))
		}
	}
	for _, n := range s.nodes {
		n.beginMove()
		s.run(2 * time.Second)
	}
	scoring = false
	s.run(2 * time.Second)
	kept := 0
	for _, n := range s.nodes {
		table := drones.Table(n.server)
		if score, _ := table.Peek(table.WorldSingle()); score.Laps != sent {
			t.Errorf("region %d has a score of %d, not %d", n.index, score.Laps, sent)
		}
		kept += table.Len()
	}
	var shown []int32
	for _, score := range drones.View(p.Client).All() {
		shown = append(shown, score.Laps)
	}
	if kept != 1 || !slices.Equal(shown, []int32{sent}) {
		t.Errorf("the regions keep %d, and the player sees %v", kept, shown)
	}
}

func TestAMessageReachesTheKeeperOfAMirrorThatHasJustGone(t *testing.T) {
	t.Parallel()
	for _, moves := range []bool{false, true} {
		s, heard := newSim(t, "perfect", halves), 0
		west, east := s.nodes[0], s.nodes[1].server
		e := rocks.Table(east).Spawn(rock{Pos: geom.Vec3{X: 5}})
		s.step = func(n *node, _ *afterimage.Step) {
			for range bells.Received(n.server) {
				heard++
			}
		}
		if s.run(time.Second); moves {
			for west.beginMove(); west.Region != nil; {
				s.run(frameTime)
			}
		}
		r, _ := rocks.Table(east).Get(e)
		r.Pos.X = 500
		s.run(50 * time.Second)
		check(t, bells.Send(west.server.KeeperOf(e), bell{}))
		if s.run(time.Second); heard != 1 {
			t.Errorf("with a planned move %v, the keeper heard %d", moves, heard)
		}
		if s.run(20 * time.Second); payments.Send(west.server, 0, e, purse{}) == nil {
			t.Errorf("with a planned move %v, the entity is never forgotten", moves)
		}
	}
}

func TestAMessageThatHadNoKnownKeeperDoesNotHoldUpTheNext(t *testing.T) {
	s := newSim(t, "perfect", halves)
	west, east := s.nodes[0].server, s.nodes[1].server
	e := rocks.Table(east).Spawn(rock{Pos: geom.Vec3{X: 500}})
	var heard []bell
	s.step = func(n *node, _ *afterimage.Step) {
		for _, b := range bells.Received(n.server) {
			heard = append(heard, b)
		}
	}
	check(t, bells.Send(west.KeeperOf(e), bell{Number: 1}))
	s.run(time.Second)
	r, _ := rocks.Table(east).Get(e)
	r.Pos.X = 5
	s.run(time.Second)
	check(t, bells.Send(west.KeeperOf(e), bell{Number: 2}))
	if s.run(time.Second); !slices.Equal(heard, []bell{{Number: 2}}) {
		t.Errorf("the keeper heard %v", heard)
	}
}

func TestABurstOfMessagesArrivesWhole(t *testing.T) {
	t.Parallel()
	const count = 70_000 // more than is kept for a region that does not answer
	s, heard := newSim(t, "perfect", halves), newTally(t, "the keeper")
	e := rocks.Table(s.nodes[1].server).Spawn(rock{Pos: geom.Vec3{X: 5}})
	s.step = func(n *node, _ *afterimage.Step) {
		for _, b := range bells.Received(n.server) {
			heard.add(b)
		}
	}
	s.run(time.Second)
	for number := range int32(count) {
		check(t, bells.Send(s.nodes[0].server.KeeperOf(e), bell{Number: number + 1}))
	}
	s.run(time.Second)
	heard.want(map[int32]int32{0: count})
}

// Each region writes to the last Peer that it had of a player who jumps about, and so to one that has left and come back.
func TestMessagesToAPlayerKeepTheirOrderWhenItReturns(t *testing.T) {
	forEachHazard(t, func(t *testing.T, s *sim, run func(time.Duration)) {
		p, heard, sent := s.join("Ann", geom.Vec3{X: -20}), newTally(t, "Ann"), map[int32]int32{}
		p.onFrame = func() {
			for b := range bells.Heard(p.Client) {
				heard.add(b)
			}
		}
		s.run(2 * time.Second)
		peers := map[*afterimage.Server]*afterimage.Peer{}
		s.step = func(n *node, _ *afterimage.Step) {
			for _, own := range ships.Table(n.server).All() {
				if s.random.IntN(10) == 0 {
					own.Pos = geom.Vec3{X: 20 * (s.random.Float32() - 0.5), Z: 20 * (s.random.Float32() - 0.5)}
				}
			}
			for peer := range n.server.Peers() {
				peers[n.server] = peer
			}
			if series := int32(n.index); peers[n.server] != nil {
				sent[series]++
				check(t, bells.Send(peers[n.server].Only(), bell{series, sent[series]}))
			}
		}
		run(16 * time.Second)
		s.step = nil
		s.run(8 * time.Second)
		heard.want(sent)
	})
}

func TestAMessageToAPlayerThatHasCrossedComesBeforeTheNextToTheWorld(t *testing.T) {
	s, heard := newSim(t, "perfect", halves), newTally(t, "Ann")
	p := s.join("Ann", geom.Vec3{X: -5})
	p.onFrame = func() {
		for b := range bells.Heard(p.Client) {
			heard.add(b)
		}
	}
	s.run(time.Second)
	west, peer := p.where()
	p.stick.X = 8
	s.run(3 * time.Second)
	for i, to := range []afterimage.Recipients{peer.Only(), west.server.Everyone().WorldWide(), peer.Only()} {
		check(t, bells.Send(to, bell{Number: int32(i + 1)}))
	}
	s.run(time.Second)
	heard.want(map[int32]int32{0: 3})
}
