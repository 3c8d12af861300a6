package test

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// sight describes what a player has of each unit.
func sight(p *player[Unit]) (units []string) {
	for _, u := range p.All() {
		units = append(units, fmt.Sprintf("%d:a%dm%dp%d", u.Tag, u.Ammo, u.Mask, u.Plan))
	}
	slices.Sort(units)
	return units
}

// newStadium has two players of the red team far apart, one of the blue, and a fourth who may watch.
func newStadium(t *testing.T) (g *game[Unit], players [4]*player[Unit]) {
	g = newGame[Unit](t, setup{profile: nettest.Bad, server: afterimage.ServerConfig{ViewRadius: 20}})
	for i, x := range []float32{100, 200, 105, 0} {
		players[i] = g.connect(afterimage.ClientConfig{})
		g.tick()
		e := g.SpawnFor(players[i].Peer(), Unit{Pos: at(x), Tag: int32(i), Ammo: 1, Mask: 1, Plan: 1, Cheat: 1})
		team := []string{"red", "red", "blue", "none"}[i]
		players[i].Peer().SetZones(team)
		g.SetTeam(e, team)
	}
	g.SetPrivate(g.SpawnFor(players[0].Peer(), Unit{Pos: at(100), Tag: 4}), true)
	players[0].Peer().Hide(g.Spawn(Unit{Pos: at(101), Tag: 5}))
	g.Spawn(Unit{Pos: at(1), Tag: 6})
	return g, players
}

func TestSpectatorSeesWhatItsTargetSeesAndThenItsOwnViewAgain(t *testing.T) {
	g, players := newStadium(t)
	watcher := players[3]
	g.settle()
	own := sight(watcher)
	equal(t, "own view", own, []string{"3:a1m0p1", "6:a0m0p0"})
	for _, target := range players[:3] {
		watcher.Peer().Spectate(target.Peer())
		g.settle()
		want := append(sight(target), own[0])
		slices.Sort(want)
		equal(t, "a player's view", sight(watcher), want)
		equal(t, "owned", len(maps.Collect(watcher.Owned())), 1)
	}
	watcher.Peer().SpectateTeam("red")
	g.settle()
	equal(t, "a team's view", sight(watcher), []string{"0:a0m1p1", "1:a0m1p1", "2:a0m1p0", own[0]})
	watcher.Peer().Spectate(nil)
	g.settle()
	equal(t, "own view again", sight(watcher), own)
}

func TestSpectatorFollowsAChainAndSurvivesACircleOrALeaver(t *testing.T) {
	g, players := newStadium(t)
	watcher := players[3]
	g.settle()
	own := sight(watcher)
	watcher.Peer().Spectate(players[0].Peer())
	players[0].Peer().Spectate(players[1].Peer())
	g.settle()
	equal(t, "chain", sight(watcher), []string{sight(players[1])[0], own[0]})
	players[1].Peer().Spectate(watcher.Peer())
	g.settle()
	equal(t, "circle", sight(watcher), own)
	watcher.Peer().Spectate(players[2].Peer())
	g.settle()
	players[2].Peer().Kick("gone")
	g.run(2 * second)
	equal(t, "target has left", sight(watcher), own)
}

func TestSpectatorWithNoBodyDoesNotKeepItsTargetsPlace(t *testing.T) {
	g, players := newStadium(t)
	watcher := g.connect(afterimage.ClientConfig{})
	g.tick()
	watcher.Peer().Spectate(players[0].Peer())
	g.settle()
	equal(t, "watching", sight(watcher), sight(players[0]))
	watcher.Peer().Spectate(nil)
	g.settle()
	equal(t, "afterwards", sight(watcher), nil)
}

