package region_test

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/mirror"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/server"
)

func TestSecretsHoldOnBothSidesOfABorder(t *testing.T) {
	const plain, private, zoned, stealthy, hidden, team, far = 0, 1, 2, 3, 4, 5, 6
	s := newSim(t, "clean", halves)
	east, made := s.nodes[1].server, map[int32]afterimage.Entity{}
	for number := range int32(far) {
		made[number] = rocks.Table(east).Spawn(rock{Number: number, Pos: geom.Vec3{X: 6}, Plan: "dig", Loot: 3})
	}
	rocks.Table(east).Spawn(rock{Number: far, Pos: geom.Vec3{X: 70}})
	east.SetPrivate(made[private], true)
	east.SetZones(made[zoned], "red")
	east.SetTeam(made[team], "red")
	r, _ := rocks.Table(east).Get(made[stealthy])
	r.stealthy = true

	spy, crossings := s.join("Spy", geom.Vec3{X: -12}), 0
	red := s.join("Red", geom.Vec3{X: -12})
	s.step = func(n *node, _ *afterimage.Step) {
		for peer := range n.server.Joined() {
			if peer.Data() == spy.account {
				peer.Hide(made[hidden])
			} else {
				peer.SetZones("red")
				n.rule.Assign(peer, true)
			}
		}
	}
	countArrivals(s, &crossings)
	for p, plan := range map[*player]string{spy: "", red: "dig"} {
		p.onFrame = func() {
			if _, r := p.rock(team); r != nil && (r.Plan != plan || r.Loot != 0) {
				t.Fatalf("%s sees %+v", p.account.name, r)
			}
			for _, other := range ships.View(p.Client).All() {
				if other.Name != p.account.name && other.Gold != 0 || purses.View(p.Client).Len() > 1 {
					t.Fatalf("%s sees the other's gold", p.account.name)
				}
			}
			p.pace(12)
		}
	}
	s.run(15 * time.Second)

	for p, want := range map[*player]map[int32]int{
		spy: {plain: 1, team: 1},
		red: {plain: 1, zoned: 1, stealthy: 1, hidden: 1, team: 1},
	} {
		if !maps.Equal(p.spawned, want) || crossings < 8 {
			t.Errorf("over %d crossings, %s saw %v, not %v", crossings, p.account.name, p.spawned, want)
		}
	}
}

func TestAMirrorCanBeReadButNotChanged(t *testing.T) {
	s := newSim(t, "clean", halves)
	west, east := s.nodes[0].server, s.nodes[1].server
	e := rocks.Table(east).Spawn(rock{Pos: geom.Vec3{X: 6}, Loot: 3})
	s.run(time.Second)

	west.Destroy(e)
	west.NewRound()
	_, changeable := rocks.Table(west).Get(e)
	read, _ := rocks.Table(west).Peek(e)
	near := slices.Collect(west.Near(geom.Vec3{}, 10))
	if changeable || !west.Mirrored(e) || read.Loot != 3 || len(near) != 1 || rocks.Table(west).Len() != 0 {
		t.Errorf("changeable %v, mirrored %v, read %+v, near %v", changeable, west.Mirrored(e), read, near)
	}
}

func TestMessagesReachViewersAndKeepersAcrossABorder(t *testing.T) {
	s := newSim(t, "clean", halves)
	west, east := s.nodes[0].server, s.nodes[1].server
	e := rocks.Table(east).Spawn(rock{Number: 1, Pos: geom.Vec3{X: 6}})
	near, far := s.join("Near", geom.Vec3{X: -12}), s.join("Far", geom.Vec3{X: -60})
	s.run(time.Second)

	var kept []note
	s.step = func(n *node, _ *afterimage.Step) {
		for _, received := range notes.Received(n.server) {
			if kept = append(kept, received); n.server != east {
				t.Error("the wrong region took the message")
			}
		}
	}
	heard := map[*player][]note{}
	for _, p := range s.players {
		p.onFrame = func() { heard[p] = slices.AppendSeq(heard[p], notes.Heard(p.Client)) }
	}
	check(t, notes.Send(east.ViewersOf(e), note{1, e}))
	check(t, notes.Send(east.KeeperOf(e), note{2, e}))
	check(t, notes.Send(west.KeeperOf(e), note{3, e}))
	s.run(time.Second)

	if seen, _ := near.rock(1); !slices.Equal(heard[near], []note{{1, seen}}) || len(heard[far]) > 0 {
		t.Errorf("the near player heard %v, and the far one %v", heard[near], heard[far])
	}
	if !slices.Equal(kept, []note{{2, e}, {3, e}}) {
		t.Errorf("the keeper got %v", kept)
	}
}

