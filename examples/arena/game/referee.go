package game

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

const (
	gunRange    = 60
	blastRadius = 2
	blastDamage = 50
)

var (
	walls = []Wall{
		{geom.Vec2{X: -8, Y: 8}, geom.Vec2{X: 3, Y: 1}}, {geom.Vec2{X: 8, Y: 8}, geom.Vec2{X: 1, Y: 3}},
		{geom.Vec2{X: -8, Y: -8}, geom.Vec2{X: 1, Y: 3}}, {geom.Vec2{X: 8, Y: -8}, geom.Vec2{X: 3, Y: 1}},
	}
	starts = []geom.Vec2{{X: -15}, {X: 15}, {Y: 15}, {Y: -15}, {X: -15, Y: 15}, {X: 15, Y: -15}}
)

// A Referee is the server's side of the game.
type Referee struct {
	Server *afterimage.Server
	// NoRewind judges shots against the present, to show what lag compensation is worth.
	NoRewind bool

	fighters       *afterimage.Table[Fighter]
	crates         *afterimage.Table[Crate]
	names          map[*afterimage.Peer]string
	joins, started int
}

// NewReferee builds the arena on a new server.
func NewReferee(config afterimage.ServerConfig) (*Referee, error) {
	server, err := afterimage.NewServer(Schema, config)
	if err != nil {
		return nil, err
	}
	r := &Referee{
		Server: server, fighters: Fighters.Table(server), crates: Crates.Table(server),
		names: map[*afterimage.Peer]string{},
	}
	for _, wall := range walls {
		server.Sleep(Walls.Table(server).Spawn(wall))
	}
	r.crates.Spawn(Crate{Pos: geom.Vec2{Y: 4}})
	Grabs.Handle(server, func(p *afterimage.Peer, grab Grab, reply func(Grip, error)) { reply(r.grab(p, grab.Crate)) })
	return r, nil
}

// Step runs one tick.
func (r *Referee) Step(step *afterimage.Step) {
	r.servePeers()
	for e, f := range r.fighters.All() {
		if in := Sticks.In(step).For(e); stepFighter(step, e, f, in.Value) {
			r.shoot(step, e, f.Pos, in)
		}
	}
	for e, rocket := range Rockets.In(step).Simulated() {
		stepRocket(step, e, rocket, Stick{})
		if rocket.Fuse == 0 || r.touchesEnemy(rocket) {
			r.explode(rocket)
			r.Server.Destroy(e)
		}
	}
	stepCars(step)
	for e, crate := range r.crates.All() {
		if crate.Holder != 0 && !r.canHold(crate.Holder, crate.Pos) {
			r.drop(e, crate)
		}
	}
}

func (r *Referee) servePeers() {
	for p := range r.Server.Joined() {
		r.joins++
		r.names[p] = fmt.Sprint("player ", r.joins)
		r.respawn(p, false)
	}
	for p, ride := range Rides.Received(r.Server) {
		r.respawn(p, ride.InCar)
	}
	for p, line := range Chat.Received(r.Server) {
		if err := Chat.Send(r.Server.Everyone(), Line{r.names[p], line.Text}); err != nil {
			slog.Warn("a player fell too far behind the chat", "error", err)
		}
	}
	for p := range r.Server.Left() {
		delete(r.names, p)
	}
}

// respawn gives a peer a new body, in place of all that it had.
func (r *Referee) respawn(p *afterimage.Peer, inCar bool) {
	for e := range p.Owned() {
		r.Server.Destroy(e)
	}
	if inCar {
		Cars.Table(r.Server).SpawnFor(p, Car{Pos: r.nextStart()})
	} else {
		r.fighters.SpawnFor(p, Fighter{Pos: r.nextStart(), Name: r.names[p], Health: FullHealth})
	}
}

func (r *Referee) nextStart() geom.Vec2 {
	r.started++
	return starts[(r.started-1)%len(starts)]
}

// shoot judges a shot against the fighters as the shooter saw them.
func (r *Referee) shoot(step *afterimage.Step, shooter afterimage.Entity, from geom.Vec2, in afterimage.Input[Stick]) {
	ray, seen := geom.Ray2{From: from, Dir: in.Value.Aim.Sub(from)}, in.ViewTime
	if r.NoRewind {
		seen = float64(step.Tick)
	}
	nearest, victim := clearance(step, ray, gunRange), afterimage.Entity(0)
	for e, f := range r.fighters.NearAt(seen, geom.Vec3{X: from.X, Y: from.Y}, nearest+FighterRadius) {
		if distance, hit := ray.Circle(f.Pos, FighterRadius); hit && distance < nearest && e != shooter {
			nearest, victim = distance, e
		}
	}
	r.hurt(victim, shooter, GunDamage)
	_ = Tracers.Send(r.Server.ViewersOf(shooter), Tracer{from, ray.At(nearest)}) // it is only for show
}

func (r *Referee) touchesEnemy(rocket *Rocket) bool {
	for e, f := range r.fighters.All() {
		if e != rocket.Shooter && f.Pos.Distance(rocket.Pos) < 2*FighterRadius {
			return true
		}
	}
	return false
}

func (r *Referee) explode(rocket *Rocket) {
	for e, f := range r.fighters.All() {
		if f.Pos.Distance(rocket.Pos) < blastRadius {
			r.hurt(e, rocket.Shooter, blastDamage)
		}
	}
}

func (r *Referee) hurt(victim, by afterimage.Entity, damage uint8) {
	f, ok := r.fighters.Get(victim)
	if !ok {
		return
	}
	if f.Health > damage {
		f.Health -= damage
		return
	}
	f.Pos, f.Vel, f.Health = r.nextStart(), geom.Vec2{}, FullHealth
	r.Server.Teleport(victim)
	if killer, ok := r.fighters.Get(by); ok && by != victim {
		killer.Score++
	}
}

// grab hands a crate to a peer whose fighter is within reach, or takes it back from one who has it.
func (r *Referee) grab(p *afterimage.Peer, e afterimage.Entity) (Grip, error) {
	crate, ok := r.crates.Get(e)
	switch holder := r.Server.Authority(e); {
	case !ok:
		return Grip{}, errors.New("there is no such crate")
	case holder == p:
		r.drop(e, crate)
		return Grip{}, nil
	case holder != nil:
		return Grip{}, errors.New("someone else has the crate")
	}
	for own := range p.Owned() {
		if f, ok := r.fighters.Peek(own); ok && f.Pos.Distance(crate.Pos) <= Reach {
			crate.Holder = own
			judge := func(_, proposed *Crate) bool { return r.canHold(own, proposed.Pos) }
			return Grip{Held: true}, r.crates.Delegate(e, p, judge)
		}
	}
	return Grip{}, errors.New("the crate is out of reach")
}

// canHold allows twice the reach, since a client sees its fighter a little ahead of the server.
func (r *Referee) canHold(fighter afterimage.Entity, pos geom.Vec2) bool {
	f, ok := r.fighters.Peek(fighter)
	return ok && f.Pos.Distance(pos) <= 2*Reach
}

func (r *Referee) drop(e afterimage.Entity, crate *Crate) {
	r.Server.Reclaim(e)
	crate.Holder = 0
}
