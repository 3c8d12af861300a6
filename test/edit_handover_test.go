package test

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func TestEditOfADelegatedEntityCountsOnceOrIsUndone(t *testing.T) {
	for refused, want := range map[bool][]uint8{false: {0, 1}, true: {0, 1, 0}} {
		w := newWorkshop(t, setup{profile: distant})
		item, p := w.Spawn(Item{}), w.enter()
		check(t, w.Delegate(item, p.Peer(), func(_, _ *Item) bool { return true }))
		w.run(2 * second)
		w.refuse(p, refused)
		counts := valuesOf(p, func() uint8 { return p.find(item).Count })
		p.press("count", item)
		for range 6 {
			hand, _ := w.hands.Table(w.Server).Get(p.hand)
			hand.Pos.Y++ // for a replay
			w.tick()
		}
		w.run(2 * second)
		equal(t, "on screen", *counts, want)
		equal(t, "on the server", w.edit(item).Count, want[len(want)-1])
	}
}

func TestRefusedGrabLeavesADelegatedEntityWhereItWas(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant})
	item, p := w.Spawn(Item{Pos: at(1)}), w.enter()
	hand, _ := w.hands.Table(w.Server).Get(p.hand)
	hand.Pos, hand.Refused = at(20), true
	check(t, w.Delegate(item, p.Peer(), func(_, _ *Item) bool { return true }))
	w.run(2 * second)
	p.press("grab", item)
	w.run(2 * second)
	equal(t, "on the server and on screen", []geom.Vec3{w.Transform(item).Pos, p.Transform(p.nameOf(item)).Pos}, []geom.Vec3{at(1), at(1)})
}

// The player owns, and so predicts, what it carries.
func TestItemThatChangesOwnerAsItIsCarriedNeverGoesBack(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant, entity: ownerPredicts})
	w.do = func(s *afterimage.Step, hand afterimage.Entity, in Deed) {
		item, _ := w.kind.In(s).Get(in.Target)
		item.Count++
		if in.What == "grab" {
			check(t, s.Attach(in.Target, hand))
		} else {
			s.Detach(in.Target)
		}
		if s.Server() != nil {
			w.SetOwner(in.Target, map[string]*afterimage.Peer{"grab": w.Owner(hand)}[in.What])
		}
	}
	item, p := w.Spawn(Item{Pos: at(1)}), w.enter()
	p.Simulate(nil)
	name := p.nameOf(item)
	longest := longestStep(p.Player, func() geom.Vec3 { return p.Transform(name).Pos })
	measure := p.OnFrame
	looks := p.follow(t, name)
	follow := p.OnFrame
	p.OnFrame = func() { measure(); follow() }
	w.tick()
	for _, what := range []string{"grab", "drop", "drop"} {
		p.Set(Deed{Walk: 3, Do: true, What: what, Target: name})
		w.run(map[string]time.Duration{"grab": 2 * second, "drop": 100 * ms}[what])
	}
	w.run(2 * second)
	equal(t, "looks", *looks, []string{"false 0 false []", "true 1 false []", "false 2 false []", "false 3 false []"})
	between(t, "longest step", longest(), 0.04, 0.2) // a tick's travel is 0.15
}

func TestCountNeverGoesBackAsAFilterTakesAnEntityAndLetsItGo(t *testing.T) {
	w := newWorkshop(t, setup{profile: distant, entity: afterimage.EntityConfig{Prediction: afterimage.PredictedByAll}})
	item, p, wanted := w.Spawn(Item{}), w.enter(), false
	p.Simulate(func(afterimage.Entity, *Item) bool { return wanted })
	counts, want := valuesOf(p, func() uint8 { return p.find(item).Count }), []uint8{0}
	for i := range uint8(50) {
		wanted, want = i >= 10 && i < 30, append(want, i+1)
		p.press("count", item)
		w.run(100 * ms)
	}
	w.run(second)
	equal(t, "counts", *counts, want)
}
