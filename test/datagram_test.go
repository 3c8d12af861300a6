package test

import (
	"bytes"
	"cmp"
	"fmt"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

func TestDatagramsKeepToTheirLimit(t *testing.T) {
	for _, limit := range []int{512, 900, 0} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			t.Parallel()
			g := newGame[Dot](t, setup{server: afterimage.ServerConfig{MaxDatagram: limit}, profile: nettest.Bad})
			stir(g, 2000, 100)
			for size := 100; size < 16000; size += size / 3 {
				g.crates.Spawn(Crate{Data: g.noise(size)})
			}
			p, largest := g.connect(afterimage.ClientConfig{}), 0
			tap(p.Down, func(payload []byte) { largest = max(largest, len(payload)) })
			g.run(500 * ms)
			g.settle()
			between(t, "largest datagram", largest, cmp.Or(limit, 1150)*3/4, cmp.Or(limit, 1150))
			equal(t, "entities", p.Len()+p.crates.Len(), g.Len()+g.crates.Len())
		})
	}
}

func TestSmallEntitiesDoNotWaitForALargeOne(t *testing.T) {
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 4000}, profile: nettest.Clean})
	p, data := g.join(), g.noise(15000)
	g.crates.Spawn(Crate{Data: data})
	for range 5 {
		g.tick()
		e := g.Spawn(Dot{})
		g.until(300*ms, "a small spawn", func() bool { return p.find(e) != nil })
	}
	equal(t, "crates so far", p.crates.Len(), 0)
	g.until(5*second, "the crate", func() bool { return p.crates.Len() == 1 })
	got, _ := p.crates.Single()
	equal(t, "the crate is whole", bytes.Equal(got.Data, data), true)
}

func TestLargeEntityArrivesThoughItNeverStopsChanging(t *testing.T) {
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 20000}, profile: nettest.Bad})
	e, p := g.crates.Spawn(Crate{}), g.join()
	g.network.Step = func(s *afterimage.Step) { *g.crate(e) = Crate{Tag: int32(s.Tick), Data: g.noise(5000)} }
	g.run(10 * second)
	got, _ := p.crates.Single()
	between(t, "ticks behind", g.crate(e).Tag-got.Tag, 0, 60)
	g.settle()
}

func TestLargeEntitySurvivesAnyChangeInMidTransfer(t *testing.T) {
	type change func(*game[Dot], afterimage.Entity, *afterimage.Peer)
	for name, change := range map[string]change{
		"edited":    func(g *game[Dot], e afterimage.Entity, _ *afterimage.Peer) { g.crate(e).Data[9]++ },
		"shrunk":    func(g *game[Dot], e afterimage.Entity, _ *afterimage.Peer) { *g.crate(e) = Crate{} },
		"destroyed": func(g *game[Dot], e afterimage.Entity, _ *afterimage.Peer) { g.Destroy(e) },
		"hidden":    func(_ *game[Dot], e afterimage.Entity, p *afterimage.Peer) { p.Hide(e) },
		"disowned":  func(g *game[Dot], e afterimage.Entity, _ *afterimage.Peer) { g.SetOwner(e, nil) },
		"hidden and shown": func(g *game[Dot], e afterimage.Entity, p *afterimage.Peer) {
			p.Hide(e)
			g.tick()
			p.Show(e)
		},
	} {
		t.Run(name, func(t *testing.T) {
			for seed := range uint64(6) {
				server := afterimage.ServerConfig{Budget: 8000}
				g := newGame[Dot](t, setup{server: server, profile: nettest.Bad, seed: seed})
				p := g.join()
				e := g.crates.SpawnFor(p.Peer(), Crate{Data: g.noise(2000), Key: g.noise(1000)})
				if seed%2 == 1 { // so that the transfer is a delta
					g.settle()
					g.crate(e).Data = g.noise(3000)
				}
				g.run(time.Duration(1+2*seed) * 50 * ms)
				change(g, e, p.Peer())
				g.settle()
			}
		})
	}
}
