package test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Hand is a player who does things to Items.
type Hand struct {
	Pos     geom.Vec3 `net:"position,step=0.01"`
	Held    afterimage.Entity
	Refused bool `net:"server"` // which no client can foresee
}

// An Item is never predicted, but shared steps change it.
type Item struct {
	Holder afterimage.Entity `net:"parent"`
	Pos    geom.Vec3         `net:"position,step=0.01"`
	Count  uint8
	Open   bool   `net:"reliable"`
	Tiles  []byte `net:"len=64"`
	Stage  int32  `net:"reliable"`
	Health int32  `net:"unpredicted"`
	Next   afterimage.Entity
	Secret int32 `net:"server"`
}

// A Deed is a player's input.
type Deed struct {
	Walk   int8
	Do     bool   `net:"press"`
	What   string `net:"enum=count|open|dig|destroy|grab|drop|all"`
	Target afterimage.Entity
}

type workshop struct {
	*game[Item]
	hands afterimage.EntityType[Hand]
	deeds afterimage.InputType[Deed]
	// do, if set, is what every press does.
	do func(s *afterimage.Step, hand afterimage.Entity, in Deed)
}

func newWorkshop(t *testing.T, s setup) *workshop {
	w := &workshop{}
	s.declare = func(schema *afterimage.Schema) {
		w.hands = afterimage.Entities[Hand](schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
		w.deeds = afterimage.Inputs[Deed](schema)
	}
	w.game = newGame[Item](t, s)
	w.network.Step = w.step
	return w
}

func (w *workshop) step(s *afterimage.Step) {
	for e, hand := range w.hands.In(s).Simulated() {
		w.act(s, e, hand, w.deeds.In(s).For(e).Value)
	}
}

func (w *workshop) act(s *afterimage.Step, e afterimage.Entity, hand *Hand, in Deed) {
	hand.Pos.X += float32(in.Walk) * s.Dt
	if !in.Do || hand.Refused {
		return
	}
	if w.do != nil {
		w.do(s, e, in)
		return
	}
	if in.What == "all" {
		for _, item := range w.kind.In(s).All() {
			item.Count++
		}
		return
	}
	item, ok := w.kind.In(s).Get(in.Target)
	switch {
	case !ok:
	case in.What == "count":
		item.Count++
		item.Secret++
	case in.What == "open":
		item.Open = !item.Open
	case in.What == "dig":
		item.Tiles[1]++
	case in.What == "destroy":
		s.Destroy(in.Target)
	case in.What == "grab":
		check(w.t, s.Attach(in.Target, e))
	case in.What == "drop":
		s.Detach(in.Target)
	}
}

type worker struct {
	*player[Item]
	*afterimage.Outbox[Deed]
	hand afterimage.Entity
}

func (w *workshop) enter() *worker {
	p := &worker{player: w.join()}
	p.Outbox, p.hand = w.deeds.Outbox(p.Client), w.hands.Table(w.Server).SpawnFor(p.Peer(), Hand{})
	afterimage.Predict(w.hands.View(p.Client), p.Outbox, w.act)
	p.Set(Deed{What: "count"})
	w.run(3 * second)
	return p
}

func (w *workshop) refuse(p *worker, refused bool) {
	hand, _ := w.hands.Table(w.Server).Get(p.hand)
	hand.Refused = refused
}

// onPress has every press change its target.
func (w *workshop) onPress(change func(*Item)) {
	w.do = func(s *afterimage.Step, _ afterimage.Entity, in Deed) {
		if item, ok := w.kind.In(s).Get(in.Target); ok {
			change(item)
		}
	}
}

func (p *worker) press(what string, target afterimage.Entity) {
	p.Set(Deed{Do: true, What: what, Target: p.nameOf(target)})
}

// valuesOf returns a list that grows whenever a frame changes what read returns.
func valuesOf[T comparable](p *worker, read func() T) *[]T {
	values := &[]T{read()}
	p.OnFrame = func() {
		if v := read(); v != (*values)[len(*values)-1] {
			*values = append(*values, v)
		}
	}
	return values
}

var distant = nettest.Profile{RoundTrip: 200 * ms}

func describeItem(item *Item) string {
	return fmt.Sprintf("%v %d %v %d", item.Holder != 0, item.Count, item.Open, item.Tiles)
}

// follow keeps a copy of the items from events alone, checks it in every frame, and returns the looks that one has had.
func (p *worker) follow(t *testing.T, name afterimage.Entity) *[]string {
	copies, looks := map[afterimage.Entity]string{}, new([]string)
	for e, item := range p.All() {
		copies[e] = describeItem(item)
	}
	p.OnFrame = func() {
		for e := range p.Despawned() {
			equal(t, "what despawns was there", copies[e] != "", true)
			delete(copies, e)
		}
		fresh := map[afterimage.Entity]bool{}
		for e, item := range p.Spawned() {
			equal(t, "what spawns was not there", copies[e], "")
			copies[e], fresh[e] = describeItem(item), true
		}
		for e, c := range p.Changed() {
			if !fresh[e] {
				equal(t, "the old value of a change", describeItem(c.Old), copies[e])
				copies[e] = describeItem(c.New)
			}
		}
		equal(t, "items", p.Len(), len(copies))
		for e, item := range p.All() {
			equal(t, "an item by its events", copies[e], describeItem(item))
		}
		if look := cmp.Or(copies[name], "gone"); len(*looks) == 0 || (*looks)[len(*looks)-1] != look {
			*looks = append(*looks, look)
		}
	}
	return looks
}

func TestChangeToTheWorldShowsAtOnceAndStaysOrIsUndone(t *testing.T) {
	const before = "false 0 false [0 0]"
	for what, after := range map[string]string{
		"count": "false 1 false [0 0]", "all": "false 1 false [0 0]", "open": "false 0 true [0 0]", "dig": "false 0 false [0 1]",
		"destroy": "gone", "grab": "true 0 false [0 0]",
	} {
		for seed := range uint64(12) {
			t.Run(fmt.Sprint(what, seed), func(t *testing.T) {
				s := setup{profile: []nettest.Profile{nettest.Clean, nettest.Bad}[seed/2%2], seed: seed}
				if seed >= 8 {
					s.server.SendRate, s.entity.Interval = 7, second
				}
				w, refused := newWorkshop(t, s), seed%2 == 1
				item := w.Spawn(Item{Pos: at(1), Tiles: []byte{0, 0}})
				p := w.enter()
				w.refuse(p, refused)
				name := p.nameOf(item)
				looks := p.follow(t, name)
				w.tick()
				p.Set(Deed{Do: true, What: what, Target: name})
				w.run(100 * ms)
				equal(t, "within two ticks", *looks, []string{before, after})
				w.run(3 * second)
				if refused {
					equal(t, "refused", *looks, []string{before, after, before})
					equal(t, "corrections", p.Client.Stats().Corrections, 1)
				} else {
					equal(t, "confirmed", *looks, []string{before, after})
					equal(t, "corrections", p.Client.Stats().Corrections, 0)
				}
				w.settle()
			})
		}
	}
}

func TestEditsBuildOnEachOtherAndOnTheServersValue(t *testing.T) {
	w := newWorkshop(t, setup{profile: nettest.Profile{RoundTrip: 400 * ms}})
	item := w.Spawn(Item{})
	p := w.enter()
	looks := p.follow(t, p.nameOf(item))
	w.edit(item).Count = 10 // which the client has yet to hear of
	for range 12 {
		p.Set(Deed{Do: true, What: "count", Target: p.nameOf(item)})
		w.run(100 * ms)
	}
	equal(t, "before the last has been answered", p.find(item).Count, 22)
	w.run(second)
	equal(t, "last look", (*looks)[len(*looks)-1], "false 22 false []")
	equal(t, "what never travels", p.find(item).Secret, 0)
	w.settle()
}

func TestCarriedItemNeverLeapsWhenItIsGrabbedOrDropped(t *testing.T) {
	w := newWorkshop(t, setup{profile: nettest.Profile{RoundTrip: 200 * ms}})
	item := w.Spawn(Item{Pos: at(1)})
	p := w.enter()
	name := p.nameOf(item)
	longest := longestStep(p.Player, func() geom.Vec3 { return p.Transform(name).Pos })
	for _, what := range []string{"grab", "drop"} {
		p.Set(Deed{Walk: 3, Do: true, What: what, Target: name})
		w.run(2 * second)
	}
	between(t, "carried", p.Transform(name).Pos.X, 6.5, 7.5)
	between(t, "longest step", longest(), 0.04, 0.2) // a tick's travel is 0.15
	p.Set(Deed{What: "count"})
	check(t, w.network.Settle())
}

func TestPredictedEntityIsDestroyedAtOnceAndComesBackIfWrong(t *testing.T) {
	for _, serverAgrees := range []bool{true, false} {
		y := newYard(t, setup{profile: nettest.Bad, seed: 3})
		expire := func(s *afterimage.Step, e afterimage.Entity, shell *Shell, pad Pad) {
			if flyShell(s, e, shell, pad); shell.Age == 12 && (serverAgrees || s.Server() == nil) {
				s.Destroy(e)
			}
		}
		y.network.Step = func(s *afterimage.Step) {
			for e, pawn := range y.All() {
				y.walk(s, e, pawn, y.pads.In(s).For(e).Value)
			}
			for e, shell := range y.shells.In(s).Simulated() {
				expire(s, e, shell, Pad{})
			}
		}
		p := y.enterWith(afterimage.ClientConfig{}, func(p *pilot) {
			afterimage.Predict(p.View, p.Outbox, y.walk)
			afterimage.Predict(p.shells, p.Outbox, expire)
		})
		var events []string
		p.OnFrame = func() {
			for e, d := range p.shells.Despawned() {
				events = append(events, fmt.Sprint("x", e, d.Destroyed, d.Value.Age))
			}
			for e := range p.shells.Spawned() {
				events = append(events, fmt.Sprint("+", e))
			}
		}
		p.Set(Pad{Fire: true})
		y.run(3 * second)
		want := []string{"+2", "x2 true 12", "+2"}
		if serverAgrees {
			want = want[:2]
		} else {
			m := p.Client.Stats().Misprediction
			equal(t, "misprediction", []string{m.Field, m.Predicted, m.Actual}, []string{"Shell", "destroyed", "alive"})
		}
		equal(t, "events", events, want)
	}
}

func TestPlayersWhoChangeTheSameThingsEndUpWithTheServersWorld(t *testing.T) {
	skipIfRacing(t)
	deeds := []string{"count", "open", "dig", "destroy", "grab", "drop", "all"}
	for seed := range uint64(30) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := setup{profile: nettest.Bad, seed: seed, server: afterimage.ServerConfig{ViewRadius: 6, SendRate: 20 - 10*int(seed%2)}}
			s.server.Tolerance.Distance = 0.1 * float32(seed%3)
			w := newWorkshop(t, s)
			players := []*worker{w.enter(), w.enter(), w.enter()}
			for _, p := range players {
				p.follow(t, 0)
			}
			for range 200 {
				if w.Len() < 5 {
					w.Spawn(Item{Pos: w.somewhere(5), Tiles: []byte{0, 0}})
				}
				p := players[w.random.IntN(len(players))]
				w.refuse(p, w.random.IntN(4) == 0)
				p.Down.SetOutage(w.random.IntN(25) == 0)
				deed := Deed{Walk: int8(w.random.IntN(9) - 4), Do: true, What: deeds[w.random.IntN(len(deeds))]}
				for e := range p.All() {
					if deed.Target == 0 || w.random.IntN(3) == 0 {
						deed.Target = e
					}
				}
				p.Set(deed)
				w.tick()
			}
			for _, p := range players {
				p.Down.SetOutage(false)
				p.Set(Deed{What: "count"})
			}
			w.run(3 * second)
			check(t, w.network.Settle())
			for _, p := range players {
				for e := range p.All() {
					between(t, "distance from the server's", p.Transform(e).Pos.Distance(w.Transform(p.ServerEntity(e)).Pos), 0, 0.03)
				}
			}
		})
	}
}

