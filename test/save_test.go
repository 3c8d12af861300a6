package test

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/checkpoint"
	"github.com/afterimage/afterimage/internal/unwrap"
)

var newSave = flag.String("new-save", "", "write a save of the present format to this file")

// A fitting is what the saved worlds are made of.
type fitting struct {
	Pos    geom.Vec3         `net:"position,step=0.01"`
	Parent afterimage.Entity `net:"parent"`
	Name   string            `net:"len=16"`
	Door   afterimage.Entity
	Gold   int32 `net:"owner"`
	Plan   uint8 `net:"team"`
	stock  map[string][]int
}

var fittings = setup{entity: afterimage.EntityConfig{Name: "Fitting"}}

func written(t *testing.T, save io.WriterTo) []byte {
	t.Helper()
	var file bytes.Buffer
	n, err := save.WriteTo(&file)
	check(t, err)
	equal(t, "bytes written", int(n), file.Len())
	return file.Bytes()
}

func loaded[T any](t *testing.T, s setup, file []byte) *game[T] {
	t.Helper()
	g := newGame[T](t, s)
	check(t, g.Load(bytes.NewReader(file)))
	return g
}

func (g *game[T]) peek(e afterimage.Entity) T {
	g.t.Helper()
	value, ok := g.Peek(e)
	if !ok {
		g.t.Fatalf("there is no entity %d", e)
	}
	return value
}

// A house has a little of everything. The fixtures in testdata hold one, so furnish must not change.
type house struct{ tree, door, chest, cart, lamp, bell, safe, flag, hero afterimage.Entity }

func furnish(t *testing.T) (*game[fitting], house) {
	g := newGame[fitting](t, fittings)
	var h house
	h.tree = g.Spawn(fitting{Name: "tree"})
	h.door = g.Spawn(fitting{Name: "door", Door: h.tree})
	h.chest = g.Spawn(fitting{Name: "chest", Door: h.door, Pos: at(0.123456), stock: map[string][]int{"keys": {1, 2}}})
	h.lamp, h.bell = g.Spawn(fitting{Name: "lamp", Pos: at(11)}), g.Spawn(fitting{Name: "bell", Pos: at(12)})
	h.cart = g.Spawn(fitting{Name: "cart", Pos: at(10)})
	check(t, errors.Join(g.Attach(h.bell, h.cart), g.Attach(h.lamp, h.cart)))
	h.safe, h.flag = g.Spawn(fitting{Name: "safe"}), g.Spawn(fitting{Name: "flag", Plan: 7, Pos: at(5000)})
	h.hero = g.SpawnFor(g.join().Peer(), fitting{Name: "hero", Gold: 77})
	g.SetPrivate(h.safe, true)
	g.SetZones(h.flag, "red", "blue")
	g.SetTeam(h.flag, "red")
	g.SetAlwaysVisible(h.flag, true)
	g.SetExtent(h.cart, 3)
	g.SetPriority(h.cart, 4)
	g.Server.SetInterval(h.cart, 500*ms)
	g.Sleep(h.chest)
	g.Destroy(h.tree)
	g.run(second)
	return g, h
}

func expectSameWorld(t *testing.T, got, want *game[fitting], h house) {
	t.Helper()
	equal(t, "entities", got.Len(), want.Len())
	for _, e := range []afterimage.Entity{h.door, h.chest, h.cart, h.lamp, h.bell, h.safe, h.flag, h.hero} {
		describe := func(g *game[fitting]) string {
			facts := checkpoint.FactsOf(unwrap.Server(g.Server).Source().World.Find(uint64(e)), 0)
			facts.Owner = min(facts.Owner, 1)
			return fmt.Sprintf("%+v %+v %v %v", g.peek(e), facts, g.Transform(e), slices.Collect(g.Children(e)))
		}
		equal(t, "an entity", describe(got), describe(want))
	}
	order := func(g *game[fitting]) (all []afterimage.Entity) {
		for e := range g.All() {
			all = append(all, e)
		}
		return all
	}
	equal(t, "the loop's order", fmt.Sprint(order(got)), fmt.Sprint(order(want)))
	equal(t, "sleepers", fmt.Sprint(slices.Collect(got.Sleeping())), fmt.Sprint([]afterimage.Entity{h.chest}))
	equal(t, "faults", got.Faults(), 0)
}

func TestALoadedWorldIsTheSavedOne(t *testing.T) {
	before, h := furnish(t)
	after := loaded[fitting](t, fittings, written(t, before.Save()))
	expectSameWorld(t, after, before, h)
	after.run(second)
	expectSameWorld(t, loaded[fitting](t, fittings, written(t, after.Save())), before, h)
}

