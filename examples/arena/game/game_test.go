package game_test

import (
	"cmp"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/examples/arena/game"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A match is an arena on a virtual network.
type match struct {
	*game.Referee
	t        *testing.T
	network  *nettest.Network
	fighters *afterimage.Table[game.Fighter]
	// afterStep, if set, runs after the referee in each tick.
	afterStep func(*afterimage.Step)
}

type guest struct {
	*game.Player
	link *nettest.Player
}

func newMatch(t *testing.T, profile nettest.Profile, seed uint64) *match {
	referee, err := game.NewReferee(afterimage.ServerConfig{Workers: 1})
	check(t, err)
	m := &match{Referee: referee, t: t, fighters: game.Fighters.Table(referee.Server)}
	m.network = nettest.New(game.Schema, referee.Server, nettest.Config{Profile: profile, Seed: seed})
	m.network.Step = func(step *afterimage.Step) {
		referee.Step(step)
		if m.afterStep != nil {
			m.afterStep(step)
		}
	}
	return m
}

// join adds a player, and gives its clocks three seconds to settle.
func (m *match) join(config afterimage.ClientConfig) guest {
	link, err := m.network.Join(nil, config)
	check(m.t, err)
	g := guest{game.NewPlayer(link.Client), link}
	g.Steer(game.Stick{})
	m.run(3 * time.Second)
	return g
}

func (m *match) run(d time.Duration) { m.t.Helper(); check(m.t, m.network.Run(d)) }

// fighterOf returns the server's fighter for a peer.
func (m *match) fighterOf(p *afterimage.Peer) *game.Fighter {
	f, _ := m.fighters.Get(slices.Collect(p.Owned())[0])
	return f
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func between[V cmp.Ordered](t *testing.T, what string, got, low, high V) {
	t.Helper()
	if inside := low <= got && got <= high; !inside {
		t.Errorf("%s: got %v, want %v to %v", what, got, low, high)
	}
}

func TestBotsFightScoreAndChat(t *testing.T) {
	m, lines, score := newMatch(t, nettest.Bad, 1), 0, 0
	var guests []guest
	for range 3 {
		guests = append(guests, m.join(afterimage.ClientConfig{}))
	}
	for seed, g := range guests {
		bot := game.NewBot(g.Player, uint64(seed))
		g.link.OnFrame = func() {
			check(t, bot.Think())
			lines += len(slices.Collect(game.Chat.Heard(g.Client)))
		}
	}
	m.run(30 * time.Second)
	for _, g := range guests {
		g.link.OnFrame = nil
		g.Steer(game.Stick{})
		score += int(m.fighterOf(g.link.Peer()).Score)
	}
	between(t, "kills", score, 3, 40)
	between(t, "boasts heard", lines, 3*(score-2), 3*score)
	m.run(5 * time.Second)
	check(t, m.network.Settle())
}

func TestWallsStopFightersShotsAndRockets(t *testing.T) {
	m := newMatch(t, nettest.Clean, 1)
	g := m.join(afterimage.ClientConfig{})
	m.fighterOf(g.link.Peer()).Pos = geom.Vec2{X: -8, Y: 3}
	health := func(pos geom.Vec2) uint8 {
		e := m.fighters.Spawn(game.Fighter{Pos: pos, Health: game.FullHealth})
		m.run(time.Second)
		g.Steer(game.Stick{Aim: pos, Fire: true, Launch: true})
		m.run(2 * time.Second)
		f, _ := m.fighters.Peek(e)
		return f.Health
	}
	between(t, "health in the open", health(geom.Vec2{Y: 3}), 40, 40)
	between(t, "health behind a wall", health(geom.Vec2{X: -8, Y: 11}), 100, 100)
	g.Steer(game.Stick{Move: geom.Vec2{Y: 1}})
	m.run(3 * time.Second)
	between(t, "place", g.Fighter().Pos.Y, 6.5, 6.7)
}

func TestCarOfASilentDriverLosesPower(t *testing.T) {
	m := newMatch(t, nettest.Clean, 1)
	g := m.join(afterimage.ClientConfig{})
	check(t, game.Rides.Tell(g.Client, game.Ride{InCar: true}))
	g.Steer(game.Stick{Move: geom.Vec2{X: 1}})
	m.run(time.Second)
	car, _ := game.Cars.Table(m.Server).Get(slices.Collect(g.link.Peer().Owned())[0])
	between(t, "push while driven", car.Push.X, 0.99, 1)
	g.link.Freeze(time.Hour)
	m.run(time.Second)
	between(t, "push once silent", car.Push.X, 0, 0)
}

func TestCrateIsGrabbedCarriedAndDropped(t *testing.T) {
	m := newMatch(t, nettest.Average, 1)
	g, crate := m.join(afterimage.ClientConfig{}), game.Crates.Table(m.Server).Single()
	grab := func(want string) {
		t.Helper()
		got := "no answer"
		check(t, g.Grab(func(grip game.Grip, err error) {
			got = map[bool]string{true: "held", false: "dropped"}[grip.Held]
			if err != nil {
				got = err.Error()
			}
		}))
		m.run(time.Second)
		between(t, "answer", got, want, want)
	}
	grab("the crate is out of reach")
	m.fighterOf(g.link.Peer()).Pos = crate.Pos
	m.run(time.Second)
	grab("held")
	g.link.OnFrame = func() { g.Steer(game.Stick{Move: geom.Vec2{Y: 1}}) }
	m.run(5 * time.Second)
	between(t, "carried to", crate.Pos.Y, 18, 19)
	grab("dropped")
	g.link.OnFrame = func() { g.Steer(game.Stick{Move: geom.Vec2{Y: -1}}) }
	m.run(2 * time.Second)
	between(t, "left at", crate.Pos.Y, 18, 19)
}
