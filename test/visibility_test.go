package test

import (
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

func radius(r float32) setup {
	return setup{server: afterimage.ServerConfig{ViewRadius: r}, profile: nettest.Clean}
}

// sees settles, and checks the tags of the units on a player's screen.
func sees(g *game[Unit], p *player[Unit], want ...int32) {
	g.t.Helper()
	g.settle()
	var tags []int32
	for _, u := range p.All() {
		tags = append(tags, u.Tag)
	}
	slices.Sort(tags)
	equal(g.t, "tags in view", tags, want)
}

func TestDistanceExtentAndViewpointsDecideTheView(t *testing.T) {
	g := newGame[Unit](t, radius(10))
	g.Spawn(Unit{Tag: 1, Pos: at(9.9)})
	g.Spawn(Unit{Tag: 2, Pos: geom.Vec3{Y: 10.1}})
	chunk, beacon := g.Spawn(Unit{Tag: 3, Pos: at(-50)}), g.Spawn(Unit{Tag: 4, Pos: at(500)})
	g.Spawn(Unit{Tag: 5, Pos: at(505)})
	p := g.join()
	sees(g, p, 1)
	g.SetExtent(chunk, 41)
	g.SetAlwaysVisible(beacon, true)
	sees(g, p, 1, 3, 4)
	g.SetAlwaysVisible(beacon, false)
	p.Peer().SetViewRadius(11)
	sees(g, p, 1, 2, 3)
	p.Peer().Follow(beacon)
	sees(g, p, 1, 2, 3, 4, 5)
	p.Peer().LookFrom()
	g.tick()
	g.Destroy(beacon)
	sees(g, p, 5)
	p.Peer().SetViewRadius(0)
	sees(g, p, 1, 2, 3, 5)
}

func TestTypeRadiusAndFlatDistances(t *testing.T) {
	s := radius(10)
	s.server.IgnoreHeight, s.entity.ViewRadius = true, 100
	g := newGame[Unit](t, s)
	g.Spawn(Unit{Tag: 1, Pos: geom.Vec3{X: 99, Y: 5000}})
	g.Spawn(Unit{Tag: 2, Pos: at(101)})
	g.crates.Spawn(Crate{Pos: at(11)})
	p := g.join()
	sees(g, p, 1)
	equal(t, "crates", p.crates.Len(), 0)
}

func TestPeerSeesFromItsFirstEntity(t *testing.T) {
	g := newGame[Unit](t, radius(10))
	g.Spawn(Unit{Tag: 1, Pos: at(100)})
	p := g.connect(afterimage.ClientConfig{})
	sees(g, p)
	avatar := g.SpawnFor(p.Peer(), Unit{Tag: 2, Pos: at(95)})
	g.SpawnFor(p.Peer(), Unit{Tag: 3, Pos: at(-95)})
	sees(g, p, 1, 2, 3)
	g.Destroy(avatar)
	sees(g, p, 3)
}

func TestEntityOnTheEdgeDoesNotFlicker(t *testing.T) {
	g := newGame[Unit](t, radius(100))
	e, p := g.Spawn(Unit{Tag: 1, Pos: at(99)}), g.join()
	events := logEvents(p)
	g.settle()
	g.network.Step = func(s *afterimage.Step) { g.edit(e).Pos = at(100 + float32(math.Sin(float64(s.Tick)/4))) }
	g.run(20 * second)
	equal(t, "events", events.String(), "+1 -1 ")
	g.edit(e).Pos = at(99)
	sees(g, p, 1)
}

func TestZonesPrivacyRulesAndOverridesCombine(t *testing.T) {
	g := newGame[Unit](t, radius(10))
	mediums := afterimage.NewRule(g.Table, func(u *Unit) bool { return u.Ghost },
		func(medium, ghost bool) bool { return medium || !ghost })
	e, p := g.Spawn(Unit{Tag: 1}), g.join()
	peer := p.Peer()
	for _, step := range []struct {
		change  func()
		visible bool
	}{
		{func() { g.SetZones(e, "cave", "red") }, false},
		{func() { peer.SetZones("red", "town") }, true},
		{func() { g.edit(e).Ghost = true }, false},
		{func() { mediums.Assign(peer, true) }, true},
		{func() { g.Sleep(e); g.SetPrivate(e, true) }, false},
		{func() { peer.SetZones(); g.edit(e).Pos = at(900); peer.Show(e) }, true},
		{func() { peer.ResetVisibility(e) }, false},
		{func() { g.SetOwner(e, peer) }, true},
		{func() { peer.Hide(e) }, false},
	} {
		if step.change(); step.visible {
			sees(g, p, 1)
		} else {
			sees(g, p)
		}
	}
}

func TestFogIsDecidedOncePerTeamAndOnlyOnChange(t *testing.T) {
	g := newGame[Unit](t, setup{})
	calls, lit := 0, map[string]int{"red": 0, "blue": 1}
	fog := afterimage.NewRule(g.Table, func(u *Unit) int { return int(u.Pos.X / 10) },
		func(team string, cell int) bool { calls++; return lit[team] == cell })
	scout := g.Spawn(Unit{Tag: 1})
	g.Sleep(g.Spawn(Unit{Tag: 2, Pos: at(15)}))
	var players []*player[Unit]
	for i := range 6 {
		players = append(players, g.join())
		fog.Assign(players[i].Peer(), []string{"red", "blue"}[i%2])
	}
	sees(g, players[0], 1)
	calls, g.edit(scout).Pos = 0, at(5)
	sees(g, players[1], 2)
	equal(t, "calls for a move within a cell", calls, 0)
	g.edit(scout).Pos = at(12)
	sees(g, players[3], 1, 2)
	equal(t, "calls for a new cell", calls, 2)
	lit["red"] = 1
	fog.Refresh("red")
	sees(g, players[2], 1, 2)
	equal(t, "calls after a refresh", calls, 4)
}

func TestEntityShownAgainIsOneEntityThoughItsDespawnIsLate(t *testing.T) {
	for late := time.Duration(0); late < second; late += 150 * ms {
		g := newGame[Unit](t, radius(10))
		p := g.join()
		e, events := g.SpawnFor(p.Peer(), Unit{Tag: 1}), logEvents(p)
		g.settle()
		p.Peer().Hide(e)
		delayNext(p.Down, late)
		g.tick()
		g.edit(e).Ammo = 9
		p.Peer().Show(e)
		sees(g, p, 1)
		equal(t, "events", events.String(), "+1 -1 +1 ")
		equal(t, "ammo and owned entities", [2]int{int(p.find(e).Ammo), len(maps.Collect(p.Owned()))}, [2]int{9, 1})
	}
}

func TestHidingIsImmediateUnderATightBudget(t *testing.T) {
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{Budget: 500}})
	e, p := g.Spawn(Dot{}), g.join()
	stir(g, 300, 50)
	g.run(2 * second)
	equal(t, "in view", p.find(e) != nil, true)
	g.SetPrivate(e, true)
	g.until(200*ms, "hiding", func() bool { return p.find(e) == nil })
}