func TestPredictedPawnKeepsItsStrideWhenItsStepBoardsAndLeavesADeck(t *testing.T) {
	y := newYard(t, setup{profile: nettest.Clean})
	y.crates.Spawn(Crate{Pos: geom.Vec3{X: 500, Z: 7}})
	board := func(s *afterimage.Step, e afterimage.Entity, pawn *Pawn, pad Pad) {
		pawn.Pos.X += 3 * s.Dt
		for deck := range y.crateKind.In(s).All() {
			if pad.Fire && pawn.Deck == 0 {
				check(t, s.Attach(e, deck))
			} else if pad.Fire {
				s.Detach(e)
			}
		}
	}
	y.network.Step = func(s *afterimage.Step) {
		for e, pawn := range y.All() {
			board(s, e, pawn, y.pads.In(s).For(e).Value)
		}
	}
	p := y.enterWith(afterimage.ClientConfig{}, func(p *pilot) { afterimage.Predict(p.View, p.Outbox, board) })
	name := p.nameOf(p.pawn)
	last := p.Transform(name).Pos
	p.OnFrame = func() {
		between(t, "stride", p.Transform(name).Pos.X-last.X, 0.04, 0.06)
		last = p.Transform(name).Pos
	}
	for _, aboard := range []bool{true, false} {
		p.Set(Pad{Fire: true})
		y.run(second)
		equal(t, "aboard", p.find(p.pawn).Deck != 0, aboard)
	}
	equal(t, "corrections", p.corrections(), 0)
}
