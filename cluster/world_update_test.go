package cluster_test

import (
	"sync/atomic"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
)

func TestAWorldIsUpdatedOneServerAtATimeWithAPlayerInIt(t *testing.T) {
	type paintedPole struct {
		Paint string
		Steps int32
		Pos   geom.Vec3 `net:"position,step=0.01"`

		cargo []byte
	}
	next := afterimage.NewSchema("poles", 20).Version(2)
	painted := afterimage.Entities[paintedPole](next, afterimage.EntityConfig{Name: "pole"})

	w := newLocalWorld(t, longLease)
	w.cargo = 7
	old := []localServer{w.serve(1, w.config), w.serve(2, w.config)}
	waitUntil(t, "both have a region", func() bool { return w.regions[0].holder.Load()+w.regions[1].holder.Load() == 3 })
	g := w.join(old[0].URL())
	var steps [2]int32
	// playOn fails if a pole has gone from the screen, or back in time.
	playOn := func(what string, holds func() bool) {
		want := steps
		g.until(what, func() bool {
			for _, p := range poles.View(g.Client).All() {
				side := int(p.Pos.X+2) / 4
				if p.Steps < steps[side]-1 { // a mirror can be a tick behind
					t.Fatalf("pole %d went from step %d to %d", side, steps[side], p.Steps)
				}
				steps[side] = p.Steps
			}
			if want[0] > 0 && poles.View(g.Client).Len() != 2 || *timed && g.Interrupted() {
				t.Fatalf("%d poles are on screen; interrupted: %v", poles.View(g.Client).Len(), g.Interrupted())
			}
			return holds() && steps[0] > want[0]+10 && steps[1] > want[1]+10
		})
	}
	playOn("it is in the west", func() bool { return g.room() == "region-0" })

	var cargo atomic.Int64
	for _, leaver := range old {
		world, err := cluster.ListenWorld(next, func(r *cluster.Region) (func(*afterimage.Step), error) {
			return func(*afterimage.Step) {
				for _, p := range painted.Table(r.Server()).All() {
					p.Steps, p.Paint = p.Steps+1, "red"
					cargo.Store(int64(len(p.cargo)))
				}
			}, nil
		}, w.world, quietHost(), w.config)
		check(t, err)
		go func() { _ = world.Run(t.Context()) }()
		t.Cleanup(func() { world.Close() })
		playOn("the servers know each other", func() bool { return len(leaver.Servers()) == 3 })
		stopped := make(chan bool, 1)
		go func() { leaver.stop(); stopped <- true }()
		playOn("the old server has stopped", func() bool { return len(stopped) > 0 })
		playOn("the world plays on", func() bool { return true })
	}
	if len(g.Differences()) == 0 || cargo.Load() != 7 {
		t.Errorf("the client lists %v, and the cargo is %d", g.Differences(), cargo.Load())
	}
}
