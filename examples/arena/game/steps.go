package game

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
)

// The functions in this file run on the server, and in each client's prediction. A client shows what they do at once,
// to any entity, and undoes it if the server disagrees.

const (
	runSpeed  = 6
	dashSpeed = 16
	dashTicks = 5 * TickRate
	jumpSpeed = 6
	gravity   = 18

	fullHealth  = 100
	fullBullets = 240
	fullRockets = 2
	shotTicks   = 4
	launchTicks = 30
	rocketSpeed = 30
	pickupReach = 1

	jeepRadius = 1.5
	jeepReach  = 4
	jeepSpeed  = 14
	jeepPower  = 12
	jeepTurn   = 1.5 // radians a second
)

// A jeep's seats are places within it.
var (
	driverSeat    = geom.Vec3{X: -0.5, Y: 0.5}
	passengerSeat = geom.Vec3{X: 0.5, Y: 0.5}
)

// act is one tick of a soldier. It reports whether the rifle went off.
func act(step *afterimage.Step, e afterimage.Entity, s *Soldier, in Command) (fired bool) {
	s.Yaw, s.Pitch = in.Yaw, in.Pitch
	switch {
	case in.Use && s.Jeep != 0:
		step.Detach(e)
	case in.Use:
		board(step, e, s)
	}
	if s.Jeep != 0 {
		return false
	}
	walk(step, s, in)
	collect(step, s)
	return attack(step, e, s, in)
}

func walk(step *afterimage.Step, s *Soldier, in Command) {
	if in.Crouch {
		s.Crouch = min(s.Crouch+6*step.Dt, 1)
	} else {
		s.Crouch = max(s.Crouch-6*step.Dt, 0)
	}
	ahead := heading(in.Yaw, 0)
	right := geom.Vec3{X: ahead.Z, Z: -ahead.X}
	wish := ahead.Scale(float32(in.Forward)).Add(right.Scale(float32(in.Side))).Normalize()
	grounded, grip := s.Pos.Y == 0, 10*step.Dt
	if grounded {
		grip *= 6
	}
	change := wish.Scale(runSpeed * (1 - s.Crouch/2)).Sub(geom.Vec3{X: s.Vel.X, Z: s.Vel.Z})
	s.Vel = s.Vel.Add(change.Normalize().Scale(min(change.Length(), grip)))
	if now := uint32(step.Tick); in.Dash && now >= s.NextDash {
		s.Vel.X, s.Vel.Z, s.NextDash = wish.X*dashSpeed, wish.Z*dashSpeed, now+dashTicks
	}
	if in.Jump && grounded {
		s.Vel.Y = jumpSpeed
	}
	s.Vel.Y -= gravity * step.Dt
	if s.Pos, s.Vel = slide(s.Pos, s.Vel, bodyRadius, step.Dt); s.Pos.Y <= 0 {
		s.Pos.Y, s.Vel.Y = 0, 0
	}
}

func collect(step *afterimage.Step, s *Soldier) {
	for e, pickup := range Pickups.In(step).All() {
		if pickup.Pos.Distance(s.Pos) > pickupReach {
			continue
		}
		if pickup.Kind == "medkit" {
			s.Health = fullHealth
		} else {
			s.Bullets, s.Rockets = fullBullets, fullRockets
		}
		step.Destroy(e)
	}
}

func attack(step *afterimage.Step, e afterimage.Entity, s *Soldier, in Command) (fired bool) {
	switch now := uint32(step.Tick); {
	case now < s.NextShot:
	case in.Fire && s.Bullets > 0:
		s.Bullets, s.NextShot = s.Bullets-1, now+shotTicks
		return true
	case in.Launch && s.Rockets > 0:
		s.Rockets, s.NextShot = s.Rockets-1, now+launchTicks
		Rockets.In(step).Spawn(e, Rocket{Pos: s.Eye(s.Pos), Vel: heading(in.Yaw, in.Pitch).Scale(rocketSpeed), Team: s.Team})
	}
	return false
}

// board takes the first free seat within reach.
func board(step *afterimage.Step, e afterimage.Entity, s *Soldier) {
	for jeep, j := range Jeeps.In(step).All() {
		for _, seat := range [...]geom.Vec3{driverSeat, passengerSeat} {
			if j.Pos.Distance(s.Pos) < jeepReach && riderOf(step, jeep, seat) == 0 && step.Attach(e, jeep) == nil {
				s.Pos, s.Vel, s.Crouch = seat, geom.Vec3{}, 0
				step.Teleport(e)
				return
			}
		}
	}
}

// riderOf returns the soldier in a seat, or zero.
func riderOf(step *afterimage.Step, jeep afterimage.Entity, seat geom.Vec3) afterimage.Entity {
	for e, s := range Soldiers.In(step).All() {
		if s.Jeep == jeep && s.Pos.Distance(seat) < bodyRadius {
			return e
		}
	}
	return 0
}

// drive is one tick of a jeep.
func drive(step *afterimage.Step, _ afterimage.Entity, j *Jeep, in Command) {
	j.Speed += max(-jeepPower*step.Dt, min(jeepPower*step.Dt, jeepSpeed*float32(in.Forward)-j.Speed))
	j.Yaw = geom.AngleDiff(j.Yaw+jeepTurn*float32(in.Side)*step.Dt, 0)
	j.Pos, _ = slide(j.Pos, heading(j.Yaw, 0).Scale(j.Speed), jeepRadius, step.Dt)
}

// fly is one tick of a rocket. It reports whether that has struck the level, which destroys it.
func fly(step *afterimage.Step, e afterimage.Entity, r *Rocket) (struck bool) {
	r.Pos = r.Pos.Add(r.Vel.Scale(step.Dt))
	if struck = solid(r.Pos, 0) || r.Pos.Y < 0 || r.Pos.Y > ceiling; struck {
		step.Destroy(e)
	}
	return struck
}