func TestSpectatorsPacketsDoNotDependOnWhatItsTargetCannotSee(t *testing.T) {
	packets := func(hidden int) (all [][]byte) {
		g := newGame[Unit](t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{ViewRadius: 20, ResumeGrace: -1}})
		target, watcher := g.join(), g.join()
		target.Peer().LookFrom(at(100))
		watcher.Peer().Spectate(target.Peer())
		tap(watcher.Down, func(payload []byte) { all = append(all, slices.Clone(payload)) })
		for i := range hidden {
			g.Spawn(Unit{Pos: at(float32(i))}) // where the watcher's own view is
		}
		g.Spawn(Unit{Pos: at(100), Cheat: int32(hidden), Ammo: uint16(hidden)})
		g.network.Step = func(s *afterimage.Step) {
			for _, u := range g.All() {
				u.Pos.Z += s.Dt
			}
		}
		g.run(2 * second)
		equal(t, "in view", watcher.Len(), 1)
		return all
	}
	equal(t, "packets", packets(9), packets(0))
}

func TestPlaybackShowsTheLastSecondsAgainBesideTheLiveWorld(t *testing.T) {
	type Walker struct {
		Pos  geom.Vec3 `net:"position,step=0.01"`
		Age  uint8     `net:"reliable"`
		Name string    `net:"len=8"`
	}
	type picture map[afterimage.Entity]Walker
	look := func(view *afterimage.View[Walker]) picture {
		shown := picture{}
		for e, w := range view.All() {
			shown[e] = *w
		}
		return shown
	}
	g := newGame[Walker](t, setup{profile: nettest.Clean, server: afterimage.ServerConfig{ViewRadius: 6}})
	g.network.Step = func(s *afterimage.Step) {
		if s.Tick%7 == 0 {
			g.Spawn(Walker{Pos: g.somewhere(5)})
		}
		for e, w := range g.All() {
			w.Pos.X, w.Age, w.Name = w.Pos.X+3*s.Dt, w.Age+1, fmt.Sprint(w.Age/9)
			if w.Age == 30 {
				g.Destroy(e)
			}
		}
	}
	p := g.joinWith(afterimage.ClientConfig{PlaybackWindow: 5 * second})
	live := map[float64]picture{}
	p.OnFrame = func() { live[p.Client.RenderTime()] = look(p.View) }
	g.run(20 * second)
	p.OnFrame = nil

	replay, err := p.Client.Playback(5 * second)
	check(t, err)
	start, end := time.Unix(1e9, 0), p.Client.RenderTime()
	check(t, replay.Update(start))
	from, compared := replay.RenderTime(), 0
	equal(t, "start", from, end-100)
	for _, tick := range slices.Sorted(maps.Keys(live)) {
		if tick <= from || tick-math.Floor(tick) < 0.34 { // live, an exit waits a frame for the last reliable fields
			continue
		}
		g.run(frameTime) // the live world goes on
		check(t, replay.Update(start.Add(time.Duration((tick-from)*float64(50*ms))+1)))
		shown := look(g.kind.View(replay))
		equal(t, "entities", slices.Sorted(maps.Keys(shown)), slices.Sorted(maps.Keys(live[tick])))
		for e, w := range shown {
			between(t, "distance", w.Pos.Distance(live[tick][e].Pos), 0, 0.001)
			equal(t, "name and age", []any{w.Name, w.Age}, []any{live[tick][e].Name, live[tick][e].Age})
			compared++
		}
	}
	between(t, "compared", compared, 500, 5000)
	check(t, replay.Update(start.Add(time.Minute)))
	equal(t, "the end", replay.Update(start.Add(time.Minute)), io.EOF)
	equal(t, "stats", replay.Stats().Corrections, 0)
	check(t, replay.Close())
	g.settle()
}

func TestPlaybackBeyondItsWindowIsRefused(t *testing.T) {
	g := newGame[Dot](t, setup{})
	p := g.join()
	_, err := p.Client.Playback(second)
	mentions(t, err, "PlaybackWindow")
	_, err = afterimage.NewClient(g.schema, afterimage.ClientConfig{PlaybackWindow: time.Hour})
	mentions(t, err, "PlaybackWindow", "44.7s")
}

