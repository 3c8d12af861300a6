package game

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// The functions in this file run on the server, and in each client's prediction.

// RunSpeed is a fighter's top speed, in metres a second.
const RunSpeed = 5

const (
	footing      = 4 // how quickly a fighter takes up a new velocity, per second
	gunReload    = 4
	rocketReload = 30
	rocketSpeed  = 15
	rocketFuse   = 60

	carPower   = 14
	carDrag    = 1.2
	bounciness = 0.8
)

// stepFighter moves a fighter and works its weapons. It reports whether the gun went off.
func stepFighter(step *afterimage.Step, e afterimage.Entity, f *Fighter, in Stick) (fired bool) {
	f.Vel = f.Vel.Lerp(atMostUnit(in.Move).Scale(RunSpeed), footing*step.Dt)
	if in.Move == (geom.Vec2{}) && f.Vel.Length() < 0.001 {
		f.Vel = geom.Vec2{}
	}
	f.Pos = slide(step, f.Pos, f.Vel, FighterRadius)
	f.GunWait, f.RocketWait = max(f.GunWait, 1)-1, max(f.RocketWait, 1)-1
	if in.Launch && f.RocketWait == 0 {
		f.RocketWait = rocketReload
		velocity := in.Aim.Sub(f.Pos).Normalize().Scale(rocketSpeed)
		Rockets.In(step).Spawn(e, Rocket{Pos: f.Pos, Vel: velocity, Fuse: rocketFuse, Shooter: e})
	}
	fired = in.Fire && f.GunWait == 0
	if fired {
		f.GunWait = gunReload
	}
	return fired
}

// stepRocket moves a rocket. One whose fuse has ended stands still, and the server then blows it up.
func stepRocket(step *afterimage.Step, _ afterimage.Entity, r *Rocket, _ Stick) {
	if r.Fuse == 0 {
		return
	}
	path, stride := geom.Ray2{From: r.Pos, Dir: r.Vel}, rocketSpeed*step.Dt
	free := clearance(step, path, stride)
	r.Pos, r.Fuse = path.At(free), r.Fuse-1
	if free < stride {
		r.Fuse = 0
	}
}

// stepCars moves all cars together, since they collide.
func stepCars(step *afterimage.Step) {
	cars := Cars.In(step)
	// Every bump is worked out before any car changes, so the order of the cars cannot matter.
	bumps := map[afterimage.Entity]geom.Vec2{}
	for e, car := range cars.Simulated() {
		for other, obstacle := range cars.All() {
			if other != e {
				bumps[e] = bumps[e].Add(bump(car, obstacle))
			}
		}
	}
	for e, car := range cars.Simulated() {
		// A client has no input for another's car. The server always has one, which is zero once the driver is silent.
		if in := Sticks.In(step).For(e); !in.Guessed || step.Server() != nil {
			car.Push = atMostUnit(in.Value.Move)
		}
		force := car.Push.Scale(carPower).Sub(car.Vel.Scale(carDrag))
		car.Vel = car.Vel.Add(bumps[e]).Add(force.Scale(step.Dt))
		car.Pos = slide(step, car.Pos, car.Vel, CarRadius)
	}
}

// bump returns the change in a car's velocity from meeting another of the same weight.
func bump(car, other *Car) geom.Vec2 {
	away := car.Pos.Sub(other.Pos)
	if away.Length() >= 2*CarRadius {
		return geom.Vec2{}
	}
	closing := other.Vel.Sub(car.Vel).Dot(away.Normalize())
	return away.Normalize().Scale(max(closing, 0) * (1 + bounciness) / 2)
}

// slide moves a body along each axis in turn, as far as the walls and the edge of the floor allow.
func slide(step *afterimage.Step, pos, velocity geom.Vec2, radius float32) geom.Vec2 {
	for _, move := range [...]geom.Vec2{{X: velocity.X * step.Dt}, {Y: velocity.Y * step.Dt}} {
		if next := pos.Add(move); isFree(step, next, radius) {
			pos = next
		}
	}
	return pos
}

func isFree(step *afterimage.Step, pos geom.Vec2, radius float32) bool {
	for _, wall := range Walls.In(step).All() {
		if abs(pos.X-wall.Pos.X) < wall.Half.X+radius && abs(pos.Y-wall.Pos.Y) < wall.Half.Y+radius {
			return false
		}
	}
	return max(abs(pos.X), abs(pos.Y)) <= HalfWidth-radius
}

// clearance returns how far a ray gets before it meets a wall, up to a limit.
func clearance(step *afterimage.Step, ray geom.Ray2, limit float32) float32 {
	for _, wall := range Walls.In(step).All() {
		if distance, hit := ray.Rect(wall.Pos, wall.Half, 0); hit {
			limit = min(limit, distance)
		}
	}
	return limit
}

func atMostUnit(v geom.Vec2) geom.Vec2 { return v.Scale(1 / max(v.Length(), 1)) }

func abs(x float32) float32 { return max(x, -x) }
