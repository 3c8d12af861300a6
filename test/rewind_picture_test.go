package test

import (
	"math"
	"slices"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A pictureCase is 20 dots that run at 6 m/s and turn twice a second.
type pictureCase struct {
	profile nettest.Profile
	server  afterimage.ServerConfig
	client  afterimage.ClientConfig
	// A dot does one of these in place of a third of its turns.
	stops, teleports, dies bool
}

// errors returns how far the rewound dots are from the drawn ones, in order: by the picture, and by the true history.
func (c pictureCase) errors(t *testing.T) (picture, history []float32) {
	g, triggers := newGallery[Dot](t, setup{tickRate: 60, profile: c.profile, server: c.server, seed: 1})
	p, velocities := g.joinWith(c.client), map[afterimage.Entity]geom.Vec3{}
	var drawn []map[afterimage.Entity]geom.Vec3 // at each press that is on its way
	g.network.Step = func(s *afterimage.Step) {
		for g.Len() < 20 {
			g.Spawn(Dot{Pos: g.somewhere(30)})
		}
		for e, d := range g.All() {
			if g.random.IntN(30) == 0 {
				velocities[e] = g.somewhere(1).Normalize().Scale(6)
				switch odd := g.random.IntN(3) == 0; {
				case odd && c.stops:
					velocities[e] = geom.Vec3{}
				case odd && c.teleports:
					d.Pos = g.somewhere(30)
					g.Teleport(e)
				case odd && c.dies:
					g.Destroy(e)
				}
			}
			d.Pos = d.Pos.Add(velocities[e].Scale(s.Dt))
		}
		in := triggers.In(s).From(p.Peer())
		if !in.Value.Fire {
			return
		}
		for e, pos := range drawn[0] {
			distance := func(r afterimage.Rewind) float32 {
				for found, d := range g.RewoundNear(r, pos, 1) {
					if found == e {
						return d.Pos.Distance(pos)
					}
				}
				return float32(math.Inf(1))
			}
			picture, history = append(picture, distance(in.Rewind)), append(history, distance(g.Rewind(in.ViewTime)))
		}
		drawn = drawn[1:]
	}
	frame, ids := 0, map[afterimage.Entity]afterimage.Entity{}
	p.OnFrame = func() {
		frame++
		for e := range p.Spawned() {
			ids[e] = p.ServerEntity(e)
		}
		fire := frame > 180 && frame%7 == 0
		if triggers.Outbox(p.Client).Set(Trigger{Fire: fire}); fire {
			screen := map[afterimage.Entity]geom.Vec3{}
			for e, d := range p.All() {
				screen[ids[e]] = d.Pos
			}
			drawn = append(drawn, screen)
		}
	}
	g.run(20 * second)
	between(t, "dots compared", len(picture), 2000, 4000)
	slices.Sort(picture)
	slices.Sort(history)
	return picture, history
}

func TestRewindGivesThePictureThatWasDrawn(t *testing.T) {
	skipIfRacing(t)
	tiers := afterimage.ServerConfig{Tiers: []afterimage.Tier{{Beyond: 10, Interval: 50 * ms}, {Beyond: 25, Interval: 100 * ms}}}
	slowTiers := afterimage.ServerConfig{Tiers: []afterimage.Tier{{Beyond: 10, Interval: 100 * ms}, {Beyond: 25, Interval: 250 * ms}}}
	tolerance := afterimage.ServerConfig{Tolerance: afterimage.Tolerance{Distance: 0.3}}
	for name, c := range map[string]pictureCase{
		"plain":      {},
		"tiers":      {server: tiers},
		"slow tiers": {server: slowTiers},
		"tolerance":  {server: tolerance},
		"budget":     {server: afterimage.ServerConfig{Budget: 1500}},
		"send rate":  {server: afterimage.ServerConfig{SendRate: 20}},
		"present":    {client: afterimage.ClientConfig{Present: true}},
		"stops":      {server: tolerance, stops: true},
		"teleports":  {server: tiers, teleports: true},
		"deaths":     {server: tolerance, dies: true},
	} {
		// Where packets keep their order, the picture is exact. Elsewhere it must be good enough to hit a head.
		for _, link := range []struct {
			name    string
			profile nettest.Profile
			within  float32
			share   float64
		}{{"clean", nettest.Clean, 0.01, 100}, {"average", nettest.Average, 0.15, 99.5}, {"bad", nettest.Bad, 0.15, 98}} {
			t.Run(name+","+link.name, func(t *testing.T) {
				c.profile = link.profile
				share := func(errors []float32) float64 {
					n, _ := slices.BinarySearch(errors, link.within)
					return 100 * float64(n) / float64(len(errors))
				}
				picture, history := c.errors(t)
				t.Logf("within %v m: %.2f%%, and %.2f%% by the true history", link.within, share(picture), share(history))
				if name == "slow tiers" && link.name == "bad" {
					// Acks date an overtaken packet only to a frame or two, in which so large a correction fades far.
					between(t, "percent too far", 100-share(picture), 0, (100-share(history))/5)
					return
				}
				between(t, "percent near enough", share(picture), link.share, 100)
			})
		}
	}
}
