package region_test

import (
	"bytes"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	core "github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/record"
)

func TestAReplyThatTakesAWhileIsNotLostInACrossing(t *testing.T) {
	s := newSim(t, "clean", halves)
	p, crossings, asked, answered := s.join("Ann", geom.Vec3{X: -12}), 0, 0, 0
	due := map[int64][]func(){}
	for _, n := range s.nodes {
		riddles.Handle(n.server, func(_ *afterimage.Peer, q note, reply func(note, error)) {
			due[s.tick+tickRate/2] = append(due[s.tick+tickRate/2], func() { reply(q, nil) })
		})
	}
	countArrivals(s, &crossings)
	asking := true
	p.onFrame = func() {
		for _, reply := range due[s.tick] {
			reply()
		}
		if p.pace(12); asking && s.frames%10 == 0 {
			asked++
			check(t, riddles.Ask(p.Client, note{}, time.Minute, func(_ note, err error) {
				check(t, err)
				answered++
			}))
		}
	}
	s.run(12 * time.Second)
	asking = false
	s.run(3 * time.Second)
	if answered != asked || crossings < 4 || p.interruptions > 0 {
		t.Errorf("%d of %d were answered, over %d crossings and %d interruptions",
			answered, asked, crossings, p.interruptions)
	}
}

func TestRepliesThatWaitForACrowdAreNotLostInACrossing(t *testing.T) {
	s := newSim(t, "average", halves)
	p, crossings, open := s.join("Ann", geom.Vec3{X: -12}), 0, 0
	for i, n := range s.nodes {
		table := rocks.Table(n.server)
		for range 300 {
			table.Spawn(rock{Pos: geom.Vec3{X: float32(10*i - 5)}})
		}
		riddles.Handle(n.server, func(peer *afterimage.Peer, q note, reply func(note, error)) {
			peer.SetBudget(6000)
			for e := range table.All() {
				r, _ := table.Get(e)
				r.Number++
			}
			reply(q, nil)
		})
	}
	countArrivals(s, &crossings)
	p.onFrame = func() { p.pace(12) }
	for range 100 {
		open++
		check(t, riddles.Ask(p.Client, note{}, 0, func(_ note, err error) {
			check(t, err)
			open--
		}))
		s.run(time.Second / 5)
	}
	if s.run(10 * time.Second); open != 0 || crossings < 4 || p.interruptions > 0 {
		t.Errorf("%d are unanswered, after %d crossings and %d interruptions", open, crossings, p.interruptions)
	}
}

func TestARequestThatIsNeverAnsweredDoesNotKeepAPlayerFromCrossing(t *testing.T) {
	s := newSim(t, "clean", halves)
	riddles.Handle(s.nodes[0].server, func(*afterimage.Peer, note, func(note, error)) {})
	p := s.join("Ann", geom.Vec3{X: -1})
	s.run(time.Second)
	check(t, riddles.Ask(p.Client, note{}, time.Minute, func(note, error) {}))
	p.stick.X = 8
	s.run(3 * time.Second)
	if n, _ := p.where(); n != s.nodes[1] {
		t.Error("the player is still waiting")
	}
}

func TestDelegationEndsWithTheServerThatGrantedIt(t *testing.T) {
	for _, stored := range []bool{true, false} {
		s := newSim(t, "clean", halves)
		n, p := s.nodes[0], s.join("Ann", geom.Vec3{X: -20})
		s.run(time.Second)
		n.takeCheckpoint()
		e := rocks.Table(n.server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -20}})
		if stored {
			n.takeCheckpoint()
		}
		_, peer := p.where()
		check(t, rocks.Table(n.server).Delegate(e, peer, nil))
		held := func() (count int) {
			for range rocks.View(p.Client).Delegated() {
				count++
			}
			return count
		}
		if s.run(time.Second); held() != 1 {
			t.Fatal("the client was not given the rock")
		}
		n.crash()
		n.start()
		if r, ok := rocks.Table(n.server).Get(e); ok {
			r.Pos.Z = 5
		}
		s.run(3 * time.Second)
		if _, shown := p.rock(1); held() != 0 || stored != (shown != nil) || stored && shown.Pos.Z != 5 {
			t.Errorf("stored %v: the client controls %d rocks, and shows %+v", stored, held(), shown)
		}
	}
}

func TestASpectatorFollowsWhatJumpsToAFarRegion(t *testing.T) {
	for _, sendRate := range []int{tickRate, 5} {
		s := newSimSending(t, "clean", partition.Map{{100, 200, 300}}, sendRate)
		west := s.nodes[0].server
		e := rocks.Table(west).Spawn(rock{Number: 1})
		p := s.join("Ann", geom.Vec3{})
		s.run(time.Second)
		_, peer := p.where()
		peer.Follow(e)
		s.run(time.Second)
		r, _ := rocks.Table(west).Get(e)
		r.Pos.X = 1000
		s.run(4 * time.Second)
		if n, _ := p.where(); n.index != 3 || rocks.View(p.Client).Len() != 1 {
			t.Errorf("%d a second: the player is in region %d, and sees %d rocks",
				sendRate, n.index, rocks.View(p.Client).Len())
		}
	}
}