func TestNewRoundKeepsWhatItIsToldToAndSendsItNoMore(t *testing.T) {
	g := newGame[Unit](t, setup{profile: nettest.Clean})
	p := g.join()
	g.crates.Spawn(Crate{Data: g.noise(8000)})
	score := g.Spawn(Unit{Tag: 1})
	g.Spawn(Unit{Tag: 2})
	g.settle()
	events := logEvents(p)
	g.NewRoundKeeping(func(e afterimage.Entity) bool { return e == score || g.crates.Has(e) })
	g.Spawn(Unit{Tag: 3})
	between(t, "bytes", g.bytesIn(p, second), 1, 200)
	equal(t, "events", events.String(), "x2 +3 ")
	equal(t, "map, loaded", []any{p.crates.Len(), p.Client.Loaded()}, []any{1, true})
}

func TestDefaultViewIsRestored(t *testing.T) {
	for name, restore := range map[string]func(*game[Unit], *afterimage.Peer){
		"Follow()":       func(_ *game[Unit], p *afterimage.Peer) { p.Follow() },
		"after LookFrom": func(_ *game[Unit], p *afterimage.Peer) { p.LookFrom(at(0)); p.Follow() },
		"NewRound":       func(g *game[Unit], _ *afterimage.Peer) { g.NewRound() },
	} {
		g := newGame[Unit](t, setup{server: afterimage.ServerConfig{ViewRadius: 50}})
		p := g.connect(afterimage.ClientConfig{})
		g.tick()
		p.Peer().Follow(g.Spawn(Unit{}))
		g.settle()
		restore(g, p.Peer())
		g.SpawnFor(p.Peer(), Unit{Pos: at(500), Tag: 1})
		g.Spawn(Unit{Pos: at(502), Tag: 2})
		g.settle()
		equal(t, name, sight(p), []string{"1:a0m0p0", "2:a0m0p0"})
	}
}

func TestRuleFollowsASleepingRiderThroughTheWorld(t *testing.T) {
	g := newGame[Item](t, setup{})
	p := g.join()
	afterimage.NewRule(g.Table, func(i *Item) int { return int(i.Pos.X / 10) }, func(_, cell int) bool { return cell == 0 })
	jeep, rider := g.crates.Spawn(Crate{Pos: at(500)}), g.Spawn(Item{Pos: at(501)})
	check(t, g.Attach(rider, jeep))
	g.Sleep(rider)
	for x, want := range []int{0, 1, 0} {
		g.crate(jeep).Pos = at([]float32{500, 5, 9.5}[x])
		g.settle()
		equal(t, "riders in view", p.Len(), want)
	}
}

func TestSpectatorKeepsItsOwnRiderButNotTheOtherPassengers(t *testing.T) {
	g := newGame[Item](t, setup{server: afterimage.ServerConfig{ViewRadius: 10}})
	target, watcher := g.join(), g.join()
	ship := g.Spawn(Item{Pos: at(100)})
	g.SpawnFor(watcher.Peer(), Item{Holder: ship})
	g.Spawn(Item{Holder: ship})
	g.run(second)
	equal(t, "before", watcher.Len(), 3)
	watcher.Peer().Spectate(target.Peer())
	g.run(second)
	equal(t, "while it watches", watcher.Len(), 2)
}

func TestSpectatorWaitsForNothingAtTheEdgeOfItsOwnView(t *testing.T) {
	g := newGame[Dot](t, setup{server: afterimage.ServerConfig{ViewRadius: 10}})
	target, watcher := g.join(), g.join()
	target.Peer().LookFrom(at(100))
	e := g.Spawn(Dot{})
	for _, x := range []float32{9.9, 10.2, 9.9} {
		g.edit(e).Pos = at(x)
		g.run(300 * ms)
	}
	watcher.Peer().Spectate(target.Peer())
	g.settle()
}