func TestMirrorsTellDestructionFromDistance(t *testing.T) {
	s := newSim(t, "clean", halves)
	east := s.nodes[1].server
	doomed := rocks.Table(east).Spawn(rock{Number: 1, Pos: geom.Vec3{X: 6}})
	jumper := rocks.Table(east).Spawn(rock{Number: 2, Pos: geom.Vec3{X: 6}})
	p, destroyed := s.join("Ann", geom.Vec3{X: -12}), map[int32]bool{}
	p.onFrame = func() {
		for _, gone := range rocks.View(p.Client).Despawned() {
			destroyed[gone.Value.Number] = gone.Destroyed
		}
	}
	s.run(time.Second)
	east.Destroy(doomed)
	r, _ := rocks.Table(east).Get(jumper)
	r.Pos.X = 500
	s.run(time.Second)
	if !maps.Equal(destroyed, map[int32]bool{1: true, 2: false}) {
		t.Errorf("destroyed: %v", destroyed)
	}
}

// The crowd mills about the corner of four regions, while frames are lost and regions skip ticks.
func TestClientsConvergeAfterMirrorsWereLostAndTicksSkipped(t *testing.T) {
	t.Run("every tick is sent", func(t *testing.T) { converge(t, tickRate) })
	t.Run("every fourth", func(t *testing.T) { converge(t, tickRate/4) })
}

func converge(t *testing.T, sendRate int) {
	t.Parallel()
	s := newSimSending(t, "average", partition.Map{{0}, nil, {0}}, sendRate)
	somewhere := func(size float32) geom.Vec3 {
		return geom.Vec3{X: size * (s.random.Float32() - 0.5), Z: size * (s.random.Float32() - 0.5)}
	}
	var number int32
	milling := true
	s.step = func(n *node, _ *afterimage.Step) {
		table := rocks.Table(n.server)
		for e, r := range table.All() {
			switch dice := s.random.IntN(200); {
			case !milling || dice == 0:
				r.velocity = geom.Vec3{}
				n.server.Sleep(e)
			case dice == 1:
				n.server.Destroy(e)
			case dice < 10:
				r.velocity, r.Plan = somewhere(120).Sub(r.Pos).Scale(0.3), "turn"
			}
		}
		if milling && s.random.IntN(4) == 0 {
			number++
			table.Spawn(rock{Number: number, Pos: somewhere(120), velocity: somewhere(10)})
		}
	}
	for _, name := range []string{"A", "B", "C"} {
		s.join(name, somewhere(40))
	}
	s.mirrorLoss = 0.05
	for range 20 {
		s.run(time.Second)
		skipped := s.random.Int64N(80)
		s.tick, s.now = s.tick+skipped, s.now.Add(time.Duration(skipped)*time.Second/tickRate)
		for _, n := range s.nodes {
			n.SkipTo(s.tick)
		}
	}
	s.run(time.Second)
	milling = false
	s.run(time.Second)
	s.mirrorLoss = 0
	s.run(5 * time.Second)

	kept := s.kept()
	for _, p := range s.players {
		inView := 0
		for _, r := range kept {
			_, shown := p.rock(r.Number)
			distance := r.Pos.Distance(p.ship().Pos)
			if shown != nil {
				inView++
			}
			if math.Abs(float64(distance-viewRadius)) > 0.02 &&
				(shown != nil != (distance < viewRadius) || shown != nil && shown.Pos.Distance(r.Pos) > 0.01) {
				t.Errorf("%s shows %+v for %+v, at a distance of %v", p.account.name, shown, r, distance)
			}
		}
		if shown := rocks.View(p.Client).Len(); shown != inView || shown < 20 {
			t.Errorf("%s shows %d rocks, of which %d exist", p.account.name, shown, inView)
		}
	}
}

func TestWhatJumpsToAFarRegionAppearsThereOnce(t *testing.T) {
	s := newSim(t, "clean", halves)
	west := s.nodes[0].server
	p := s.join("Ann", geom.Vec3{X: 500})
	s.run(3 * time.Second)
	s.nodes[0].slow = true
	s.step = func(n *node, _ *afterimage.Step) {
		if n.server == west {
			rocks.Table(west).Spawn(rock{Number: int32(s.tick % 100), Pos: geom.Vec3{X: 500}})
		}
	}
	s.run(500 * time.Millisecond)
	s.step, s.nodes[0].slow = nil, false
	s.run(time.Second)
	if len(p.spawned) != 10 || len(p.despawned) > 0 {
		t.Errorf("spawned %v, despawned %v", p.spawned, p.despawned)
	}
}

// riding has a player of the first of three regions own a rock that rides on one of the second's. The third sees both.
func riding(t *testing.T) (s *sim, cart, rider afterimage.Entity) {
	s = newSim(t, "clean", partition.Map{{0, 10}})
	cart = rocks.Table(s.nodes[1].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: 5}})
	p := s.join("Ann", geom.Vec3{X: -20})
	s.cut = func(from, to int) bool { return from == 1 && to == 2 }
	s.run(time.Second)
	_, peer := p.where()
	rider = rocks.Table(s.nodes[0].server).SpawnFor(peer, rock{Number: 2, Parent: cart})
	s.run(time.Second)
	return s, cart, rider
}

