package test

import (
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

func TestANewcomersMistakesAreNamed(t *testing.T) {
	type chip struct {
		Pos geom.Vec2 `net:"position"`
	}
	type untagged struct{ Pos geom.Vec3 }
	for remedy, declare := range map[string]func(*afterimage.Schema){
		"another Name":       func(s *afterimage.Schema) { afterimage.Messages[Dot](s); afterimage.Requests[Dot, Dot](s) },
		"without the *":      func(s *afterimage.Schema) { afterimage.Entities[*Dot](s) },
		"wrap the bool":      func(s *afterimage.Schema) { afterimage.Requests[Dot, bool](s) },
		"multiply it":        func(s *afterimage.Schema) { afterimage.Entities[Dot](s, afterimage.EntityConfig{Interval: 100}) },
		"Y is no height":     func(s *afterimage.Schema) { afterimage.Entities[chip](s) },
		"seen from anywhere": func(s *afterimage.Schema) { afterimage.Entities[untagged](s) },
	} {
		var log strings.Builder
		schema := afterimage.NewSchema("mistakes", 20)
		declare(schema)
		_, err := afterimage.NewServer(schema, afterimage.ServerConfig{
			ViewRadius: 10, IgnoreHeight: true, Logger: slog.New(slog.NewTextHandler(&log, nil)),
		})
		if said := fmt.Sprint(err, &log); !strings.Contains(said, remedy) {
			t.Errorf("%q does not say %q", said, remedy)
		}
	}
}

func TestATableInAPredictionPanicsWithTheRemedy(t *testing.T) {
	defer func() { mentions(t, fmt.Errorf("%v", recover()), "In(step)") }()
	newGame[Dot](t, setup{}).kind.Table(new(afterimage.Step).Server())
}

func panicOf(f func()) (fault error) {
	defer func() {
		if r := recover(); r != nil {
			fault = fmt.Errorf("%v", r)
		}
	}()
	f()
	return nil
}

func TestServerIsWholeAfterAPanicInItsStep(t *testing.T) {
	g := newGame[Dot](t, setup{})
	leaver := g.join()
	g.SpawnFor(leaver.Peer(), Dot{Tag: 1})
	leaver.Peer().Kick("bye")
	joiner := g.connect(afterimage.ClientConfig{})
	mentions(t, panicOf(func() {
		g.Tick(g.network.Now(), func(*afterimage.Step) {
			g.Spawn(Dot{Tag: 2})
			panic("a bug")
		})
	}), "a bug")
	g.run(second)
	equal(t, "peers", len(slices.Collect(g.Peers())), 1)
	equal(t, "entities on both ends", []int{g.Len(), joiner.Len()}, []int{1, 1})
}

func TestServerOnlyClosesAfterAPanicOutsideItsStep(t *testing.T) {
	for name, arrange := range map[string]func(*game[Dot]){
		"posted": func(g *game[Dot]) { g.Post(func() { panic("a bug") }) },
		"rule": func(g *game[Dot]) {
			afterimage.NewRule(g.Table, func(*Dot) int { panic("a bug") }, func(_, _ int) bool { return true })
			g.Spawn(Dot{})
		},
	} {
		g := newGame[Dot](t, setup{})
		g.join()
		g.connect(afterimage.ClientConfig{})
		arrange(g)
		tick, saved := func() { g.Tick(g.network.Now(), nil) }, 0
		mentions(t, panicOf(tick), "a bug")
		mentions(t, panicOf(tick), "has stopped", "Close")
		g.Close("a fault", func(*afterimage.Step) { saved += len(slices.Collect(g.Left())) })
		equal(t, name+": players saved", saved, 2)
	}
}

func TestEntityGivenToAPeerWhoHasLeftEndsWithTheStep(t *testing.T) {
	g := newGame[Dot](t, setup{})
	gone := g.join().Peer()
	gone.Kick("bye")
	g.run(second)
	given, rescued := g.Spawn(Dot{}), g.Spawn(Dot{})
	g.Post(func() {
		g.SpawnFor(gone, Dot{})
		g.SetOwner(given, gone)
		g.SetOwner(rescued, gone)
		g.SetOwner(rescued, nil)
	})
	g.tick()
	equal(t, "entities, rescued", []any{g.Len(), g.Exists(rescued)}, []any{1, true})
}

func TestWritingToWhatPeekGivesChangesNothing(t *testing.T) {
	type Nest struct {
		Tiles []byte `net:"len=4"`
		Rows  [2]struct {
			Bags map[uint8][]int32 `net:"len=2|2"`
		}
		Grid [][]uint8 `net:"len=2|2"`
	}
	fresh := func() (n Nest) {
		n.Tiles, n.Rows[1].Bags, n.Grid = []byte{1}, map[uint8][]int32{3: {1}}, [][]uint8{{1}, nil}
		return n
	}
	g := newGame[Nest](t, setup{})
	e := g.Spawn(fresh())
	g.Sleep(e)
	g.tick()
	copied, _ := g.Peek(e)
	equal(t, "the copy", copied, fresh())
	copied.Tiles[0], copied.Rows[1].Bags[3][0], copied.Rows[1].Bags[4], copied.Grid[0][0] = 9, 9, nil, 9
	equal(t, "the entity", *g.edit(e), fresh())
}

func TestWritingToWhatRewindingGivesChangesNothing(t *testing.T) {
	type Chest struct {
		Tiles []byte   `net:"len=4"`
		Loot  []int32  `net:"len=4,spawn"`
		Keys  []uint16 `net:"len=4,owner"`
		Traps []int8   `net:"len=4,server"`
	}
	fresh := func() Chest { return Chest{[]byte{1}, []int32{2}, []uint16{3}, []int8{4}} }
	g := newGame[Chest](t, setup{})
	e := g.Spawn(fresh())
	g.Sleep(e)
	g.run(second)
	g.network.Step = func(s *afterimage.Step) {
		for _, ago := range []float64{0, 2} {
			copied, _ := g.At(float64(s.Tick)-ago, e)
			equal(t, "the copy", copied, fresh())
			copied.Tiles[0], copied.Loot[0], copied.Keys[0], copied.Traps[0] = 9, 9, 9, 9
		}
	}
	g.tick()
	equal(t, "the entity", *g.edit(e), fresh())
}
