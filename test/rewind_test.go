package test

import (
	"maps"
	"math"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

func TestRewindGivesWhatWasDrawnAndLeavesTheWorldAlone(t *testing.T) {
	for _, sendRate := range []int{20, 7} {
		g := newGame[Unit](t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{SendRate: sendRate}})
		e, p := g.Spawn(Unit{}), g.join()
		g.network.Step = func(s *afterimage.Step) {
			u, turn := g.edit(e), float32(s.Tick)/8
			u.Pos.X, u.Yaw, u.Tag = 5*float32(math.Sin(float64(turn))), turn, int32(s.Tick)
			u.Rot = geom.AxisAngle(geom.Vec3{Y: 1}, turn)
		}
		g.run(3 * second)
		p.OnFrame = func() {
			live, drawn := *g.edit(e), p.find(e)
			past, _ := g.At(p.Client.RenderTime(), e)
			between(t, "position", past.Pos.Distance(drawn.Pos), 0, 1e-4)
			between(t, "rotation", past.Rot.Angle(drawn.Rot), 0, 1e-3)
			between(t, "angle", geom.AngleDiff(past.Yaw, drawn.Yaw), -1e-4, 1e-4)
			equal(t, "tag", past.Tag, drawn.Tag)
			equal(t, "the live entity", *g.edit(e), live)
		}
		g.run(2 * second)
	}
}

func TestRewindKeepsToItsWindowAndQueriesThePast(t *testing.T) {
	g := newGame[Pawn](t, setup{server: afterimage.ServerConfig{ViewRadius: 10}})
	runner, jumper, rider := g.Spawn(Pawn{}), g.Spawn(Pawn{Pos: at(-100)}), g.Spawn(Pawn{Pos: geom.Vec3{Z: 9}})
	check(t, g.Attach(rider, runner))
	var newborn afterimage.Entity
	g.network.Step = func(s *afterimage.Step) {
		if g.edit(runner).Pos.X = 10 * float32(s.Tick); s.Tick == 95 {
			g.edit(jumper).Pos.X, newborn = 5000, g.Spawn(Pawn{Pos: at(905)})
			g.Teleport(jumper)
		}
	}
	g.run(5 * second)
	for time, want := range map[float64]float32{90.5: 905, 3: 800, math.Inf(-1): 800, 1e9: 1000, math.NaN(): 1000} {
		past, _ := g.At(time, runner)
		equal(t, "place", past.Pos.X, want)
	}
	_, existed := g.At(90, newborn)
	equal(t, "there before its spawn", existed, false)
	for e, place := range map[afterimage.Entity]geom.Vec3{runner: at(905), jumper: at(-100), rider: {X: 905, Z: 9}} {
		found := maps.Collect(g.NearAt(90.5, place, 1))
		_, ok := found[e]
		equal(t, "found, and alone", []any{ok, len(found)}, []any{true, 1})
	}
}

func TestNearAtFindsWhatAtGives(t *testing.T) {
	g := newGame[Dot](t, setup{})
	var all []afterimage.Entity
	for range 200 {
		all = append(all, g.Spawn(Dot{Pos: g.somewhere(50)}))
	}
	g.network.Step = func(s *afterimage.Step) {
		for _, e := range all {
			switch d := g.edit(e); g.random.IntN(40) {
			case 0:
				d.Pos = g.somewhere(50)
				g.Teleport(e)
			case 1:
				d.Pos = g.somewhere(50)
			default:
				d.Pos = d.Pos.Add(g.somewhere(float32(s.Tick / 10 % 3)))
			}
		}
		for range 10 {
			time, centre := float64(s.Tick)-20*g.random.Float64(), g.somewhere(50)
			want := map[afterimage.Entity]Dot{}
			for _, e := range all {
				if d, ok := g.At(time, e); ok && d.Pos.Distance(centre) <= 10 {
					want[e] = d
				}
			}
			yielded := 0
			for range g.NearAt(time, centre, 10) {
				yielded++
			}
			equal(t, "found", maps.Collect(g.NearAt(time, centre, 10)), want)
			equal(t, "yielded", yielded, len(want))
		}
	}
	g.run(5 * second)
}

func TestOldViewTimesGainOnlyTheSlack(t *testing.T) {
	ages := map[string]float64{}
	for name, c := range map[string]setup{
		"tight": {server: afterimage.ServerConfig{RewindSlack: 1}},
		"usual": {},
	} {
		c.profile = nettest.Clean
		y := newYard(t, c)
		y.enter(afterimage.ClientConfig{Delay: 900 * ms})
		y.network.Step = func(s *afterimage.Step) {
			for peer := range y.Peers() {
				ages[name] = (float64(s.Tick) - y.pads.In(s).From(peer).ViewTime) * 50
			}
		}
		y.tick()
	}
	between(t, "age with no slack, in ms", ages["tight"], 300, 380)
	between(t, "the slack, in ms", ages["usual"]-ages["tight"], 99, 101)
}