func TestAChildThatWaitedForItsParentIsNotRevived(t *testing.T) {
	s, cart, rider := riding(t)
	s.cut = func(_, to int) bool { return to == 2 }
	s.run(200 * time.Millisecond)
	s.cut = func(from, to int) bool { return from == 1 && to == 2 }
	s.run(time.Second)
	s.nodes[0].server.Destroy(rider)
	s.run(time.Second)
	s.cut = nil
	s.run(time.Second)
	if east := s.nodes[2].server; !east.Exists(cart) || east.Exists(rider) {
		t.Errorf("the cart exists: %v; the rider exists: %v", east.Exists(cart), east.Exists(rider))
	}
}

func TestAMirroredChildGoesAndComesBackWithItsParent(t *testing.T) {
	s, cart, rider := riding(t)
	s.cut = nil
	s.run(time.Second)
	east := s.nodes[2].server
	s.cut = func(from, to int) bool { return from == 1 && to == 0 }
	r, _ := rocks.Table(s.nodes[1].server).Get(cart)
	r.Pos.X = -500
	s.nodes[1].cutOff = true
	if s.run(time.Second); east.Exists(cart) || east.Exists(rider) {
		t.Errorf("the cart exists: %v; the rider exists: %v", east.Exists(cart), east.Exists(rider))
	}
	r.Pos.X = 5
	s.run(time.Second)
	if seen, _ := rocks.Table(east).Peek(rider); seen.Parent != cart {
		t.Errorf("the rider is %+v", seen)
	}
}

func TestALostFreshStartIsNoticed(t *testing.T) {
	sender, receiver := mirror.NewSender(nil), mirror.NewReceiver(nil, 0)
	pass := func() {
		frame, err := mirror.Parse(sender.Frame(mirror.Header{Epoch: 1}, nil), 1)
		check(t, err)
		check(t, receiver.Read(frame, nil))
	}
	pass()
	sender.Restart(false)
	sender.Frame(mirror.Header{Epoch: 1}, nil)
	if pass(); !receiver.Lost() {
		t.Error("the frame after it was read as if it followed the first")
	}
}

func TestAMessageOfNoKnownTypeFromAnotherRegionIsDropped(t *testing.T) {
	s := newSim(t, "perfect", halves)
	s.mayLog = true
	e := rocks.Table(s.nodes[0].server).Spawn(rock{Pos: geom.Vec3{X: -5}})
	var messages []server.Forwarded
	for _, name := range []string{"letter", "note"} {
		for _, to := range []server.Addressee{server.ToViewers, server.ToKeeper} {
			stamp := server.Stamp{Region: 1, Number: 1<<40 + uint64(len(messages))}
			messages = append(messages, server.Forwarded{Stamp: stamp, Sent: stamp, To: to, Subject: uint64(e), Type: name, Value: []byte{99}})
		}
	}
	s.nodes[0].ReceiveMirrorFrame(mirror.NewSender(nil).Frame(mirror.Header{From: 1, Epoch: 2, Build: s.nodes[0].build.ID}, messages))
	if s.run(200 * time.Millisecond); s.logged != 2 {
		t.Errorf("%d warnings were logged", s.logged)
	}
}

func TestAWriteThroughAllToASleepingEntityReachesItsMirror(t *testing.T) {
	s := newSim(t, "perfect", halves)
	west, east := s.nodes[0].server, s.nodes[1].server
	e := rocks.Table(west).Spawn(rock{Pos: geom.Vec3{X: -5}})
	west.Sleep(e)
	s.run(time.Second)
	s.step = func(n *node, step *afterimage.Step) {
		if n.server == west {
			for _, r := range rocks.In(step).All() {
				r.Number = 7
			}
		}
	}
	s.run(time.Second)
	if mirror, _ := rocks.Table(east).Peek(e); mirror.Number != 7 {
		t.Errorf("the mirror is %+v", mirror)
	}
}

func TestWritesToMoreSleepingBytesThanATickChecksAllReachTheirMirrors(t *testing.T) {
	s := newSim(t, "perfect", halves)
	west, east := s.nodes[0].server, s.nodes[1].server
	var sleepers []afterimage.Entity
	for range 60 {
		e := drones.Table(west).Spawn(drone{Pos: geom.Vec3{X: -5}, Cargo: make([]byte, 50_000)})
		west.Sleep(e)
		sleepers = append(sleepers, e)
	}
	s.run(time.Second)
	written := false
	s.step = func(n *node, step *afterimage.Step) {
		if n.server == west && !written {
			for _, d := range drones.In(step).All() {
				d.Laps, written = 7, true
			}
		}
	}
	s.run(time.Second)
	for i, e := range sleepers {
		if mirror, _ := drones.Table(east).Peek(e); mirror.Laps != 7 {
			t.Fatalf("mirror %d has %d laps", i, mirror.Laps)
		}
	}
}
