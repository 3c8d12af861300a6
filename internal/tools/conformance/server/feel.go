package main

import (
	"fmt"
	"log"
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// The game of feel.test.ts. In each scene, one body moves along x.
type (
	// A Body is predicted by its owner.
	Body struct {
		Parent afterimage.Entity `net:"parent"`
		Pos    geom.Vec3         `net:"position,step=0.01,teleport=600"`
	}
	// A Cart goes at a steady speed.
	Cart struct {
		Pos geom.Vec3 `net:"position,step=0.01"`
		Vel geom.Vec3 `net:"velocity,step=0.01"`
	}
	// A Pad moves a body.
	Pad struct {
		Speed int8
		// Portal, unless 0, is the x beyond which the body goes back to 0.
		Portal int8
		// Millis is when the player gave it.
		Millis int32
		Fire   bool `net:"press"`
	}
)

var (
	feel   = afterimage.NewSchema("feel", 30)
	bodies = afterimage.Entities[Body](feel, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	carts  = afterimage.Entities[Cart](feel)
	pads   = afterimage.Inputs[Pad](feel)
)

const (
	// The ball changes hands, and the dash starts or stops, at multiples of these ticks.
	handsTicks, dashTicks = 90, 30
	cartSpeed, ballSpeed  = 5, 10
)

// A stage is the state of a scene. Its exported fields go to the test after each tick.
type stage struct {
	Tick  int64
	Input afterimage.Input[Pad]

	server    *afterimage.Server
	peers     []*afterimage.Peer
	entity    afterimage.Entity
	cart      afterimage.Entity
	body      *Body
	delegated bool
}

var scenes = map[string]func(*stage, *afterimage.Step){
	"walk": (*stage).walk,
	"dash": func(s *stage, step *afterimage.Step) { // 5 m in five ticks, between walls at 0 and 5
		if step.Tick%dashTicks >= dashTicks-5 {
			s.body.Pos.X += float32(1 - step.Tick/dashTicks%2*2)
		}
	},
	"ball": func(s *stage, step *afterimage.Step) {
		s.body.Pos.X += float32(ballSpeed * step.Dt)
		if step.Tick%handsTicks == 0 {
			s.server.SetOwner(s.entity, s.peers[step.Tick/handsTicks%2])
		}
	},
	"relay": (*stage).relay,
	"ferry": (*stage).ferry,
	"avatar": func(s *stage, step *afterimage.Step) {
		if step.Tick == 1 {
			s.delegate()
		}
	},
}

func (s *stage) drive(step *afterimage.Step) {
	cart, _ := carts.Table(s.server).Get(s.cart)
	cart.Pos.X += cart.Vel.X * step.Dt
}

// ferry has a body that the first client moves board the cart, and leave it.
func (s *stage) ferry(step *afterimage.Step) {
	s.drive(step)
	switch step.Tick {
	case 1:
		s.delegate()
	case handsTicks:
		must(s.server.Attach(s.entity, s.cart))
	case 2 * handsTicks:
		s.server.Detach(s.entity)
	}
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func (s *stage) walk(step *afterimage.Step) {
	if step.Tick == 1 {
		s.server.SetOwner(s.entity, s.peers[0])
	}
	s.drive(step)
	s.Input = pads.In(step).For(s.entity)
	pad := s.Input.Value
	s.body.Pos.X += float32(float32(pad.Speed) * step.Dt)
	if pad.Portal != 0 && s.body.Pos.X > float32(pad.Portal) {
		s.body.Pos.X = 0
		step.Teleport(s.entity)
	}
}

// relay passes a ball from the server to the first client's game, back, to its prediction, and to its game again.
func (s *stage) relay(step *afterimage.Step) {
	if !s.delegated {
		s.body.Pos.X += float32(ballSpeed * step.Dt)
	}
	switch step.Tick {
	case handsTicks, 4 * handsTicks:
		s.delegate()
	case 2 * handsTicks, 5 * handsTicks:
		s.server.Reclaim(s.entity)
		s.delegated = false
	case 3 * handsTicks:
		s.server.SetOwner(s.entity, s.peers[0])
	}
}

func (s *stage) delegate() {
	must(bodies.Table(s.server).Delegate(s.entity, s.peers[0], nil))
	s.delegated = true
}

func playScene(name string, config afterimage.ServerConfig) error {
	scene := scenes[name]
	if scene == nil {
		return fmt.Errorf("there is no scene called %s", name)
	}
	server, err := afterimage.NewServer(feel, config)
	if err != nil {
		return err
	}
	s := &stage{server: server, entity: bodies.Table(server).Spawn(Body{})}
	s.cart = carts.Table(server).Spawn(Cart{Vel: geom.Vec3{X: cartSpeed}})
	return simulate(server, 2, func(step *afterimage.Step) {
		s.Tick, s.peers = step.Tick, slices.AppendSeq(s.peers, server.Joined())
		s.body, _ = bodies.Table(server).Get(s.entity)
		scene(s, step)
	}, func() any { return s })
}