func TestAPlayerWithNothingToFollowKeepsItsViewpointInARestoredRegion(t *testing.T) {
	s := newSim(t, "clean", halves)
	n, p := s.nodes[0], s.join("Ann", geom.Vec3{X: -20})
	rocks.Table(n.server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -25}})
	s.run(time.Second)
	for e := range ships.Table(n.server).All() {
		n.server.Destroy(e)
	}
	n.takeCheckpoint()
	s.run(time.Second)
	n.crash()
	n.start()
	s.run(3 * time.Second)
	if p.interruptions != 1 || p.despawned[1] > 0 {
		t.Errorf("%d interruptions, and despawns %v", p.interruptions, p.despawned)
	}
}

func TestShowAndHideLastAsLongAsTheirEntity(t *testing.T) {
	s := newSim(t, "perfect", halves)
	west, p := s.nodes[0].server, s.join("Ann", geom.Vec3{X: -20})
	s.run(time.Second)
	_, peer := p.where()
	traveller := rocks.Table(west).Spawn(rock{Pos: geom.Vec3{X: 500}})
	peer.Hide(traveller)
	for range 10 {
		e := rocks.Table(west).Spawn(rock{Pos: geom.Vec3{X: -20}})
		peer.Hide(e)
		s.run(200 * time.Millisecond)
		west.Destroy(e)
	}
	s.run(35 * time.Second)
	sender := unwrap.Peer(peer).Sender()
	if _, kept := sender.Overrides()[uint64(traveller)]; !kept || len(sender.Overrides()) != 1 {
		t.Errorf("the player has the overrides %v", sender.Overrides())
	}
}

func TestToolsSeeWholeTicksOfAStalledRegion(t *testing.T) {
	s := newSim(t, "perfect", halves)
	reached := map[core.Moment]int{}
	defer unwrap.Server(s.nodes[0].server).AddTap(&core.Tap{At: func(m core.Moment) { reached[m]++ }})()
	s.run(3 * frameTime)
	clear(reached)
	s.nodes[0].idle = true
	s.run(time.Second)
	for _, m := range []core.Moment{core.TickBegan, core.Stepped, core.TickEnded} {
		if reached[m] != reached[core.Captured] || reached[m] < tickRate {
			t.Fatalf("the moments were reached %v times", reached)
		}
	}
}

func TestARecordingOfARegionShowsWhatComesAndGoes(t *testing.T) {
	s := newSim(t, "perfect", halves)
	var file bytes.Buffer
	recorder, err := record.Start(&file, s.nodes[0].server, record.Config{})
	check(t, err)
	e := rocks.Table(s.nodes[0].server).Spawn(rock{Number: 1})
	p := s.join("Ann", geom.Vec3{X: -12})
	p.onFrame = func() { p.pace(12) }
	for _, x := range []float32{-5, 5, 500, -7} {
		for _, n := range s.nodes {
			if r, ok := rocks.Table(n.server).Get(e); ok {
				r.Pos.X = x
			}
		}
		s.run(time.Second)
	}
	check(t, recorder.Close())

	recording, err := record.Read(bytes.NewReader(file.Bytes()), int64(file.Len()))
	check(t, err)
	replay, err := recording.Play(game, record.Viewer{})
	check(t, err)
	check(t, replay.Update(0))
	var seen []float32
	for range 8 {
		check(t, errors.Join(replay.Update(time.Second/2), replay.Update(0))) // a despawn follows its last reliable fields
		for _, r := range rocks.View(replay.Client()).All() {
			if replay.Position()%time.Second == time.Second/2 {
				seen = append(seen, r.Pos.X)
			}
		}
	}
	if !slices.Equal(seen, []float32{-5, 5, -7}) {
		t.Errorf("the rock was at %v", seen)
	}
}

func TestAMirrorCanBeRewound(t *testing.T) {
	s := newSim(t, "perfect", halves)
	e := rocks.Table(s.nodes[1].server).Spawn(rock{Pos: geom.Vec3{X: 5}, velocity: geom.Vec3{Z: tickRate}})
	s.run(time.Second)
	then := float64(s.tick - 3)
	truth, _ := rocks.Table(s.nodes[1].server).At(then, e)
	var found []float32
	for _, r := range rocks.Table(s.nodes[0].server).NearAt(then, truth.Pos, 1.5) {
		found = append(found, truth.Pos.Z-r.Pos.Z)
	}
	// Regions tick in turn here, so a mirror may be a tick late.
	if len(found) != 1 || found[0] < -0.01 || found[0] > 1.01 || truth.Pos.Z < 16 {
		t.Errorf("the rock was at %v, and its mirror lagged by %v", truth.Pos, found)
	}
}

