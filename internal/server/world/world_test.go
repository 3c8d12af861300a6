package world

import (
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

type (
	ref  uint64
	unit struct {
		Parent ref       `net:"parent"`
		Pos    geom.Vec3 `net:"position,step=0.125,teleport=100"`
		Health int8      `net:"min=0,max=100"`
		Name   string
		Target ref
		Hits   int32 `net:"reliable"`
		Gold   int32 `net:"owner"`
		Plan   int32 `net:"team"`
	}
	score struct{ Points int32 }
)

// A fixture is a World of units and scores, with 20 frames a second.
type fixture struct {
	*World
	units, scores *Kind
	frame         int64
	released      []uint64
	log           strings.Builder
}

func newFixture(t *testing.T) *fixture {
	f := new(fixture)
	f.World = New(Config{
		Cadence: clock.Cadence{TickRate: 20, SendRate: 20}, HistoryFrames: 30, Log: slog.New(slog.NewTextHandler(&f.log, nil)),
	})
	f.units, f.scores = addKind[unit](t, f), addKind[score](t, f)
	return f
}

func addKind[T any](t *testing.T, f *fixture) *Kind {
	b, err := bind.Compile[T](bind.Options{Ref: reflect.TypeFor[ref]()})
	if err != nil {
		t.Fatal(err)
	}
	k := f.AddKind(b, Settings{})
	k.Release = func(e *Entity) { f.released = append(f.released, e.ID) }
	return k
}

func (f *fixture) spawn(x float32) (*Entity, *unit) {
	u := &unit{Pos: geom.Vec3{X: x}}
	return f.Spawn(f.units, unsafe.Pointer(u)), u
}

// capture runs a frame as far as where its packets would be built.
func (f *fixture) capture() {
	f.frame++
	f.UpdateHierarchy()
	var c Capturer
	for _, k := range f.Kinds {
		for _, e := range k.Awake {
			c.Capture(f.World, e, f.frame)
		}
	}
	f.Sweep()
}

func (f *fixture) run(frames int) {
	for range frames {
		f.capture()
		f.EndFrame(f.frame)
	}
}

// stored returns the fields of fixed size that a history holds for a frame.
func stored(state *AudienceState, frame int64) (u unit) {
	state.Audience.Projection.SetRow(unsafe.Pointer(&u), state.Row(state.At(frame)))
	return u
}

func TestIDsAreNeverReusedAndSortByAge(t *testing.T) {
	for _, region := range []bool{false, true} {
		f, random := newFixture(t), rand.New(rand.NewPCG(1, 0))
		if region {
			f.BecomeRegion(3)
		}
		var ids []uint64
		live := map[uint64]*Entity{}
		for range 3000 {
			e, _ := f.spawn(0)
			if len(ids) > 0 && e.ID <= ids[len(ids)-1] {
				t.Fatalf("ID %x follows %x", e.ID, ids[len(ids)-1])
			}
			ids, live[e.ID] = append(ids, e.ID), e
			if f.Len() > 300 {
				victim := f.units.All[random.IntN(f.Len())]
				delete(live, victim.ID)
				f.Destroy(victim)
			}
			if random.IntN(20) == 0 {
				f.run(1)
			}
		}
		for _, id := range append(ids, 0, ids[len(ids)-1]+1<<IndexBits, MaxEntities-1) {
			if f.Find(id) != live[id] {
				t.Fatalf("region %v: ID %x finds the wrong entity", region, id)
			}
		}
		if f.Len() != len(live) || len(f.units.All) != len(live) || f.Capacity() > 2*len(live) {
			t.Errorf("%d live: Len is %d, All has %d, Capacity is %d", len(live), f.Len(), len(f.units.All), f.Capacity())
		}
	}
}

func TestAnEntityKeepsItsIDInAnotherRegion(t *testing.T) {
	a, b := newFixture(t), newFixture(t)
	a.BecomeRegion(1)
	b.BecomeRegion(2)
	fromA, _ := a.spawn(0)
	fromB, _ := b.spawn(0)
	for range 2 { // it may come back
		e := b.Admit(b.units, unsafe.Pointer(new(unit)), fromA.ID)
		b.SetMirrored(e, true)
		if b.Find(fromA.ID) != e || b.Find(fromB.ID) != fromB || b.units.Mirrored != 1 {
			t.Fatalf("IDs %x and %x, with %d mirrored", fromA.ID, fromB.ID, b.units.Mirrored)
		}
		b.Withdraw(e)
		if b.Find(fromA.ID) != nil || !e.Elsewhere || b.units.Mirrored != 0 {
			t.Fatal("it was not withdrawn")
		}
		b.run(1)
	}
}

func TestADestroyedEntityLastsUntilTheEndOfTheNextFrame(t *testing.T) {
	f := newFixture(t)
	first, _ := f.spawn(0)
	e, _ := f.spawn(7)
	last, _ := f.spawn(0)
	f.run(1)
	id, index := e.ID, e.Index
	f.Destroy(e)
	early, _ := f.spawn(0)
	f.capture()
	if f.Find(id) != nil || !slices.Contains(f.Invalidated, index) || !slices.Equal(f.units.Awake, []*Entity{first, last, early}) {
		t.Error("observers and loops would not notice that it has gone")
	}
	if early.Index == index || len(f.released) > 0 || stored(&e.Public, 1).Pos.X != 7 {
		t.Error("it was freed before observers could drop it")
	}
	f.EndFrame(f.frame)
	next, _ := f.spawn(0)
	if !slices.Equal(f.released, []uint64{id}) || next.Index != index || next.Captured() {
		t.Errorf("released %x; the next has Index %d, want a fresh entity at %d", f.released, next.Index, index)
	}
}

func TestGlobalsAreThoseWithoutAPositionOrSetSo(t *testing.T) {
	f := newFixture(t)
	e, _ := f.spawn(0)
	f.SetGlobal(e, true)
	board := f.Spawn(f.scores, unsafe.Pointer(new(score)))
	f.SetGlobal(board, false)
	if !slices.Equal(f.Globals, []*Entity{e, board}) || f.CullInfo[e.Index].Reach != Everywhere {
		t.Fatalf("%d are global, want both", len(f.Globals))
	}
	f.SetExtent(e, 3)
	f.SetGlobal(e, false)
	if !slices.Equal(f.Globals, []*Entity{board}) || f.CullInfo[e.Index].Reach != 3 {
		t.Fatalf("%d are global, and the unit's reach is %v", len(f.Globals), f.CullInfo[e.Index].Reach)
	}
	f.Destroy(board)
	if len(f.Globals) != 0 {
		t.Error("a destroyed entity is still global")
	}
}

func TestASleeperIsCapturedUntilItsRestIsOnRecord(t *testing.T) {
	f := newFixture(t)
	e, u := f.spawn(0)
	f.run(1)
	u.Pos.X, e.Asleep = 1, true
	f.run(1)
	if e.Dormant {
		t.Fatal("it is dormant while clients would extrapolate it")
	}
	f.capture()
	if !e.Dormant || len(f.units.Awake) != 0 || !slices.Equal(f.NewlyDormant, []*Entity{e}) {
		t.Fatal("it is not dormant at rest")
	}
	f.EndFrame(f.frame)
	u.Health = 5
	f.run(1)
	if f.Changes[e.Index] != Resting*everyViewer || stored(&e.Public, f.frame).Health != 0 {
		t.Fatalf("a dormant entity has the changes %b", f.Changes[e.Index])
	}

	f.Touch(e)
	f.run(1)
	if stored(&e.Public, f.frame).Health != 5 || !e.Dormant {
		t.Fatal("Touch must have it captured once, and leave it asleep")
	}
	f.Wake(e)
	f.Wake(e)
	f.run(3)
	if e.Asleep || e.Dormant || len(f.units.Awake) != 1 {
		t.Fatalf("after waking, it is listed %d times", len(f.units.Awake))
	}
}
