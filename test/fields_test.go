package test

import (
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

type ownVector struct{ X, Y float64 }

type stats struct {
	Level int8    `net:"min=-10,max=100"`
	Speed float32 `net:"min=0,max=7,bits=3"`
}

type everything struct {
	Pos     geom.Vec2 `net:"position,step=0.25"`
	Flag    bool
	Wide    int64
	Huge    uint64
	Exact   float64
	Single  float32
	Aim     ownVector
	Rot     geom.Quat
	Stance  uint8  `net:"enum=idle|walk|run"`
	Mood    string `net:"enum=calm|angry"`
	Model   string `net:"table=models"`
	Name    string
	Born    string `net:"spawn"`
	Data    []byte
	Wait    time.Duration `net:"max=10s"`
	When    time.Time
	Stats   stats
	Small   [3]uint8
	Large   [40]int16
	Party   []stats             `net:"len=4"`
	Bag     map[string]uint16   `net:"len=4"`
	Targets []afterimage.Entity `net:"len=3"`
	Local   int                 `net:"-"`
}

func randomEverything(g *game[everything]) everything {
	r := g.random
	someStats := func() stats { return stats{int8(r.IntN(111) - 10), float32(r.IntN(8))} }
	v := everything{
		Pos: geom.Vec2{X: float32(r.IntN(400)) / 4, Y: -float32(r.IntN(400)+1) / 4}, Flag: r.IntN(2) == 0,
		Wide: int64(r.Uint64()), Huge: r.Uint64(), Exact: r.NormFloat64() * 1e30, Single: r.Float32(),
		Aim: ownVector{r.Float64(), r.Float64()}, Rot: []geom.Quat{{W: 1}, {X: 1}}[r.IntN(2)], Stance: uint8(r.IntN(3)),
		Mood: []string{"", "calm", "angry"}[r.IntN(3)], Model: []string{"", "scout", "tank"}[r.IntN(3)],
		Name: fmt.Sprint("né", r.Int()), Born: "here", Data: g.noise(1 + r.IntN(900)),
		Wait: time.Duration(r.Int64N(1e10)), When: time.Unix(0, r.Int64()).UTC(), Stats: someStats(),
		Small: [3]uint8(g.noise(3)), Bag: map[string]uint16{fmt.Sprint(r.IntN(3)): 1, "gold": uint16(r.Uint32())},
	}
	v.Large[r.IntN(40)] = int16(r.Uint32())
	for range r.IntN(5) {
		v.Party = append(v.Party, someStats())
	}
	return v
}

func TestEveryFieldTypeArrivesExactlyUnderLoss(t *testing.T) {
	g := newGame[everything](t, setup{profile: nettest.Awful})
	e, p := g.Spawn(randomEverything(g)), g.join()
	for range 8 {
		for range 15 {
			*g.edit(e) = randomEverything(g)
			g.tick()
		}
		want := *g.edit(e)
		g.edit(e).Local, g.edit(e).Targets = 7, []afterimage.Entity{0, e}
		g.settle()
		want.Targets = []afterimage.Entity{0, p.nameOf(e)}
		equal(t, "value", *p.find(e), want)
	}
	equal(t, "faults", g.Faults(), 0)
}

func TestSpawnFieldsAreSentOnceAndLocalFieldsAreLeftAlone(t *testing.T) {
	g := newGame[everything](t, setup{entity: afterimage.EntityConfig{Heartbeat: 200 * ms}})
	e, p := g.Spawn(everything{Born: "first"}), g.join()
	g.settle()
	p.find(e).Local, g.edit(e).Born, g.edit(e).Name = 7, "second", "new"
	g.run(second)
	got := p.find(e)
	equal(t, "fields", []any{got.Born, got.Name, got.Local}, []any{"first", "new", 7})
}

func TestOneTileCostsOneTileAndTheClientLearnsWhich(t *testing.T) {
	type board struct {
		Tiles [4096]uint8
		Rows  []uint8 `net:"len=8"`
	}
	g := newGame[board](t, setup{profile: nettest.Clean})
	*g.Single() = board{[4096]uint8(g.noise(4096)), []uint8{1, 2, 3}}
	p := g.join()
	g.settle()
	var tiles, rows []int
	p.OnFrame = func() {
		for _, c := range p.Changed() {
			tiles = slices.AppendSeq(tiles, afterimage.Differences(c.Old.Tiles[:], c.New.Tiles[:]))
			rows = slices.AppendSeq(rows, afterimage.Differences(c.Old.Rows, c.New.Rows))
		}
	}
	g.Single().Tiles[2500]++
	between(t, "bytes for one tile", g.bytesIn(p, 50*ms), 1, 16)
	g.Single().Rows[1]++
	g.settle()
	equal(t, "changed tiles and rows", [][]int{tiles, rows}, [][]int{{2500}, {1}})
}

func TestSingletonIsSeenWithoutAViewpoint(t *testing.T) {
	type score struct{ Red int }
	g := newGame[score](t, setup{server: afterimage.ServerConfig{ViewRadius: 10}, profile: nettest.Bad})
	g.crates.Spawn(Crate{})
	p := g.connect(afterimage.ClientConfig{})
	_, early := p.Single()
	equal(t, "present before it has arrived", early, false)
	for red := range 3 {
		g.Single().Red = red
		g.settle()
		got, _ := p.Single()
		equal(t, "score, singletons and crates", []int{got.Red, p.Len(), p.crates.Len()}, []int{red, 1, 0})
	}
}

func TestBadValuesAreMendedCountedAndLoggedOnce(t *testing.T) {
	var logged strings.Builder
	g := newGame[Unit](t, setup{server: afterimage.ServerConfig{Logger: slog.New(slog.NewTextHandler(&logged, nil))}})
	e, p := g.Spawn(Unit{Pos: at(3)}), g.join()
	g.edit(e).Health, g.edit(e).Pos.Y = 200, float32(math.NaN())
	g.run(second)
	equal(t, "health", p.find(e).Health, 100)
	equal(t, "position", p.find(e).Pos, at(3))
	equal(t, "faults", g.Faults(), 2*20)
	for _, field := range []string{"Unit.Health", "Unit.Pos"} {
		equal(t, "lines about "+field, strings.Count(logged.String(), field), 1)
	}
}

func TestEachAudienceGetsItsFieldsAsOwnersAndTeamsChange(t *testing.T) {
	g := newGame[Unit](t, setup{profile: nettest.Bad})
	a, b := g.join(), g.join()
	e := g.SpawnFor(a.Peer(), Unit{Ammo: 1, Mask: 2, Plan: 3, Cheat: 4})
	owner, teammate, stranger := [4]int{1, 0, 3, 0}, [4]int{0, 2, 3, 0}, [4]int{0, 2, 0, 0}
	expect := func(want ...[4]int) {
		t.Helper()
		g.settle()
		for i, p := range []*player[Unit]{a, b} {
			u := p.find(e)
			equal(t, "fields", [4]int{int(u.Ammo), int(u.Mask), int(u.Plan), int(u.Cheat)}, want[i])
			equal(t, "owns it", len(maps.Collect(p.Owned())) == 1, want[i] == owner)
		}
	}
	expect(owner, stranger)
	g.SetTeam(e, "red")
	b.Peer().SetZones("red")
	expect(owner, teammate)
	g.Sleep(e)
	g.SetOwner(e, b.Peer())
	expect(stranger, owner)
	g.SetOwner(e, nil)
	expect(stranger, teammate)
	b.Peer().SetZones()
	expect(stranger, stranger)
}

func TestReferenceResolvesWheneverItsTargetIsPresent(t *testing.T) {
	for seed := range uint64(8) {
		g := newGame[Unit](t, setup{profile: nettest.Awful, seed: seed})
		p := g.join()
		pair := []afterimage.Entity{g.Spawn(Unit{}), g.Spawn(Unit{})}
		g.edit(pair[0]).Friend, g.edit(pair[1]).Friend = pair[1], pair[0]
		p.OnFrame = func() {
			for _, u := range p.All() {
				if _, present := p.Get(u.Friend); u.Friend != 0 && !present {
					t.Fatal("a reference names an entity that is not in view")
				}
			}
		}
		pet, master := pair[seed%2], pair[1-seed%2]
		for range 2 {
			p.Peer().Hide(pet)
			g.settle()
			equal(t, "reference to a hidden pet", p.find(master).Friend, 0)
			p.Peer().ResetVisibility(pet)
			g.settle()
			equal(t, "master's reference", p.find(master).Friend, p.nameOf(pet))
			equal(t, "pet's reference", p.find(pet).Friend, p.nameOf(master))
		}
	}
}
