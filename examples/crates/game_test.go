package main

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

func TestAPushShowsBeforeTheServerHasRunIt(t *testing.T) {
	m := newMatch(t, afterimage.PredictedByAll, nettest.Config{Profile: nettest.Bad, Seed: 1})
	player := m.join()
	m.predict(player.Client)
	m.run(3 * time.Second)

	var ahead afterimage.Entity // the crate at the origin
	view := m.crates.View(player.Client)
	for e, crate := range view.All() {
		if crate.Pos == (geom.Vec2{}) {
			ahead = e
		}
	}
	var shown, ran time.Time
	player.OnFrame = func() {
		if drawn, _ := view.Get(ahead); shown.IsZero() && drawn.Pos.Y > 0.1 {
			shown = m.network.Now()
		}
		if actual, _ := m.crates.Table(m.server).Peek(player.ServerEntity(ahead)); ran.IsZero() && actual.Pos.Y > 0.1 {
			ran = m.network.Now()
		}
	}
	m.walk(player, 1)
	m.run(3 * time.Second)
	t.Logf("the crate moves on screen %v before it does on the server", ran.Sub(shown))
	if shown.IsZero() || !shown.Before(ran) {
		t.Errorf("shown at %v, and run at %v", shown, ran)
	}
}
