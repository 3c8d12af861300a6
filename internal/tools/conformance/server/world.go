package main

import (
	"encoding/json"
	"os"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

// The world is two regions, which meet at x = 0. Each has a beacon, and runners pace from one beacon to the other.
type (
	// A Beacon names the process that holds its region.
	Beacon struct {
		Pos     geom.Vec3 `net:"position,step=0.01"`
		Process int32
	}
	// A Runner makes up for ticks that a slow machine skips, so that only a change of speed can be mispredicted.
	Runner struct {
		Pos         geom.Vec3 `net:"position,step=0.01"`
		Paces, Tick int32
	}
	// A Lever's press is answered with a Note.
	Lever struct {
		Speed  int8 `net:"keep"` // so that a hidden page crosses borders
		Fire   bool `net:"press"`
		Number int32
		About  afterimage.Entity
	}
	// A Shout is heard by its sender alone.
	Shout struct{ Text string }
	// A Note is sent back by the server that gets it.
	Note struct {
		Pressed         bool
		Number, Process int32
		About           afterimage.Entity
	}
)

var (
	halves  = afterimage.NewSchema("halves", 30)
	beacons = afterimage.Entities[Beacon](halves)
	runners = afterimage.Entities[Runner](halves, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	levers  = afterimage.Inputs[Lever](halves)
	notes   = afterimage.Messages[Note](halves, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	_       = afterimage.Messages[Shout](halves, afterimage.MessageConfig{Sender: afterimage.FromAnyone, Echo: true})
)

func pace(r *Runner, tick int64, speed int8) {
	r.Paces += int32(speed) * (int32(tick) - r.Tick)
	r.Tick = int32(tick)
	r.Pos.X = float32(min(r.Paces%48, 48-r.Paces%48) - 12)
}

// serveWorld prints its own URL and that of NATS.
func serveWorld(nats string, lease time.Duration) error {
	world, err := cluster.ListenWorld(halves, openHalf, cluster.WorldConfig{
		Borders: cluster.Borders{X: []float32{0}}, Margin: 20, CheckpointInterval: 200 * time.Millisecond,
		Server: afterimage.ServerConfig{ViewRadius: 100, Workers: 1},
	}, host.Config{Addr: "127.0.0.1:0"}, cluster.Config{NATS: nats, Lease: lease})
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode([]string{world.URL(), world.NATSURL()}); err != nil {
		return err
	}
	return world.Run(untilInputEnds())
}

func openHalf(region *cluster.Region) (func(*afterimage.Step), error) {
	server, process := region.Server(), int32(os.Getpid())
	if region.Fresh() {
		beacons.Table(server).Spawn(Beacon{Pos: geom.Vec3{X: float32(24*region.Index() - 12)}})
	}
	answer := func(peer *afterimage.Peer, note Note) {
		note.Process = process
		_ = notes.Send(peer.Only(), note) // the test misses any that fails
	}
	return func(step *afterimage.Step) {
		for peer := range server.Joined() {
			runners.Table(server).SpawnFor(peer, Runner{Pos: geom.Vec3{X: -12}, Tick: int32(step.Tick)})
		}
		for _, beacon := range beacons.Table(server).All() {
			beacon.Process = process
		}
		for e, runner := range runners.Table(server).All() {
			lever := levers.In(step).For(e).Value
			pace(runner, step.Tick, lever.Speed)
			if lever.Fire {
				answer(server.Owner(e), Note{Pressed: true, Number: lever.Number, About: lever.About})
			}
		}
		for peer, note := range notes.Received(server) {
			answer(peer, note)
		}
	}, nil
}