func TestQueriesMatchASearchOfEverything(t *testing.T) {
	g := newGame[Dot](t, radius(10))
	live := map[afterimage.Entity]geom.Vec3{}
	for round := range 40 {
		for range 20 {
			pos := geom.Vec3{X: float32(g.random.IntN(80) - 40), Z: float32(g.random.IntN(80) - 40)}
			live[g.Spawn(Dot{Pos: pos})] = pos
		}
		for _, e := range slices.Sorted(maps.Keys(live)) {
			switch g.random.IntN(40 + 20*round) {
			case 0:
				g.Destroy(e)
				delete(live, e)
			case 1:
				g.edit(e).Pos.X++
				live[e] = g.edit(e).Pos
			case 2:
				g.SetZones(e, []string{"a", "b"}[g.random.IntN(3):]...)
			default:
				g.Sleep(e)
			}
		}
		g.tick()
		var near, boxed []afterimage.Entity
		for _, e := range slices.Sorted(maps.Keys(live)) {
			if live[e].Distance(at(5)) < 20.5 {
				near = append(near, e)
			}
			if live[e].X < 0.5 && live[e].Z > 10.5 {
				boxed = append(boxed, e)
			}
		}
		equal(t, "near", slices.Sorted(g.Near(at(5), 20.5)), near)
		equal(t, "in box", slices.Sorted(g.InBox(geom.Vec3{X: 0.5, Z: 10.5}, geom.Vec3{X: -99, Z: 99})), boxed)
	}
}

func TestWhatIsAlwaysVisibleStillGoesByZoneAndPrivacy(t *testing.T) {
	g := newGame[Dot](t, setup{server: shortView.server, entity: afterimage.EntityConfig{AlwaysVisible: true}})
	p := g.join()
	p.Peer().SetZones("a")
	e := g.Spawn(Dot{Pos: at(1000)})
	for i, c := range []struct {
		change func()
		seen   bool
	}{
		{func() { g.SetZones(e, "b") }, false},
		{func() { g.SetZones(e, "b", "a") }, true},
		{func() { p.Peer().SetZones("c") }, false},
		{func() { p.Peer().SetZones("c", "b") }, true},
		{func() { g.SetPrivate(e, true) }, false},
		{func() { p.Peer().Show(e) }, true},
		{func() { p.Peer().ResetVisibility(e) }, false},
		{func() { g.SetOwner(e, p.Peer()) }, true},
		{func() { g.SetOwner(e, nil) }, false},
		{func() { g.SetPrivate(e, false) }, true},
	} {
		c.change()
		g.settle()
		if seen := p.find(e) != nil; seen != c.seen {
			t.Fatalf("after change %d, seen is %v", i, seen)
		}
	}
}
