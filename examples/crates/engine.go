package main

import (
	"math"
	"sync"

	"github.com/jakecoffman/cp/v2"

	"github.com/afterimage/afterimage/geom"
)

// In metres, kilograms and seconds.
const (
	crateSize, crateMass     = 1, 20
	playerRadius, playerMass = 0.5, 80
	playerForce              = 1200 // against the floor's drag, this gives about 5 m/s
	floorDamping             = 0.05 // the share of its speed that a body has left after a second
	restSpeed                = 0.05 // below it a body stops, which damping alone would never do
)

// An engine moves bodies with Chipmunk, and is empty between ticks. Chipmunk cannot save its contacts, and the server
// does not send them, so a replay is only right if none outlives its tick.
type engine struct {
	space  *cp.Space
	shapes []*cp.Shape
}

// newBodies guards the global counter in cp.NewBody, since the server and the bots share a process.
var newBodies sync.Mutex

func newEngine() *engine {
	newBodies.Lock()
	defer newBodies.Unlock()
	space := cp.NewSpace()
	space.SetDamping(floorDamping)
	space.SetCollisionSlop(0.01)
	return &engine{space: space}
}

func (e *engine) addPlayer(state *Body, way geom.Vec2) {
	body := e.addBody(state, playerMass, cp.INFINITY) // it does not turn
	body.SetForce(toVector(way.Scale(playerForce)))
	e.addShape(cp.NewCircle(body, playerRadius, cp.Vector{}))
}

func (e *engine) addCrate(state *Body) {
	body := e.addBody(state, crateMass, cp.MomentForBox(crateMass, crateSize, crateSize))
	e.addShape(cp.NewBox(body, crateSize, crateSize, 0))
}

func (e *engine) addBody(state *Body, mass, moment float64) *cp.Body {
	newBodies.Lock()
	body := cp.NewBody(mass, moment)
	newBodies.Unlock()
	body.UserData = state
	body.SetPosition(toVector(state.Pos))
	body.SetVelocityVector(toVector(state.Vel))
	body.SetAngle(float64(state.Angle))
	body.SetAngularVelocity(float64(state.Spin))
	// Chipmunk moves a body first and solves after, which leaves the push out of an overlap for the next tick, in a
	// private field. So step moves it last.
	body.SetPositionUpdateFunc(func(*cp.Body, float64) {})
	return e.space.AddBody(body)
}

func (e *engine) addShape(shape *cp.Shape) {
	shape.SetFriction(0.5)
	e.shapes = append(e.shapes, e.space.AddShape(shape))
}

// step moves the bodies that were added, writes their states back, and removes them.
func (e *engine) step(dt float32) {
	e.space.Step(float64(dt))
	for _, shape := range e.shapes {
		body := shape.Body()
		cp.BodyUpdatePosition(body, float64(dt))
		*body.UserData.(*Body) = stateOf(body)
		e.space.RemoveShape(shape)
		e.space.RemoveBody(body)
	}
	e.shapes = e.shapes[:0]
}

func stateOf(body *cp.Body) Body {
	state := Body{Pos: fromVector(body.Position()), Angle: float32(math.Remainder(body.Angle(), 2*math.Pi))}
	if body.Velocity().Length() > restSpeed || math.Abs(body.AngularVelocity())*crateSize > restSpeed {
		state.Vel, state.Spin = fromVector(body.Velocity()), float32(body.AngularVelocity())
	}
	return state
}

func toVector(v geom.Vec2) cp.Vector   { return cp.Vector{X: float64(v.X), Y: float64(v.Y)} }
func fromVector(v cp.Vector) geom.Vec2 { return geom.Vec2{X: float32(v.X), Y: float32(v.Y)} }
