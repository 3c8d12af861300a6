package world

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/internal/schema"
)

func status(state *AudienceState) schema.Status {
	return state.Audience.Status(state.Row(state.Newest()))
}

func TestOnlyAChangeThatClientsWouldReceiveCounts(t *testing.T) {
	const rests = Resting * everyViewer
	for name, c := range map[string]struct {
		change func(*unit)
		want   Changes
	}{
		"nothing":          {func(*unit) {}, rests},
		"less than a step": {func(u *unit) { u.Pos.X = 0.01 }, rests},
		"a hidden field":   {func(u *unit) { u.Gold = 1 }, rests},
		"a number":         {func(u *unit) { u.Health = 1 }, rests | everyViewer},
		"a blob":           {func(u *unit) { u.Name = "a" }, rests | everyViewer},
		"a reference":      {func(u *unit) { u.Target = 9 }, rests | NewRefs},
		"a move":           {func(u *unit) { u.Pos.X = 1 }, everyViewer},
	} {
		f := newFixture(t)
		e, u := f.spawn(0)
		f.run(2)
		c.change(u)
		f.run(1)
		if got := f.Changes[e.Index]; got != c.want || (e.Public.Changed == f.frame) != (got&1 != 0) {
			t.Errorf("%s: got %08b and a version of frame %d, want %08b", name, got, e.Public.Changed, c.want)
		}
	}
}

func TestHistoryHoldsEachFrameAsQuantized(t *testing.T) {
	f := newFixture(t)
	e, u := f.spawn(0)
	for frame := range 25 {
		u.Pos.X = float32(frame+1) + 0.01
		f.run(1)
	}
	for frame := int64(1); frame <= f.frame; frame++ {
		if got := stored(&e.Public, frame).Pos.X; got != float32(frame) {
			t.Errorf("frame %d holds %v", frame, got)
		}
	}
	if at := f.CullInfo[e.Index].Pos; at.X != 25 {
		t.Errorf("observers find it at %v", at)
	}
}

func TestAStopIsARestAtOnceButAPauseInACreepIsNot(t *testing.T) {
	for step, want := range map[float32]int{1: 1, 0.125: creepFrames} {
		f := newFixture(t)
		e, u := f.spawn(0)
		f.run(1)
		u.Pos.X += step
		f.run(1)
		for still := 1; still <= want+2; still++ {
			f.run(1)
			if resting, changed := status(&e.Public).Resting(), e.Public.Changed == f.frame; resting != (still >= want) || changed != (still <= want) {
				t.Errorf("%d frames after a step of %v: resting %v, changed %v", still, step, resting, changed)
			}
		}
	}
}

func TestATeleportIsDeclaredOrTooFast(t *testing.T) {
	f := newFixture(t)
	e, u := f.spawn(1000)
	expect := func(what string, want uint32) {
		t.Helper()
		f.run(1)
		if got := status(&e.Public).Teleports(); got != want {
			t.Fatalf("after %s: %d teleports, want %d", what, got, want)
		}
	}
	expect("the spawn", 0)
	u.Pos.X += 4.5
	expect("a move at a speed of 90", 0)
	u.Pos.X += 5.5
	expect("a move at a speed of 110", 1)
	e.Teleport()
	expect("Teleport on the spot", 2)
}

func TestSteadyAgesEndAtTheLastChangeOfTheirKind(t *testing.T) {
	f := newFixture(t)
	e, u := f.spawn(0)
	f.run(1)
	for frame := range 11 {
		u.Pos.X++
		if frame == 7 {
			u.Health++
		}
		f.run(1)
	}
	if s := e.Public.Steady; s.Moving != 10 || s.OnlyMotion != 3 || s.Contiguous < s.Moving {
		t.Errorf("on the move: %+v", s)
	}
	f.run(1)
	if s := e.Public.Steady; s != (SteadyAges{}) {
		t.Errorf("at rest: %+v", s)
	}
}

func TestEachAudienceHasAHistoryOfItsOwn(t *testing.T) {
	f := newFixture(t)
	e, u := f.spawn(0)
	e.ChangeAccess(func(a *Access) { a.Owner, a.Team = 1, "red" })
	f.run(1)
	u.Plan = 3
	f.run(1)
	u.Gold = 5
	f.run(1)
	if changed := f.Changes[e.Index] & everyViewer; changed != 1<<schema.Owner {
		t.Errorf("a change for the owner has the bits %03b", changed)
	}
	for viewer, want := range map[schema.Viewer]struct {
		changed int64
		unit
	}{0: {1, unit{}}, schema.Teammate: {2, unit{Plan: 3}}, schema.Owner: {3, unit{Plan: 3, Gold: 5}}} {
		if state := e.For(viewer); state.Changed != want.changed || stored(state, 3) != want.unit {
			t.Errorf("viewer %d has %+v from frame %d, want %+v", viewer, stored(state, 3), state.Changed, want)
		}
	}
}

func TestANewOwnerCannotTellWhetherThereWasOneBefore(t *testing.T) {
	var rows [2][]int32
	for earlier := range rows {
		f := newFixture(t)
		e, u := f.spawn(0)
		e.ChangeAccess(func(a *Access) { a.Owner = uint64(earlier) })
		f.run(1)
		u.Pos.X++
		e.ChangeAccess(func(a *Access) { a.Owner = 2 })
		f.run(1)
		state := e.For(schema.Owner)
		rows[earlier] = state.Row(state.Newest())
	}
	if !slices.Equal(rows[0], rows[1]) {
		t.Errorf("the first owner gets %v, and a second %v", rows[0], rows[1])
	}
}

func TestEveryChangeOfAReliableFieldIsListed(t *testing.T) {
	f := newFixture(t)
	e, u := f.spawn(0)
	f.NoteFieldChanges()
	f.run(1)
	var want []int32
	for _, hits := range []int32{0, 1, 1, 0, 2} { // ticks between two frames
		if hits != u.Hits {
			want = append(want, hits)
		}
		u.Hits = hits
		u.Health++
		if hits == 2 {
			f.Destroy(e) // its last change counts too
		}
		f.NoteFieldChanges()
	}
	var got []int32
	for _, change := range f.FieldChanges {
		got = append(got, change.Lanes...)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	f.run(1)
	if len(f.FieldChanges) != 0 {
		t.Error("the changes outlast their frame")
	}
}

func TestABadValueIsCountedEachTimeAndLoggedOnce(t *testing.T) {
	f := newFixture(t)
	e, u := f.spawn(2)
	f.run(1)
	u.Health, u.Pos.X = 127, float32(math.NaN())
	f.run(3)
	if got := stored(&e.Public, f.frame); got.Health != 100 || got.Pos.X != 2 {
		t.Errorf("clients get %+v, want the limit and the last good position", got)
	}
	log := f.log.String()
	if f.Faults() != 6 || strings.Count(log, "unit.Health") != 1 || strings.Count(log, "unit.Pos") != 1 {
		t.Errorf("%d faults, with the log:\n%s", f.Faults(), log)
	}
}