// Each format version keeps its file for good.
func TestSavesOfEveryVersionOpenWhole(t *testing.T) {
	want, h := furnish(t)
	if *newSave != "" {
		check(t, os.WriteFile(*newSave, written(t, want.Save()), 0o644))
	}
	for version := 1; version <= checkpoint.SaveVersion; version++ {
		file, err := os.ReadFile(fmt.Sprint("testdata/save-", version))
		check(t, err)
		expectSameWorld(t, loaded[fitting](t, fittings, file), want, h)
	}
}

func TestASavedChestFindsItsDoorAndNoOldReferenceNamesANewEntity(t *testing.T) {
	before, h := furnish(t)
	file := written(t, before.Save())
	gone := []afterimage.Entity{h.tree}
	for range 100 {
		gone = append(gone, before.Spawn(fitting{Name: "lost in a crash"}))
	}

	g := loaded[fitting](t, fittings, file)
	for range 200 {
		g.Spawn(fitting{Name: "new"})
	}
	g.run(second)
	equal(t, "the chest's door", g.peek(g.peek(h.chest).Door).Name, "door")
	equal(t, "the door's reference", g.peek(h.door).Door, h.tree)
	equal(t, "entities", g.Len(), 208)
	if i := slices.IndexFunc(gone, g.Exists); i >= 0 {
		t.Errorf("an old reference names %+v", g.peek(gone[i]))
	}
}

func TestAClientSeesTheLoadedWorld(t *testing.T) {
	before, h := furnish(t)
	near := fittings
	near.server.ViewRadius = 100
	g := loaded[fitting](t, near, written(t, before.Save()))
	stranger, red := g.join(), g.join()
	red.Peer().SetZones("red")
	g.settle()
	if stranger.find(h.safe) != nil || stranger.find(h.flag) != nil || stranger.find(h.hero).Gold != 0 {
		t.Error("the first to join sees what is private, in a zone, or for the first player of the last run")
	}
	equal(t, "the chest's door", stranger.find(h.chest).Door, stranger.nameOf(h.door))
	equal(t, "the lamp's parent", stranger.find(h.lamp).Parent, stranger.nameOf(h.cart))
	equal(t, "the team's plan", red.find(h.flag).Plan, 7)
}

func TestOwnedEntitiesWaitAsOrphansUntilTheyAreGivenAway(t *testing.T) {
	g, h := furnish(t)
	for range 2 {
		g = loaded[fitting](t, fittings, written(t, g.Save()))
		g.join().Peer().Kick("bye")
		g.run(second)
		if orphans := slices.Collect(g.Orphans()); !slices.Equal(orphans, []afterimage.Entity{h.hero}) || g.Owner(h.hero) != nil {
			t.Fatalf("the orphans are %v, and the hero's owner is %v", orphans, g.Owner(h.hero))
		}
	}
	p := g.join()
	g.SetOwner(h.hero, p.Peer())
	g.settle()
	equal(t, "gold", p.find(h.hero).Gold, 77)
	equal(t, "orphans", len(slices.Collect(g.Orphans())), 0)
}

func TestTicksGoOnFromTheSavedOne(t *testing.T) {
	before, _ := furnish(t)
	var ticks []int64
	note := func(s *afterimage.Step) { ticks = append(ticks, s.Tick) }
	before.Tick(before.network.Now(), note)
	loaded[fitting](t, fittings, written(t, before.Save())).Tick(time.Now(), note)
	equal(t, "the first tick", ticks[1], ticks[0]+1)
}

func TestASaveIsOfOneTickThoughTheGameGoesOn(t *testing.T) {
	g := newGame[fitting](t, fittings)
	for range 500 {
		g.Spawn(fitting{stock: map[string][]int{"tick": {0}}})
	}
	g.network.Step = func(s *afterimage.Step) {
		for _, f := range g.All() {
			f.Gold, f.stock["tick"][0], f.stock["last"] = int32(s.Tick), int(s.Tick), []int{int(s.Tick)}
		}
	}
	for range 3 {
		g.tick()
		tick := int(unwrap.Server(g.Server).Step().Tick)
		save, done := g.Save(), make(chan error)
		g.tick()
		var file bytes.Buffer
		go func() { _, err := save.WriteTo(&file); done <- err }()
		g.run(200 * ms)
		check(t, <-done)
		after := loaded[fitting](t, fittings, file.Bytes())
		equal(t, "entities", after.Len(), g.Len())
		for _, f := range after.All() {
			if want := (fitting{Gold: int32(tick), stock: map[string][]int{"tick": {tick}, "last": {tick}}}); !reflect.DeepEqual(*f, want) {
				t.Fatalf("the save of tick %d holds %+v", tick, *f)
			}
		}
	}
}