func TestADormantLandmarkIsSeenFromAnyRegionThroughRestarts(t *testing.T) {
	s := newSim(t, "clean", partition.Map{{100, 200, 300}})
	near, far := s.nodes[0], s.nodes[3]
	landmark := func(number int32) {
		e := rocks.Table(far.server).Spawn(rock{Number: number, Pos: geom.Vec3{X: 1000}})
		far.server.SetAlwaysVisible(e, true)
		far.server.Sleep(e)
	}
	landmark(1)
	far.takeCheckpoint()
	landmark(2)
	p := s.join("Ann", geom.Vec3{})
	s.run(time.Second)
	near.takeCheckpoint()
	for _, step := range []struct {
		restarted *node
		want      int
	}{{near, 2}, {far, 1}} {
		s.run(time.Second)
		step.restarted.crash()
		step.restarted.start()
		if s.run(4 * time.Second); rocks.View(p.Client).Len() != step.want {
			t.Errorf("after region %d restarted, %d are seen", step.restarted.index, rocks.View(p.Client).Len())
		}
	}
}

func TestAPlayerPassesThroughAPausedRegionAndItsNewRound(t *testing.T) {
	s := newSim(t, "clean", halves)
	east, p := s.nodes[1], s.join("Ann", geom.Vec3{X: -1})
	rocks.Table(s.nodes[0].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -5}})
	east.server.SetPaused(true)
	p.stick.X = 8
	if s.run(3 * time.Second); !p.Paused() {
		t.Error("the player is not paused")
	}
	east.server.SetPaused(false)
	east.server.NewRound()
	_, peer := p.where()
	ships.Table(east.server).SpawnFor(peer, ship{Name: "again", Pos: geom.Vec3{X: 3}})
	p.stick.X = -8
	s.run(3 * time.Second)
	n, _ := p.where()
	if n == east || p.Paused() || !p.Loaded() || ships.View(p.Client).Len() != 1 || p.spawned[1] != 1 {
		t.Errorf("in region %d: paused %v, loaded %v, %d ships, and spawns %v",
			n.index, p.Paused(), p.Loaded(), ships.View(p.Client).Len(), p.spawned)
	}
}

func TestASpectatorCrossesWithItsTarget(t *testing.T) {
	for _, network := range []string{"clean", "bad"} {
		s := newSim(t, network, halves)
		rocks.Table(s.nodes[0].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -5, Z: 100}})
		rocks.Table(s.nodes[0].server).Spawn(rock{Number: 2, Pos: geom.Vec3{X: -12}})
		watcher, target := s.join("Ann", geom.Vec3{X: -12}), s.join("Bob", geom.Vec3{X: -12, Z: 100})
		s.run(2 * time.Second)
		_, watching := watcher.where()
		_, watched := target.where()
		watching.Spectate(watched)
		s.run(2 * time.Second)
		crossings, blind, frames := 0, 0, 0
		countArrivals(s, &crossings)
		target.onFrame = func() {
			target.pace(16)
			if _, own := watcher.rock(2); own != nil {
				t.Fatalf("%s: the spectator has its own view", network)
			}
			if _, r := watcher.rock(1); r == nil {
				blind++
			}
			frames++
		}
		s.run(40 * time.Second)
		if crossings < 12 || blind > frames/20 {
			t.Errorf("%s: over %d crossings it saw nothing in %d of %d frames", network, crossings, blind, frames)
		}
	}
}

func TestAWrongChangeToTheWorldIsUndoneAcrossACrossing(t *testing.T) {
	s := newSim(t, "clean", halves)
	rocks.Table(s.nodes[0].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -5}})
	p, crossings, highest := s.join("Ann", geom.Vec3{X: -12}), 0, int32(0)
	p.PredictWorld(func(step *afterimage.Step) {
		e, _ := p.rock(1)
		if r, ok := rocks.In(step).Get(e); ok && p.stick.X != 0 {
			r.Hits++
		}
	}, nil)
	countArrivals(s, &crossings)
	p.onFrame = func() {
		p.pace(12)
		if _, r := p.rock(1); r != nil {
			highest = max(highest, r.Hits)
		}
	}
	s.run(12 * time.Second)
	p.onFrame, p.stick.X = nil, 0
	s.run(3 * time.Second)
	if _, r := p.rock(1); r.Hits != 0 || highest == 0 || highest > 2*tickRate || crossings < 2 {
		t.Errorf("after %d crossings it has %d hits, and had up to %d", crossings, r.Hits, highest)
	}
}
