package region_test

import (
	"cmp"
	"reflect"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// The next version of the fixture's game has more fields and types, in another order.
type (
	ship2 struct {
		Gold  int32 `net:"owner"`
		Shots int32
		Pos   geom.Vec3 `net:"position,step=0.001"`
		Name  string
	}
	rock2 struct {
		Parent afterimage.Entity `net:"parent"`
		Ore    ore
		Pos    geom.Vec3 `net:"position,step=0.01"`
		Number int32
		Hits   int32  `net:"reliable"`
		Plan   string `net:"team"`
		Loot   int32  `net:"server"`
		Metal  uint8  `net:"enum=gold|tin,server"`
		Grade  uint8  `net:"enum=low|high|top,server"`

		velocity geom.Vec3 //nolint:unused // this only travels
		stealthy bool
		route    map[string][]float64 //nolint:unused // this only travels
	}
	ore struct {
		Kind  string
		Veins []int16 `net:"len=4"`
	}
	comet struct {
		Pos geom.Vec3 `net:"position,step=0.01"`
	}
	stick2 struct {
		Boost  uint8 `net:"default=1"`
		Target afterimage.Entity
		Fire   bool `net:"press"`
		X, Z   int8
	}
	note2 struct {
		Urgent bool
		About  afterimage.Entity
		Number int32
	}
)

var (
	game2    = afterimage.NewSchema("regions", tickRate).Version(2)
	comets   = afterimage.Entities[comet](game2)
	rocks2   = afterimage.Entities[rock2](game2, afterimage.EntityConfig{Name: "rock"})
	ships2   = afterimage.Entities[ship2](game2, afterimage.EntityConfig{Name: "ship", Prediction: afterimage.PredictedByOwner})
	_        = afterimage.Entities[bullet](game2, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	_        = afterimage.Entities[purse](game2, afterimage.EntityConfig{Private: true})
	_        = afterimage.Entities[drone](game2)
	sticks2  = afterimage.Inputs[stick2](game2, afterimage.InputConfig{Name: "stick"})
	riddles2 = afterimage.Requests[note2, note2](game2, afterimage.RequestConfig{Name: "riddle"})
	notes2   = afterimage.Messages[note2](game2, afterimage.MessageConfig{Name: "note", Sender: afterimage.FromAnyone})
	bells2   = afterimage.Messages[bell](game2)
)

// update has a region move to a server of the next version.
func (n *node) update(step func(*node, *afterimage.Step)) {
	n.schema = game2
	n.beginMove()
	n.open = func(opened *node) {
		if opened.schema == game2 {
			opened.game = step
			riddles2.Handle(opened.server, func(_ *afterimage.Peer, q note2, reply func(note2, error)) { reply(q, nil) })
		}
	}
}

func TestAWorldIsUpdatedRegionByRegionWithAPlayerInIt(t *testing.T) {
	s := newSim(t, "average", halves)
	target := rocks.Table(s.nodes[0].server).Spawn(rock{Number: 1, Pos: geom.Vec3{X: -5}})
	rocks.Table(s.nodes[1].server).Spawn(rock{Number: 2, Pos: geom.Vec3{X: 5}})
	p, crossings, talking := &talker{player: s.join("Ann", geom.Vec3{X: -12})}, 0, true
	var shots, aimed, asked, answered int32
	sent, heard := map[int32]int32{}, newTally(t, "Ann")
	hear := func(peer *afterimage.Peer, number int32) {
		a := peer.Data().(*account)
		if a.heard++; number != a.heard {
			t.Fatalf("note %d came in place of %d", number, a.heard)
		}
	}
	ring := func(n *node, bells afterimage.MessageType[bell]) {
		if crossings += len(n.Crossings.Arrived); talking {
			sent[int32(n.index)]++
			check(t, bells.Send(n.server.Everyone().WorldWide(), bell{int32(n.index), sent[int32(n.index)]}))
		}
	}
	for _, n := range s.nodes {
		riddles.Handle(n.server, func(_ *afterimage.Peer, q note, reply func(note, error)) { reply(q, nil) })
	}
	s.run(2 * time.Second)
	s.step = func(n *node, step *afterimage.Step) {
		for peer, m := range notes.Received(n.server) {
			hear(peer, m.Number)
		}
		for peer := range n.server.Peers() {
			if in := sticks.In(step).From(peer).Value; in.Fire && in.Target == target {
				aimed++
			}
		}
		ring(n, bells)
	}
	step2 := func(n *node, step *afterimage.Step) {
		for peer, m := range notes2.Received(n.server) {
			hear(peer, m.Number)
		}
		for e, own := range ships2.Table(n.server).All() {
			in := sticks2.In(step).For(e).Value
			if own.Pos.X += float32(float32(in.X) * float32(in.Boost) * step.Dt); in.Fire {
				own.Shots++
			}
			if in.Fire && in.Target == target {
				aimed++
			}
		}
		ring(n, bells2)
	}
	var own *ship
	p.onFrame = func() {
		for b := range bells.Heard(p.Client) {
			heard.add(b)
		}
		for _, value := range ships.View(p.Client).Owned() {
			if own = cmp.Or(own, value); own != value {
				t.Fatal("the ship's value has moved")
			}
		}
		if p.stick.Target, _ = p.rock(1); p.stick.Target == 0 || rocks.View(p.Client).Len() != 2 {
			t.Fatalf("the player sees %d rocks", rocks.View(p.Client).Len())
		} else if !talking {
			p.stick.X = 0
			return
		}
		p.pace(12)
		if p.talk(t); s.frames%20 == 0 {
			p.stick.Fire, shots, asked = true, shots+1, asked+1
			check(t, riddles.Ask(p.Client, note{}, time.Minute, func(_ note, err error) { check(t, err); answered++ }))
		}
	}
	s.nodes[1].update(step2)
	s.run(15 * time.Second)
	s.nodes[0].update(step2)
	s.run(8 * time.Second)
	talking = false
	s.run(3 * time.Second)

	_, peer := p.where()
	heard.want(sent)
	if got := peer.Data().(*account).heard; got != p.sent || answered != asked || own.Shots != shots || aimed != shots {
		t.Errorf("%d of %d notes, %d of %d answers, and %d of %d shots, of which %d were aimed", got, p.sent, answered, asked, own.Shots, shots, aimed)
	}
	if crossings < 6 || p.interruptions > 0 || p.ownSpawns != 2 || len(p.Differences()) == 0 {
		t.Errorf("%d crossings, %d interruptions, %d own spawns", crossings, p.interruptions, p.ownSpawns)
	}
}

func TestAnOlderServerCarriesWhatItDoesNotKnowAndIsNotGivenWhatItCannot(t *testing.T) {
	s := newSim(t, "perfect", halves)
	old, east := s.nodes[0], s.nodes[1]
	east.update(func(*node, *afterimage.Step) {})
	s.run(2 * time.Second)
	mined := ore{"tin", []int16{3, -4}}
	e := rocks2.Table(east.server).Spawn(rock2{Pos: geom.Vec3{X: 5}, Ore: mined, Hits: 3})
	stray := comets.Table(east.server).Spawn(comet{Pos: geom.Vec3{X: -5}})
	s.run(time.Second)
	if mirror, _ := rocks.Table(old.server).Peek(e); mirror.Hits != 3 || mirror.Pos.X != 5 {
		t.Fatalf("the older server's mirror is %+v", mirror)
	}
	r2, _ := rocks2.Table(east.server).Get(e)
	r2.Pos.X = -5
	s.run(time.Second)
	old.beginMove()
	s.run(2 * time.Second)
	r, _ := rocks.Table(old.server).Get(e)
	r.Pos.X, r.Hits = 5, 0
	s.run(time.Second)
	if back, ok := rocks2.Table(east.server).Get(e); !ok || !reflect.DeepEqual(back.Ore, mined) || back.Hits != 0 {
		t.Errorf("it came back as %+v", back)
	}
	if east.server.Mirrored(stray) {
		t.Error("the comet has gone to a server that lacks its type")
	}
	old.update(func(*node, *afterimage.Step) {})
	if s.run(3 * time.Second); comets.Table(old.server).Len() != 1 {
		t.Error("the comet has not crossed after the update")
	}
}

func TestEnumsKeepTheirNamesInCheckpointsMirrorsAndHandovers(t *testing.T) {
	const oldTin, oldGold, newGold, newTin, top = 0, 1, 0, 1, 2
	s := newSim(t, "perfect", halves)
	old, east := s.nodes[0], s.nodes[1]
	e := rocks.Table(east.server).Spawn(rock{Pos: geom.Vec3{X: 5}, Metal: oldTin})
	east.update(func(*node, *afterimage.Step) {})
	s.run(2 * time.Second)
	updated, _ := rocks2.Table(east.server).Get(e)
	if updated.Metal != newTin {
		t.Fatalf("after the update it is %+v", updated)
	}
	updated.Metal, updated.Grade = newGold, top
	s.run(time.Second)
	if mirror, _ := rocks.Table(old.server).Peek(e); mirror.Metal != oldGold {
		t.Fatalf("the older server's mirror is %+v", mirror)
	}
	updated.Pos.X = -5
	s.run(time.Second)
	crossed, ok := rocks.Table(old.server).Get(e)
	if !ok || crossed.Metal != oldGold {
		t.Fatalf("it crossed as %+v", crossed)
	}
	crossed.Pos.X, crossed.Metal = 5, oldTin
	s.run(time.Second)
	if back, ok := rocks2.Table(east.server).Get(e); !ok || back.Metal != newTin || back.Grade != top {
		t.Errorf("it came back as %+v", back)
	}
}

func TestAPlayerKeepsItsGroupWhenTheNextVersionPutsAnotherTypesRuleFirst(t *testing.T) {
	s := newSim(t, "perfect", halves)
	n := s.nodes[0]
	rocks.Table(n.server).Spawn(rock{Pos: geom.Vec3{X: -20}, stealthy: true})
	p := s.join("Ann", geom.Vec3{X: -20})
	s.run(time.Second)
	_, peer := p.where()
	n.rule.Assign(peer, true)
	s.run(time.Second)

	n.update(nil)
	seesComets := false
	n.open = func(opened *node) {
		opened.game = func(*node, *afterimage.Step) {}
		afterimage.NewRule(comets.Table(opened.server), func(*comet) bool { return true },
			func(group, _ bool) bool { seesComets = seesComets || group; return group })
		afterimage.NewRule(rocks2.Table(opened.server), func(r *rock2) bool { return r.stealthy },
			func(group, stealthy bool) bool { return group || !stealthy })
	}
	s.run(2 * time.Second)
	comets.Table(n.server).Spawn(comet{Pos: geom.Vec3{X: -20}})
	if s.run(time.Second); rocks.View(p.Client).Len() != 1 || seesComets {
		t.Errorf("the player sees %d rocks; is in the comets' group: %v", rocks.View(p.Client).Len(), seesComets)
	}
}

func TestAPlayerWhoseGroupHasAnAppendedValueStaysOnAnOlderServer(t *testing.T) {
	type older struct {
		Side uint8 `net:"enum=red|blue"`
	}
	type newer struct {
		Side uint8 `net:"enum=red|blue|green"`
	}
	const green = 2
	s := newSim(t, "perfect", halves)
	n, p := s.nodes[0], s.join("Ann", geom.Vec3{X: -20})
	s.run(time.Second)
	var rule *afterimage.Rule[newer]
	n.update(nil)
	n.open = func(opened *node) {
		opened.game = func(*node, *afterimage.Step) {}
		rule = afterimage.NewRule(comets.Table(opened.server), func(*comet) bool { return true }, func(newer, bool) bool { return true })
	}
	s.run(2 * time.Second)
	_, peer := p.where()
	rule.Assign(peer, newer{green})

	n.update(nil)
	n.open = func(opened *node) {
		opened.game = func(*node, *afterimage.Step) {}
		afterimage.NewRule(comets.Table(opened.server), func(*comet) bool { return true }, func(g older, _ bool) bool { return g.Side == green })
	}
	s.run(2 * time.Second)
	comets.Table(n.server).Spawn(comet{Pos: geom.Vec3{X: -20}})
	s.run(time.Second)
	if _, peer = p.where(); peer == nil || peer.Stats().InView != 3 { // its ship, its purse and the comet
		t.Error("the player has lost its session or its group")
	}
}