func TestASaveOpensAfterItsStructsHaveChanged(t *testing.T) {
	before, h := furnish(t)
	type changed struct { // reordered, with no parent and no stock
		Gold  int64
		Added bool
		Door  afterimage.Entity
		Name  string `net:"len=16"`
		Plan  float32
		Pos   geom.Vec3 `net:"position"`
	}
	var log strings.Builder
	schema := afterimage.NewSchema("test", 60)
	afterimage.Entities[Dot](schema) // a new type comes first, and that of crates, which had none, is gone
	kind := afterimage.Entities[changed](schema, afterimage.EntityConfig{Name: "Fitting", Private: true})
	srv, err := afterimage.NewServer(schema, afterimage.ServerConfig{SendRate: 60, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	check(t, err)
	check(t, srv.Load(bytes.NewReader(written(t, before.Save()))))
	for e, want := range map[afterimage.Entity]changed{
		h.hero: {Name: "hero", Gold: 77}, h.flag: {Name: "flag", Plan: 7, Pos: at(5000)},
		h.chest: {Name: "chest", Door: h.door, Pos: at(0.123456)}, h.lamp: {Name: "lamp", Pos: at(11)},
	} {
		got, _ := kind.Table(srv).Peek(e)
		equal(t, "an entity", got, want)
	}
	cart := unwrap.Server(srv).Source().World.Find(uint64(h.cart))
	equal(t, "privacy, which follows the type", cart.Access.Private, true)
	equal(t, "half a second, in frames", cart.Interval, 30)
	mentions(t, errors.New(log.String()), "changed.Parent changed.stock", "tick rate")
}

// expectRefused also checks that the server is left new.
func expectRefused[T any](t *testing.T, g *game[T], file io.Reader, words ...string) {
	t.Helper()
	mentions(t, g.Load(file), append(words, "cannot load")...)
	check(t, checkpoint.CheckNew(unwrap.Server(g.Server)))
	equal(t, "entities", g.Len(), 0)
}

func TestASaveThatNoLongerFitsIsRefusedWithTheCause(t *testing.T) {
	before, _ := furnish(t)
	before.Spawn(fitting{Gold: 300})
	file := written(t, before.Save())
	expectRefused(t, newGame[Dot](t, setup{}), bytes.NewReader(file), "Fitting", "the schema lacks")
	expectRefused(t, newGame[struct{ Name int32 }](t, fittings), bytes.NewReader(file), "Fitting", "Name", "int32")
	narrow := newGame[struct{ Gold int8 }](t, fittings)
	expectRefused(t, narrow, bytes.NewReader(file), "Fitting", "Gold", "300")
	e, p := narrow.Spawn(struct{ Gold int8 }{5}), narrow.join()
	narrow.settle()
	equal(t, "gold", p.find(e).Gold, 5)
}

func TestADamagedSaveIsRefusedWithTheCause(t *testing.T) {
	before, h := furnish(t)
	sound, g := written(t, before.Save()), newGame[fitting](t, fittings)
	for i := range sound {
		for bit := range 8 {
			flipped := slices.Clone(sound)
			flipped[i] ^= 1 << bit
			expectRefused(t, g, bytes.NewReader(flipped), "damaged")
		}
		expectRefused(t, g, bytes.NewReader(sound[:max(i, 1)]), "damaged")
	}
	later := slices.Clone(sound)
	later[4]++
	for cause, file := range map[string][]byte{
		"empty": nil, "not a saved world": []byte("PK\x03\x04 and so on"), "format version 2": later, "checksum": append(slices.Clone(sound), 0),
	} {
		expectRefused(t, g, bytes.NewReader(file), cause)
	}
	expectRefused(t, g, iotest.ErrReader(errors.New("the disk is on fire")), "on fire")
	check(t, g.Load(bytes.NewReader(sound)))
	expectSameWorld(t, g, before, h)
}

func TestOnlyANewServerLoads(t *testing.T) {
	before, _ := furnish(t)
	file := written(t, before.Save())
	mentions(t, before.Load(bytes.NewReader(file)), "has ticked")
	g := newGame[fitting](t, fittings)
	g.Destroy(g.Spawn(fitting{}))
	mentions(t, g.Load(bytes.NewReader(file)), "has had entities")
}
