package main

import (
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// The relay is the world of world.go with reliable fields, a delegation and requests, in two builds. The second has
// more fields and types, in another order, and sends smaller packets less often.
type (
	// A Meter stands in each region, and counts its ticks.
	Meter struct {
		Pos     geom.Vec3 `net:"position,step=0.01"`
		Count   int32     `net:"reliable"`
		Process int32
	}
	// A Kite is delegated to its owner.
	Kite struct {
		Pos  geom.Vec3 `net:"position,step=0.01"`
		Laps int32
	}
	meter2 struct {
		Process int32
		Label   string
		Count   int32     `net:"reliable"`
		Pos     geom.Vec3 `net:"position,step=0.001"`
	}
	kite2 struct {
		Tail struct{ Bows uint8 }
		Laps int32
		Sway float32   `net:"step=0.1"`
		Pos  geom.Vec3 `net:"position,step=0.005"`
	}
	runner2 struct {
		Lean        geom.Vec2 `net:"step=0.1"`
		Tick, Paces int32
		Pos         geom.Vec3 `net:"position,step=0.001"`
	}
	lever2 struct {
		Boost  uint8 `net:"default=1"`
		About  afterimage.Entity
		Number int32
		Fire   bool `net:"press"`
		Speed  int8 `net:"keep"`
	}
	note2 struct {
		Urgency         uint8 `net:"default=3"`
		About           afterimage.Entity
		Process, Number int32
		Pressed         bool
	}
	// A Comet is in the second build alone, and a Shout in the first.
	Comet struct{ Size uint8 }
)

// A relay is one build. Its functions reach the fields that both builds have.
type relay[M, K, R, L, N any] struct {
	meter  func(*M) (pos *geom.Vec3, count, process *int32)
	kite   func(*K) *geom.Vec3
	runner func(*R) (pos *geom.Vec3, paces, tick *int32)
	lever  func(L) Lever
	answer func(N, int32) N
	note   func(Lever) N
}

func declareRelay(build int) (
	game *afterimage.Schema, config afterimage.ServerConfig, open func(*cluster.Region) (func(*afterimage.Step), error),
) {
	game = afterimage.NewSchema("relay", 30)
	config = afterimage.ServerConfig{ViewRadius: 100, Workers: 1, ResumeGrace: 6 * time.Second}
	if build == 1 {
		open = relay[Meter, Kite, Runner, Lever, Note]{
			meter:  func(m *Meter) (*geom.Vec3, *int32, *int32) { return &m.Pos, &m.Count, &m.Process },
			kite:   func(k *Kite) *geom.Vec3 { return &k.Pos },
			runner: func(r *Runner) (*geom.Vec3, *int32, *int32) { return &r.Pos, &r.Paces, &r.Tick },
			lever:  func(l Lever) Lever { return l },
			answer: func(n Note, process int32) Note { n.Process = process; return n },
			note:   func(l Lever) Note { return Note{Pressed: true, Number: l.Number, About: l.About} },
		}.declare(game)
		afterimage.Messages[Shout](game, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	} else {
		config.SendRate, config.MaxDatagram = 15, 600
		game.Version(2)
		game.Retire("Shout")
		game.Optional("Comet", "Wish", "Omen", "Meter.Label", "Kite.Tail", "Kite.Sway", "Runner.Lean", "Lever.Boost",
			"Note.Urgency", "Riddle.Urgency", "Riddle.reply.Urgency")
		afterimage.Entities[Comet](game)
		afterimage.Inputs[Comet](game, afterimage.InputConfig{Name: "Wish"})
		afterimage.Messages[Comet](game, afterimage.MessageConfig{Name: "Omen"})
		open = relay[meter2, kite2, runner2, lever2, note2]{
			meter:  func(m *meter2) (*geom.Vec3, *int32, *int32) { m.Label = "new"; return &m.Pos, &m.Count, &m.Process },
			kite:   func(k *kite2) *geom.Vec3 { return &k.Pos },
			runner: func(r *runner2) (*geom.Vec3, *int32, *int32) { return &r.Pos, &r.Paces, &r.Tick },
			lever: func(l lever2) Lever {
				return Lever{Speed: l.Speed * int8(l.Boost), Fire: l.Fire && l.Boost == 1, Number: l.Number, About: l.About}
			},
			answer: func(n note2, process int32) note2 { n.Process = process; return n },
			note:   func(l Lever) note2 { return note2{Urgency: 3, Pressed: true, Number: l.Number, About: l.About} },
		}.declare(game)
	}
	return game, config, open
}

func serveRelay(build int, nats string, lease time.Duration) error {
	game, config, open := declareRelay(build)
	world, err := cluster.ListenWorld(game, open, cluster.WorldConfig{
		Borders: cluster.Borders{X: []float32{0}}, Margin: 20, CheckpointInterval: 200 * time.Millisecond, Server: config,
	}, host.Config{Addr: "127.0.0.1:0"}, cluster.Config{NATS: nats, Lease: lease})
	if err != nil {
		return err
	}
	greeter, err := afterimage.NewServer(game, config)
	if err != nil {
		return err
	}
	welcome, err := greeter.Greet(fmt.Appendf(nil, `{"protocol":%d}`, wire.Version))
	if err != nil {
		return err
	}
	if err := json.NewEncoder(os.Stdout).Encode([]any{world.URL(), world.NATSURL(), json.RawMessage(welcome)}); err != nil {
		return err
	}
	return world.Run(untilInputEnds())
}

func (b relay[M, K, R, L, N]) declare(game *afterimage.Schema) func(*cluster.Region) (func(*afterimage.Step), error) {
	meters := afterimage.Entities[M](game, afterimage.EntityConfig{Name: "Meter"})
	kites := afterimage.Entities[K](game, afterimage.EntityConfig{Name: "Kite"})
	runners := afterimage.Entities[R](game, afterimage.EntityConfig{Name: "Runner", Prediction: afterimage.PredictedByOwner})
	levers := afterimage.Inputs[L](game, afterimage.InputConfig{Name: "Lever"})
	notes := afterimage.Messages[N](game, afterimage.MessageConfig{Name: "Note", Sender: afterimage.FromAnyone})
	riddles := afterimage.Requests[N, N](game, afterimage.RequestConfig{Name: "Riddle"})
	return func(region *cluster.Region) (func(*afterimage.Step), error) {
		server, process := region.Server(), int32(os.Getpid())
		if region.Fresh() {
			var m M
			pos, _, _ := b.meter(&m)
			pos.X = float32(24*region.Index() - 12)
			meters.Table(server).Spawn(m)
		}
		riddles.Handle(server, func(_ *afterimage.Peer, n N, reply func(N, error)) { reply(b.answer(n, process), nil) })
		// The test misses whatever fails.
		return func(step *afterimage.Step) {
			for peer := range server.Joined() {
				var r R
				var k K
				pos, _, tick := b.runner(&r)
				pos.X, *tick, b.kite(&k).X = -12, int32(step.Tick), -12
				peer.Follow(runners.Table(server).SpawnFor(peer, r))
				_ = kites.Table(server).Delegate(kites.Table(server).SpawnFor(peer, k), peer, nil)
			}
			for _, m := range meters.Table(server).All() {
				_, count, holder := b.meter(m)
				*count, *holder = *count+1, process
			}
			for e, r := range runners.Table(server).All() {
				lever := b.lever(levers.In(step).For(e).Value)
				pos, paces, tick := b.runner(r)
				paced := Runner{Paces: *paces, Tick: *tick}
				pace(&paced, step.Tick, lever.Speed)
				*pos, *paces, *tick = paced.Pos, paced.Paces, paced.Tick
				if lever.Fire {
					_ = notes.Send(server.Owner(e).Only(), b.answer(b.note(lever), process))
				}
			}
			for peer, n := range notes.Received(server) {
				_ = notes.Send(peer.Only(), b.answer(n, process))
			}
		}, nil
	}
}
