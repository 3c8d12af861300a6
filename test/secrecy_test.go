package test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

// watchedPayloads plays one public scene to one player. If secrets is not 0, it seeds a hidden scene beside it.
func watchedPayloads(t *testing.T, server afterimage.ServerConfig, secrets uint64) (payloads []string) {
	server.ViewRadius = 50
	g := newGame[Unit](t, setup{server: server, profile: nettest.Bad})
	afterimage.NewRule(g.Table, func(u *Unit) bool { return u.Ghost }, func(_, ghost bool) bool { return !ghost })
	p, rival := g.join(), g.join()
	tap(p.Down, func(payload []byte) { payloads = append(payloads, string(payload)) })
	var public, hidden []afterimage.Entity
	r := rand.New(rand.NewPCG(secrets, 0))
	spawnHidden := func() {
		e := g.Spawn(Unit{Pos: at(r.Float32() * 40)})
		[]func(){
			func() { g.edit(e).Pos.Y = 60 }, func() { g.edit(e).Ghost = true }, func() { g.SetZones(e, "cave") },
			func() { g.SetPrivate(e, true) }, func() { p.Peer().Hide(e) },
		}[r.IntN(5)]()
		hidden = append(hidden, e)
	}
	g.network.Step = func(s *afterimage.Step) {
		if secrets != 0 {
			spawnHidden()
			spawnHidden()
			g.Destroy(hidden[r.IntN(len(hidden))])
			for _, e := range hidden {
				if u := g.edit(e); u != nil {
					u.Pos.X += r.Float32()
				}
			}
		}
		public = append(public, g.Spawn(Unit{Pos: g.somewhere(50)}))
		if s.Tick%2 == 0 {
			g.Destroy(public[g.random.IntN(len(public))])
		}
		for i, e := range public {
			u := g.edit(e)
			if u != nil && i%3 != 0 {
				u.Pos = u.Pos.Add(g.somewhere(0.3))
			}
			if u != nil && secrets != 0 {
				u.Ammo, u.Plan, u.Cheat = uint16(r.Uint32()), uint8(r.Uint32()), r.Int32()
				u.Friend = hidden[r.IntN(len(hidden))]
				g.SetOwner(e, []*afterimage.Peer{nil, rival.Peer()}[r.IntN(2)])
				g.SetTeam(e, []string{"", "blue"}[r.IntN(2)])
			}
		}
	}
	g.run(5 * second)
	return payloads
}

func TestHiddenEntitiesAndFieldsLeaveNoTraceInPayloads(t *testing.T) {
	tiers := []afterimage.Tier{{Beyond: 20, Interval: 200 * ms}}
	tolerance := afterimage.Tolerance{Distance: 0.3, Degrees: 5, GrowsEvery: 30}
	for name, server := range map[string]afterimage.ServerConfig{
		"plain":     {},
		"budget":    {Budget: 600},
		"tiers":     {Tiers: tiers, Slowdowns: []afterimage.Slowdown{{InView: 30, Factor: 2}}},
		"tolerance": {Tolerance: tolerance},
		"all":       {Budget: 400, Tiers: tiers, Tolerance: tolerance},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			without := watchedPayloads(t, server, 0)
			between(t, "packets", len(without), 80, 200)
			equal(t, "payloads are identical", slices.Equal(watchedPayloads(t, server, 1), without), true)
		})
	}
}
