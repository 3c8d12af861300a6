package test

import (
	"slices"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A Shelf has a field of each kind that a step could write to in place.
type Shelf struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Count  int32
	Stage  int32 `net:"reliable"`
	Label  string
	Next   afterimage.Entity
	Tiles  []byte           `net:"len=4000"`
	Rows   [][]int16        `net:"len=2|2"`
	Stock  map[string]int32 `net:"len=4"`
	Counts [2][]int8        `net:"len=2"`
}

func stockedShelf(tiles int) Shelf {
	return Shelf{
		Label: "a", Tiles: make([]byte, tiles), Rows: [][]int16{{1}}, Stock: map[string]int32{"a": 1, "b": 2},
		Counts: [2][]int8{{1}, {2}},
	}
}

func TestAWriteThroughAllToASleepingEntityReachesClients(t *testing.T) {
	for name, write := range map[string]func(afterimage.Entity, *Shelf){
		"position":      func(_ afterimage.Entity, s *Shelf) { s.Pos.X++ },
		"number":        func(_ afterimage.Entity, s *Shelf) { s.Count++ },
		"reliable":      func(_ afterimage.Entity, s *Shelf) { s.Stage++ },
		"string":        func(_ afterimage.Entity, s *Shelf) { s.Label = strings.Repeat("b", len(s.Label)+1) },
		"reference":     func(e afterimage.Entity, s *Shelf) { s.Next ^= e },
		"bytes":         func(_ afterimage.Entity, s *Shelf) { s.Tiles[len(s.Tiles)-1]++ },
		"inner slice":   func(_ afterimage.Entity, s *Shelf) { s.Rows[0][0]++ },
		"in an array":   func(_ afterimage.Entity, s *Shelf) { s.Counts[1][0]++ },
		"map's values":  func(_ afterimage.Entity, s *Shelf) { s.Stock["a"], s.Stock["b"] = s.Stock["b"], s.Stock["a"] },
		"map's entries": func(_ afterimage.Entity, s *Shelf) { clear(s.Stock) },
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame[Shelf](t, setup{server: afterimage.ServerConfig{SendRate: 10}})
			small, large := g.Spawn(stockedShelf(1)), g.Spawn(stockedShelf(4000))
			p := g.join()
			for round := range 3 { // first asleep before any loop, and then after
				g.edit(small).Count++
				g.Sleep(small)
				g.Sleep(large)
				g.run(second + 50*ms)
				g.network.Step = func(s *afterimage.Step) {
					var kept []func()
					for e, shelf := range g.kind.In(s).All() {
						if kept = append(kept, func() { write(e, shelf) }); round == 1 {
							break
						}
					}
					for _, afterTheLoop := range kept {
						afterTheLoop()
					}
				}
				g.tick()
				g.settle()
				for _, e := range []afterimage.Entity{small, large} {
					drawn, want := *p.find(e), g.peek(e)
					if drawn.Next = p.ServerEntity(drawn.Next); len(want.Stock) == 0 {
						want.Stock = nil
					}
					equal(t, "on screen", drawn, want)
				}
				equal(t, "asleep", len(slices.Collect(g.Sleeping())), 2)
			}
		})
	}
}

func TestWritesToMoreSleepingBytesThanATickChecksAllArrive(t *testing.T) {
	g := newGame[Shelf](t, setup{})
	var shelves []afterimage.Entity
	for range 1000 {
		shelves = append(shelves, g.Spawn(stockedShelf(4000)))
		g.Sleep(shelves[len(shelves)-1])
	}
	p := g.join()
	g.settle()
	g.network.Step = func(s *afterimage.Step) {
		for e, shelf := range g.kind.In(s).All() {
			if e == shelves[0] || e == shelves[999] {
				shelf.Tiles[0] = 1
			}
		}
	}
	g.tick()
	g.network.Step = nil
	g.run(second)
	equal(t, "tiles", []byte{p.find(shelves[0]).Tiles[0], p.find(shelves[999]).Tiles[0]}, []byte{1, 1})
}

func TestReadingThroughAllLeavesEntitiesDormant(t *testing.T) {
	g := newGame[Shelf](t, setup{})
	for _, tiles := range []int{1, 4000} {
		g.Sleep(g.Spawn(stockedShelf(tiles)))
	}
	g.run(second)
	kind := unwrap.Server(g.Server).Source().World.Kinds[0]
	read := 0
	g.network.Step = func(s *afterimage.Step) {
		for _, shelf := range g.kind.In(s).All() {
			read += int(shelf.Stock["a"])
		}
	}
	unwrap.Server(g.Server).AddTap(&server.Tap{At: func(moment server.Moment) {
		if moment == server.Captured {
			equal(t, "captured", len(kind.Awake), 0)
		}
	}})
	g.run(second)
	equal(t, "read", read, 40)
}

func TestAWriteThroughAllReachesClientsThoughAPanicEndsTheLoop(t *testing.T) {
	g := newGame[Shelf](t, setup{})
	e, p := g.Spawn(Shelf{}), g.join()
	g.Sleep(e)
	g.run(second)
	g.network.Step = func(s *afterimage.Step) {
		defer func() { _ = recover() }()
		for _, shelf := range g.kind.In(s).All() {
			shelf.Count = 7
			panic("the game's fault")
		}
	}
	g.tick()
	g.network.Step = nil
	g.run(second)
	equal(t, "on screen", p.find(e).Count, 7)
}
