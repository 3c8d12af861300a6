package test

import (
	"maps"
	"strconv"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Dossier has a field of each kind that is kept in a way of its own.
type Dossier struct {
	Pos     geom.Vec3 `net:"position,step=0.01"`
	Tick    int32
	Plan    int32            `net:"team"`
	Ammo    int32            `net:"owner"`
	Mask    int32            `net:"others"`
	Secret  int32            `net:"server"`
	Model   int32            `net:"spawn"`
	Level   int32            `net:"reliable"`
	Name    string           `net:"len=8"`
	Path    []int32          `net:"len=8"`
	Notes   []int32          `net:"len=8,server"`
	Stock   map[string]int32 `net:"len=4,owner"`
	Bones   [300]int32
	Target  afterimage.Entity
	Squad   []afterimage.Entity `net:"len=4,team"`
	Suspect afterimage.Entity   `net:"server"`
	Local   int32               `net:"-"`
	private int32
}

func dossierAt(tick int32, others []afterimage.Entity) Dossier {
	other := others[int(tick)%len(others)]
	d := Dossier{
		Tick: tick, Plan: tick, Ammo: tick, Mask: tick, Secret: tick, Model: tick, Level: tick, Name: strconv.Itoa(int(tick)),
		Path: make([]int32, 1+tick%8), Notes: []int32{tick}, Stock: map[string]int32{strconv.Itoa(int(tick % 5)): tick},
		Target: other, Squad: others[:1+tick%3], Suspect: other, Local: tick, private: tick,
	}
	d.Path[0], d.Bones[tick%300] = tick, tick
	return d
}

func TestEveryDeclaredFieldRewinds(t *testing.T) {
	g, triggers := newGallery[Dossier](t, setup{profile: nettest.Clean})
	owner, mate, stranger := g.join(), g.join(), g.join()
	others := []afterimage.Entity{g.crates.Spawn(Crate{}), g.crates.Spawn(Crate{}), g.crates.Spawn(Crate{})}
	e, checked := g.SpawnFor(owner.Peer(), Dossier{}), 0
	g.SetTeam(e, "red")
	mate.Peer().SetZones("red")
	for _, p := range []*player[Dossier]{owner, mate, stranger} {
		triggers.Outbox(p.Client).Set(Trigger{})
	}
	g.network.Step = func(s *afterimage.Step) {
		now := int32(s.Tick)
		if *g.edit(e) = dossierAt(now, others); now < 60 {
			return
		}
		rewinds := map[float64][]afterimage.Rewind{float64(now) - 15.5: {g.Rewind(float64(now) - 15.5)}}
		for peer := range g.Peers() {
			in := triggers.In(s).From(peer)
			rewinds[in.ViewTime] = append(rewinds[in.ViewTime], in.Rewind)
		}
		for time, all := range rewinds {
			want := dossierAt(int32(time), others)
			want.Local, want.private = now, now
			for _, r := range all {
				got, _ := g.Rewound(r, e)
				equal(t, "the past", got, want)
				checked++
			}
		}
		equal(t, "the present", *g.edit(e), dossierAt(now, others))
	}
	g.run(5 * second)
	between(t, "checks", checked, 160, 200)
}

func TestTheDestroyedAreRewoundUntilTheWindowOrTheRoundEnds(t *testing.T) {
	ends := map[string]func(*game[Dot]){
		"window": func(g *game[Dot]) { g.run(1100 * ms) },
		"round":  func(g *game[Dot]) { g.NewRound() },
	}
	for name, end := range ends {
		g := newGame[Dot](t, setup{})
		dead, alive, tick := g.Spawn(Dot{Pos: at(5), Tag: 7}), g.Spawn(Dot{Pos: at(50)}), 0.0
		g.network.Step = func(s *afterimage.Step) { tick = float64(s.Tick) }
		g.run(2 * second)
		then := tick - 2.5
		found := func(e afterimage.Entity, near geom.Vec3) [5]bool {
			_, rewound := g.Rewound(g.Rewind(then), e)
			_, placed := g.Rewind(then).Transform(e)
			_, around := maps.Collect(g.RewoundNear(g.Rewind(then), near, 1))[e]
			_, still := g.At(then, e)
			_, stillAround := maps.Collect(g.NearAt(then, near, 1))[e]
			return [5]bool{rewound, placed, around, still, stillAround}
		}
		g.Destroy(dead)
		for range 5 {
			equal(t, "once destroyed", found(dead, at(5)), [5]bool{true, true, true})
			g.Spawn(Dot{Pos: at(5)}) // which must not take its place
			g.tick()
		}
		was, _ := g.Rewound(g.Rewind(then), dead)
		equal(t, "its value", was, Dot{Pos: at(5), Tag: 7})
		_, later := g.Rewound(g.Rewind(tick), dead)
		equal(t, "there after its end", later, false)
		end(g)
		for range 2 {
			equal(t, "after the "+name, found(dead, at(5)), [5]bool{})
			equal(t, "the other", found(alive, at(50))[0], name == "window")
			g.tick()
		}
	}
}
