package test

import (
	"fmt"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// A Gunner moves at once at the speed that its Trigger asks for.
type Gunner struct {
	Deck afterimage.Entity `net:"parent"`
	Pos  geom.Vec3         `net:"position,step=0.001"`
	Yaw  float32           `net:"orientation,angle,bits=16"`
}

// A Trigger tells the server's side of a test what was drawn.
type Trigger struct {
	X     int8
	Fire  bool `net:"press"`
	Drawn geom.Vec3
}

const gunnerSpeed = 6

func strafeGunner(step *afterimage.Step, _ afterimage.Entity, g *Gunner, in Trigger) {
	g.Pos.X += gunnerSpeed * float32(in.X) * step.Dt
}

func newGallery[T any](t *testing.T, s setup) (g *game[T], triggers afterimage.InputType[Trigger]) {
	s.declare = func(schema *afterimage.Schema) { triggers = afterimage.Inputs[Trigger](schema) }
	g = newGame[T](t, s)
	return g, triggers
}

var ownerPredicts = afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner}

func TestShotLeavesFromWhereItWasDrawn(t *testing.T) {
	skipIfRacing(t)
	ways := map[string]func(frame int) int8{
		"straight":  func(int) int8 { return 1 },
		"reversing": func(frame int) int8 { return int8(frame/41%2*2 - 1) },
		// It sets off in the frame of a shot.
		"from rest": func(frame int) int8 { return int8(frame / (6 * 17) % 2) },
	}
	for name, way := range ways {
		for _, c := range []struct {
			tickRate, sendRate int
			profile            nettest.Profile
		}{{60, 60, nettest.Clean}, {30, 30, nettest.Clean}, {60, 20, nettest.Clean}, {60, 60, nettest.Bad}} {
			t.Run(fmt.Sprintf("%s,%d/%d,%v", name, c.sendRate, c.tickRate, c.profile.RoundTrip), func(t *testing.T) {
				g, triggers := newGallery[Gunner](t, setup{
					tickRate: c.tickRate, profile: c.profile, seed: 1, entity: ownerPredicts,
					server: afterimage.ServerConfig{SendRate: c.sendRate},
				})
				p := g.join()
				p.SetFrameRate(144)
				e, out := g.SpawnFor(p.Peer(), Gunner{}), triggers.Outbox(p.Client)
				afterimage.Predict(p.View, out, strafeGunner)
				var shots, guessedAt int64
				g.network.Step = func(s *afterimage.Step) {
					in := triggers.In(s).For(e)
					before, _ := in.Rewind.Transform(e)
					strafeGunner(s, e, g.edit(e), in.Value)
					after, _ := in.Rewind.Transform(e)
					if in.Guessed || in.Age > 0 {
						guessedAt = s.Tick
					}
					// A wrong guess at a turn puts the gunner somewhere else, until its client has heard.
					if in.Value.Fire && (name == "straight" || s.Tick > guessedAt+int64(c.tickRate)) {
						shots++
						between(t, "the eye before the step", before.Pos.Distance(in.Value.Drawn), 0, 0.02)
						between(t, "the eye after the step", after.Pos.Distance(in.Value.Drawn), 0, 0.02)
					}
				}
				frame, last := 0, geom.Vec3{}
				p.OnFrame = func() {
					frame++
					for _, own := range p.Owned() {
						settled := frame > 3*144
						if settled && name == "straight" {
							between(t, "a frame's move, as a share of the usual", (own.Pos.X-last.X)*144/gunnerSpeed, 0.8, 1.2)
						}
						last = own.Pos
						out.Set(Trigger{X: way(frame), Fire: settled && frame%17 == 0, Drawn: own.Pos})
					}
				}
				g.run(20 * second)
				between(t, "shots", shots, 50, 150)
			})
		}
	}
}

func TestRewindGoesThroughTheParentsOfThatTime(t *testing.T) {
	g := newGame[Gunner](t, setup{})
	decks := [2]afterimage.Entity{g.Spawn(Gunner{}), g.Spawn(Gunner{Pos: geom.Vec3{Z: 50}})}
	turret := g.Spawn(Gunner{Deck: decks[0], Pos: at(2)})
	rider, places := g.Spawn(Gunner{Deck: turret, Pos: at(1)}), map[int64]geom.Transform{}
	g.network.Step = func(s *afterimage.Step) {
		switch s.Tick {
		case 6:
			check(t, g.Attach(turret, decks[1]))
		case 11:
			g.Destroy(decks[1])
		case 15:
			g.Detach(rider)
		}
		for _, gunner := range g.All() {
			gunner.Pos.X, gunner.Yaw = gunner.Pos.X+1, gunner.Yaw+0.1
		}
		places[s.Tick] = g.Transform(rider)
	}
	g.run(900 * ms)
	between(t, "ticks", len(places), 17, 20)
	for tick, want := range places {
		got, _ := g.Rewind(float64(tick)).Transform(rider)
		between(t, fmt.Sprint("distance in tick ", tick), got.Pos.Distance(want.Pos), 0, 0.01)
		between(t, "angle", got.Rot.Angle(want.Rot), 0, 0.01)
	}
}

func TestPredictedRiderShootsFromAVehicleAsItWasDrawn(t *testing.T) {
	g, triggers := newGallery[Gunner](t, setup{tickRate: 60, profile: nettest.Clean, entity: ownerPredicts})
	p, driver := g.join(), g.join()
	deck := g.SpawnFor(driver.Peer(), Gunner{})
	e, out, shots, frame := g.SpawnFor(p.Peer(), Gunner{Deck: deck}), triggers.Outbox(p.Client), 0, 0
	afterimage.Predict(p.View, out, strafeGunner)
	g.network.Step = func(s *afterimage.Step) {
		g.edit(deck).Pos.Z += 14 * s.Dt
		g.edit(deck).Yaw += s.Dt
		in := triggers.In(s).For(e)
		if strafeGunner(s, e, g.edit(e), in.Value); in.Value.Fire {
			shots++
			eye, _ := in.Rewind.Transform(e)
			between(t, "the eye", eye.Pos.Distance(in.Value.Drawn), 0, 0.02)
		}
	}
	p.OnFrame = func() {
		frame++
		for own := range p.Owned() {
			out.Set(Trigger{X: int8(frame/30%2*2 - 1), Fire: frame > 180 && frame%7 == 0, Drawn: p.View.Transform(own).Pos})
		}
	}
	g.run(10 * second)
	between(t, "shots", shots, 50, 60)
}
