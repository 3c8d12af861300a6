package bots_test

import (
	"context"
	"slices"
	"sync"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

type Walker struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Yaw    float32   `net:"angle,bits=10"`
	Health uint8     `net:"max=100"`
}

type Avatar struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Waves uint16    `net:"owner"`
}

type Stick struct {
	X, Z int8
	Wave bool `net:"press"`
}

type Waved struct{ By afterimage.Entity }

var (
	game    = afterimage.NewSchema("plaza", 20)
	walkers = afterimage.Entities[Walker](game)
	avatars = afterimage.Entities[Avatar](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	sticks  = afterimage.Inputs[Stick](game)
	waves   = afterimage.Messages[Waved](game)
)

// A plaza is a crowd in which each player walks about and waves.
type plaza struct {
	*afterimage.Server
	crowd                     *crowd.Crowd
	joins, leaves             int
	steered, guessed, presses int
}

func newPlaza(t *testing.T, size int) *plaza {
	server, err := afterimage.NewServer(game, afterimage.ServerConfig{ViewRadius: 25})
	check(t, err)
	for range size {
		walkers.Table(server).Spawn(Walker{})
	}
	return &plaza{Server: server, crowd: crowd.New(size, 1)}
}

func (p *plaza) place(i int) geom.Vec3 {
	w := &p.crowd.Walkers[i%len(p.crowd.Walkers)]
	return geom.Vec3{X: float32(w.X), Y: float32(w.Y), Z: float32(w.Z)}
}

func (p *plaza) step(step *afterimage.Step) {
	p.crowd.Step()
	i := 0
	for _, w := range walkers.Table(p.Server).All() {
		*w, i = Walker{p.place(i), float32(p.crowd.Walkers[i].Yaw), p.crowd.Walkers[i].Health}, i+1
	}
	for peer := range p.Joined() {
		p.joins++
		avatars.Table(p.Server).SpawnFor(peer, Avatar{Pos: p.place(p.joins)})
	}
	p.leaves += len(slices.Collect(p.Left()))
	for e, a := range avatars.Table(p.Server).All() {
		in := sticks.Inbox(p.Server).For(e)
		a.Pos = a.Pos.Add(geom.Vec3{X: float32(in.Value.X), Z: float32(in.Value.Z)}.Scale(step.Dt / 32))
		if in.Guessed {
			p.guessed++
		} else if in.Value.X != 0 {
			p.steered++
		}
		if in.Value.Wave {
			a.Waves, p.presses = a.Waves+1, p.presses+1
			_ = waves.Send(p.ViewersOf(e), Waved{e}) // a full queue drops the bot, which the tests see
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve runs the plaza on loopback until stop returns.
func (p *plaza) serve(t *testing.T, config host.Config) (h *host.Host, stop func()) {
	config.Addr = "127.0.0.1:0"
	h, err := host.Listen(p.Server, config)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var serving sync.WaitGroup
	serving.Go(func() {
		if err := h.Run(ctx, p.step); err != nil {
			t.Error(err)
		}
	})
	return h, func() { cancel(); serving.Wait() }
}
