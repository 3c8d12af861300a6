package conformance

import (
	"errors"
	"math/rand/v2"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// A Game is a server and its rules. The world stands still until an order starts its random changes.
type Game struct {
	Server *afterimage.Server

	random      *rand.Rand
	player      *afterimage.Peer // the latest to join
	randomizing bool
	lastTag     uint16
	// entities holds every Medley and Walker, and movements how each moves.
	entities  []afterimage.Entity
	movements map[afterimage.Entity]*movement
	teams     map[afterimage.Entity]string
	crowd     []afterimage.Entity
	rider     afterimage.Entity
}

// New returns a game whose random draws follow from a seed.
func New(seed uint64, config afterimage.ServerConfig) (*Game, error) {
	server, err := afterimage.NewServer(Schema, config)
	if err != nil {
		return nil, err
	}
	sums.Handle(server, func(_ *afterimage.Peer, sum Sum, reply func(Total, error)) {
		if total := int32(sum.A) + int32(sum.B); total >= 0 {
			reply(Total{total}, nil)
		} else {
			reply(Total{}, errors.New("that is negative"))
		}
	})
	return &Game{
		Server: server, random: rand.New(rand.NewPCG(seed, 0)),
		movements: map[afterimage.Entity]*movement{}, teams: map[afterimage.Entity]string{},
	}, nil
}

// Step runs one tick.
func (g *Game) Step(step *afterimage.Step) {
	s := g.Server
	for p := range s.Joined() {
		g.onJoin(p)
	}
	// A reply that does not fit is the sender's loss.
	for p, parcel := range parcels.Received(s) {
		_ = parcels.Send(p.Only(), parcel)
	}
	for p, ping := range pings.Received(s) {
		_ = pings.Send(p.Only(), ping)
	}
	for _, order := range orders.Received(s) {
		g.Apply(order.Do)
	}
	fly(step)
	if g.randomizing {
		g.randomize(step.Tick)
	}
	for _, e := range g.crowd {
		g.walk(e)
	}
	for _, b := range boards.Table(s).All() {
		b.Tiles[step.Tick*7919%int64(len(b.Tiles))]++
	}
}

func (g *Game) onJoin(p *afterimage.Peer) {
	s := g.Server
	g.player = p
	p.SetZones("blue")
	ships.Table(s).SpawnFor(p, Ship{})
	table := cursors.Table(s)
	err := table.Delegate(table.SpawnFor(p, Cursor{}), p, func(_, proposed *Cursor) bool {
		proposed.Pos.X = min(proposed.Pos.X, 50)
		return true
	})
	if err != nil {
		p.Kick(err.Error())
	}
}

// fly is the part of a tick that clients predict. Each product is rounded, so that no processor fuses it.
func fly(step *afterimage.Step) {
	for _, r := range rockets.In(step).Simulated() {
		r.Pos.Z += float32(r.Vel.Z * step.Dt)
	}
	for e, ship := range ships.In(step).Simulated() {
		stick := sticks.In(step).For(e).Value
		ship.Pos.X += float32(float32(stick.X) * step.Dt)
		if stick.Fire {
			ship.Shots++
			rockets.In(step).Spawn(e, Rocket{Pos: ship.Pos, Vel: geom.Vec3{Z: 7}})
		}
	}
	for e, r := range rockets.In(step).Simulated() {
		if r.Pos.Z > 10 {
			step.Server().Destroy(e)
		}
	}
}

// Apply carries out an order, within a tick. "stir" starts the random changes, and "calm" stops them.
func (g *Game) Apply(order string) {
	switch s := g.Server; order {
	case "stir", "calm":
		g.randomizing = order == "stir"
	case "crowd":
		for range 2000 {
			g.crowd = append(g.crowd, g.spawnWalker(wandering))
		}
	case "small board":
		boards.Table(s).Spawn(Board{make([]uint16, 1000)})
	case "large board":
		boards.Table(s).Spawn(Board{make([]uint16, 250_000)})
	case "ride":
		horse := g.spawnWalker(steady)
		g.crowd, g.rider = append(g.crowd, horse), walkers.Table(s).Spawn(Walker{Parent: horse, Pos: geom.Vec3{X: 2}})
	case "dismount":
		s.Detach(g.rider)
	case "shove":
		for _, ship := range ships.Table(s).All() {
			ship.Pos.Y++
		}
	case "reclaim":
		for e := range cursors.Table(s).All() {
			s.Reclaim(e)
		}
	case "kick":
		g.player.Kick("as ordered")
	}
}
