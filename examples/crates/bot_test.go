package main

import (
	"fmt"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/nettest"
)

const (
	mostJump      = 0.25 // a quarter of a crate, where a player starts to see it
	mostPredicted = crateCount / 20
)

func TestBotsPushWithSmallCorrectionsAndSettle(t *testing.T) {
	for _, link := range []struct {
		name    string
		profile nettest.Profile
	}{{"clean", nettest.Clean}, {"average", nettest.Average}, {"bad", nettest.Bad}} {
		for _, bots := range []uint64{1, 3} {
			t.Run(fmt.Sprintf("%s/%d", link.name, bots), func(t *testing.T) {
				m := newMatch(t, afterimage.PredictedByAll, nettest.Config{Profile: link.profile, Seed: 1})
				got := m.playBots(bots)
				mean := got.corrected / float64(max(got.corrections, 1))
				t.Logf("%d crates pushed, up to %d predicted and %d moved; %d corrections, mean %.2f m, largest %.2f m; %+.2v",
					m.pushed(), got.predicted, got.moved, got.corrections, mean, got.largest, got.picture)
				if m.pushed() < 10 {
					t.Error("too few crates were pushed to tell")
				}
				if mean > mostJump || got.picture.Leap > mostJump {
					t.Errorf("jumps are over %v m", mostJump)
				}
				// With nobody else's input to guess, not even one may be large.
				if bots == 1 && max(got.largest, float64(got.picture.Overshoot)) > mostJump {
					t.Errorf("alone, the picture is out by over %v m", mostJump)
				}
				if got.moved == 0 || max(got.predicted, got.moved) > mostPredicted {
					t.Errorf("want 1 to %d crates predicted", mostPredicted)
				}
				for e := range m.crates.Table(m.server).All() {
					t.Errorf("crate %v is still awake", e)
				}
			})
		}
	}
}

// A result is what the first bot saw. predicted and moved are the most crates at a time.
type result struct {
	predicted, moved   int
	corrections        int64
	corrected, largest float64
	picture            nettest.Smoothness
}

// playBots has bots push for 30 s and stop, and checks that every screen settles to the server's world.
func (m match) playBots(bots uint64) (r result) {
	var players []*nettest.Player
	for bot := range bots {
		player := m.join()
		m.predict(player.Client)
		player.OnFrame = m.newBot(player.Client, bot)
		players = append(players, player)
	}

	client, steer := players[0].Client, players[0].OnFrame
	last := client.Stats()
	players[0].OnFrame = func() {
		steer()
		stats := client.Stats()
		distance := stats.CorrectedDistance - last.CorrectedDistance
		r.corrections += stats.Corrections - last.Corrections
		r.corrected, r.largest, last = r.corrected+distance, max(r.largest, distance), stats
		r.predicted = max(r.predicted, m.countNear(client))
	}
	client.PredictWorld(func(step *afterimage.Step) {
		moved := 0
		for range m.crates.In(step).Simulated() {
			moved++
		}
		r.moved = max(r.moved, moved)
	}, nil)
	watcher := players[0].Watch(m.inPlay()...)
	m.run(30 * time.Second)
	watcher.Stop()

	for _, player := range players {
		player.OnFrame = nil
		m.walk(player, 0)
	}
	m.run(4 * time.Second) // for everything to slide to a stop
	check(m.t, m.network.Settle())
	r.picture = watcher.Worst()
	return r
}

// inPlay lists the players and the crates in the bots' square, since watching all 500 is slow.
func (m match) inPlay() (list []afterimage.Entity) {
	for e := range m.players.Table(m.server).All() {
		list = append(list, e)
	}
	crates := m.crates.Table(m.server)
	for e := range crates.Sleeping() {
		if crate, _ := crates.Peek(e); max(crate.Pos.X, -crate.Pos.X) <= 10 && crate.Pos.Y <= 20 {
			list = append(list, e)
		}
	}
	return list
}
