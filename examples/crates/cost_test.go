package main

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

func TestCratesThatNobodyPredictsCostNoMore(t *testing.T) {
	never := cost(t, afterimage.NotPredicted, predictNone, false)
	all := cost(t, afterimage.PredictedByAll, predictAll, false)
	t.Logf("all predicted: %.0f B/s", all)
	if all < 1.5*never {
		t.Errorf("predicting every crate costs %.0f B/s against %.0f, so a leak would not show", all, never)
	}
	for _, visits := range []bool{false, true} {
		if visits {
			never = cost(t, afterimage.NotPredicted, predictNone, true)
		}
		far := cost(t, afterimage.PredictedByAll, game.predict, visits)
		t.Logf("after a visit %v: NotPredicted %.0f B/s, PredictedByAll %.0f B/s", visits, never, far)
		if far > 1.1*never {
			t.Errorf("that is %.0f%% more", 100*(far/never-1))
		}
	}
}

func predictNone(g game, client *afterimage.Client) {
	g.players.View(client).Simulate(nil)
	physics := newEngine()
	client.PredictWorld(func(step *afterimage.Step) { g.move(step, physics) }, nil)
}

func predictAll(g game, client *afterimage.Client) {
	g.predict(client)
	g.crates.View(client).Simulate(func(afterimage.Entity, *Crate) bool { return true })
}

// cost returns the bytes a second that 20 moving crates add, for a player who stands away from them. One who visits has
// walked through them first.
func cost(t *testing.T, crates afterimage.Prediction, predict func(game, *afterimage.Client), visits bool) float64 {
	m := newMatch(t, crates, nettest.Config{Profile: nettest.Clean, Seed: 1})
	player := m.join()
	predict(m.game, player.Client)
	m.run(2 * time.Second)
	// The five columns and four rows around the player's way in, so that a visit predicts most of them.
	var shoved []afterimage.Entity
	for e, crate := range m.crates.View(player.Client).All() {
		if max(crate.Pos.X, -crate.Pos.X) <= 2*spacing && crate.Pos.Y < 4*spacing {
			shoved = append(shoved, player.ServerEntity(e))
		}
	}
	slices.Sort(shoved)
	if visits {
		m.walk(player, 1)
		m.run(4 * time.Second)
		if m.countNear(player.Client) < 5 {
			t.Fatal("the player is not among the crates")
		}
		m.walk(player, -1)
		m.run(5 * time.Second)
		m.walk(player, 0)
		m.run(3 * time.Second)
	}
	rate := func(d time.Duration) float64 {
		before := player.Down.BytesSent()
		m.run(d)
		return float64(player.Down.BytesSent()-before) / d.Seconds()
	}
	idle := rate(time.Second)

	random, tick := rand.New(rand.NewPCG(1, 0)), m.network.Step
	m.network.Step = func(step *afterimage.Step) {
		crate, _ := m.crates.In(step).Get(shoved[step.Tick%int64(len(shoved))])
		crate.Vel, crate.Spin = geom.Vec2{X: 4*random.Float32() - 2, Y: 4*random.Float32() - 2}, 4*random.Float32()-2
		tick(step)
	}
	busy := rate(5 * time.Second)
	if len(shoved) != 20 || m.countNear(player.Client) > 0 {
		t.Fatalf("%d crates move, and %d are near", len(shoved), m.countNear(player.Client))
	}
	return busy - idle
}
