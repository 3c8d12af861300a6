package test

import (
	"bytes"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func TestEditLeavesAnUnpredictedFieldAlone(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant})
	w.onPress(func(item *Item) { item.Health -= 10 })
	item, p := w.Spawn(Item{Health: 100}), w.enter()
	w.refuse(p, true)
	health := valuesOf(p, func() int32 { return p.find(item).Health })
	p.press("count", item)
	w.run(second)
	equal(t, "health", *health, []int32{100})
}

func TestReliableFieldSkipsNoValueUnderAnEdit(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant})
	w.onPress(func(item *Item) { item.Stage = -1 })
	item, p := w.Spawn(Item{}), w.enter()
	w.refuse(p, true)
	var seen, want []int32
	p.OnFrame = func() {
		for _, c := range p.Changed() {
			if c.New.Stage > 0 {
				seen = append(seen, c.New.Stage)
			}
		}
	}
	for stage := range int32(20) {
		if w.edit(item).Stage, want = stage+1, append(want, stage+1); stage == 8 {
			p.press("count", item)
		}
		w.tick()
	}
	w.run(second)
	equal(t, "the server's values", seen, want)
}

func TestReferencesToWhatAStepDestroysGoToZero(t *testing.T) {
	for refused, want := range map[bool][]bool{false: {true, false}, true: {true, false, true}} {
		w := newWorkshop(t, setup{profile: distant})
		coin := w.Spawn(Item{})
		sign, p := w.Spawn(Item{Next: coin}), w.enter()
		hand, _ := w.hands.Table(w.Server).Get(p.hand)
		hand.Held, hand.Refused = coin, refused
		w.run(second)
		before := p.Client.Stats().Corrections
		refers := valuesOf(p, func() bool {
			_, found := p.Get(p.find(sign).Next)
			equal(t, "the reference names something", found, p.find(sign).Next != 0)
			return found
		})
		p.press("destroy", coin)
		w.run(2 * second)
		equal(t, "references", *refers, want)
		equal(t, "corrected", p.Client.Stats().Corrections > before, refused)
	}
}

func TestConfirmedMoveIsNotFadedInAgainAfterAnOutage(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant, tickRate: 30})
	w.onPress(func(item *Item) { item.Pos.X = 5 })
	item, p := w.Spawn(Item{}), w.enter()
	places := valuesOf(p, func() string { return fmt.Sprintf("%.1f", p.find(item).Pos.X) })
	p.press("count", item)
	w.run(70 * ms)
	p.Down.SetOutage(true)
	w.run(500 * ms)
	p.Down.SetOutage(false)
	w.run(3 * second)
	equal(t, "places", *places, []string{"0.0", "5.0"})
}

func TestWrongSpawnIsNamedAsAMisprediction(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant, entity: ownerPredicts})
	w.do = func(s *afterimage.Step, hand afterimage.Entity, _ Deed) { w.kind.In(s).Spawn(hand, Item{}) }
	p := w.enter()
	p.Simulate(nil)
	w.refuse(p, true)
	counts := valuesOf(p, p.Len)
	p.Set(Deed{Do: true, What: "count"})
	w.run(second)
	wrong := p.Client.Stats().Misprediction
	equal(t, "on screen", *counts, []int{0, 1, 0})
	equal(t, "cause", []string{wrong.Field, wrong.Predicted, wrong.Actual}, []string{"Item", "spawned", "absent"})
}

func TestPlayerWithNoEntityPredictsItsEdits(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant})
	w.network.Step = func(s *afterimage.Step) {
		for _, in := range w.deeds.In(s).All() {
			if item, ok := w.kind.In(s).Get(in.Value.Target); ok && in.Value.Do {
				item.Count++
			}
		}
	}
	item, p := w.Spawn(Item{}), &worker{player: w.join()}
	p.Outbox = w.deeds.Outbox(p.Client)
	p.Client.PredictWorld(w.network.Step, nil)
	p.Set(Deed{What: "count"})
	w.run(3 * second)
	counts := valuesOf(p, func() uint8 { return p.find(item).Count })
	p.press("count", item)
	for _, wait := range []time.Duration{100 * ms, second} {
		w.run(wait)
		equal(t, "counts", *counts, []uint8{0, 1})
	}
}

func TestRewindHasWhatThePlayersStepChanged(t *testing.T) {
	for _, what := range []string{"open", "grab", "destroy"} {
		w := newWorkshop(t, setup{profile: distant})
		door, p := w.Spawn(Item{Pos: at(2)}), w.enter()
		var drawn, judged []string
		w.network.Step = func(s *afterimage.Step) {
			w.step(s)
			if item, ok := w.Get(door); ok {
				item.Count++ // which the player sees late
			}
			if in := w.deeds.In(s).For(p.hand); in.Value.Do && in.Value.Target == 0 {
				item := maps.Collect(w.RewoundNear(in.Rewind, at(2), 1))[door]
				judged = append(judged, fmt.Sprint(item.Open, item.Holder != 0, item.Count))
			}
		}
		w.run(second)
		name := p.nameOf(door)
		p.press(what, door)
		for range 6 {
			w.run(100 * ms)
			item, ok := p.Get(name)
			if !ok {
				item = new(Item)
			}
			drawn = append(drawn, fmt.Sprint(item.Open, item.Holder != 0, item.Count))
			p.Set(Deed{Do: true, What: "count"})
		}
		w.run(second)
		equal(t, what, judged, drawn)
	}
}

func TestRewindHasEveryFieldThatAStepChangedHoweverMany(t *testing.T) {
	type row struct{ Cells [16]uint8 }
	type board struct {
		Pos                          geom.Vec3 `net:"position"`
		A, B, C, D, E, F, G, H, I, J row
	}
	var hands afterimage.EntityType[Hand]
	var deeds afterimage.InputType[Deed]
	g := newGame[board](t, setup{profile: distant, declare: func(schema *afterimage.Schema) {
		hands = afterimage.Entities[Hand](schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
		deeds = afterimage.Inputs[Deed](schema)
	}})
	full := row{[16]uint8(bytes.Repeat([]byte{1}, 16))}
	filled := board{geom.Vec3{}, full, full, full, full, full, full, full, full, full, full}
	fill := func(s *afterimage.Step, _ afterimage.Entity, _ *Hand, in Deed) {
		if b, ok := g.kind.In(s).Get(in.Target); ok && in.Do {
			*b = filled
		}
	}
	e, p := g.Spawn(board{}), g.join()
	hand, outbox := hands.Table(g.Server).SpawnFor(p.Peer(), Hand{}), deeds.Outbox(p.Client)
	afterimage.Predict(hands.View(p.Client), outbox, fill)
	var judged []board
	g.network.Step = func(s *afterimage.Step) {
		in := deeds.In(s).For(hand)
		if fill(s, hand, nil, in.Value); in.Value.Do && in.Value.Target == 0 {
			judged = append(judged, maps.Collect(g.RewoundNear(in.Rewind, at(0), 1))[e])
		}
	}
	outbox.Set(Deed{What: "count"})
	g.run(3 * second)
	outbox.Set(Deed{Do: true, What: "count", Target: p.nameOf(e)})
	g.run(100 * ms)
	equal(t, "drawn", *p.find(e), filled)
	outbox.Set(Deed{Do: true, What: "count"})
	g.run(second)
	equal(t, "judged", judged, []board{filled})
}
