package interpolate_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

type walker struct {
	Pos    geom.Vec3 `net:"position,step=0.01"`
	Yaw    float32   `net:"angle,bits=9"`
	Health uint8     `net:"max=100"`

	velocity geom.Vec3
}

type tumbler struct {
	Pos  geom.Vec3 `net:"position,step=0.01"`
	Rot  geom.Quat `net:"bits=10"`
	Fuel float32
}

// A picture is all that a game can see of one type in one frame.
type picture[T any] struct {
	values  map[afterimage.Entity]T
	moved   map[afterimage.Entity]int
	changes map[afterimage.Entity][][2]T
}

func pictureOf[T any](v *afterimage.View[T]) picture[T] {
	p := picture[T]{map[afterimage.Entity]T{}, map[afterimage.Entity]int{}, map[afterimage.Entity][][2]T{}}
	for e, value := range v.All() {
		p.values[e] = *value
	}
	for e := range v.Moved() {
		p.moved[e]++
	}
	for e, change := range v.Changed() {
		p.changes[e] = append(p.changes[e], [2]T{*change.Old, *change.New})
	}
	return p
}

// film plays a seeded game in which walkers turn, rest, jump, get hurt, and come and go. It calls shoot in each frame.
func film(t *testing.T, net nettest.Profile, rates [2]int, shortCuts bool, shoot func(*interpolate.Interpolator, [2]any)) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	schema := afterimage.NewSchema("film", rates[0])
	walkers, tumblers := afterimage.Entities[walker](schema), afterimage.Entities[tumbler](schema)
	server, err := afterimage.NewServer(schema, afterimage.ServerConfig{SendRate: rates[1], Workers: 1})
	check(err)
	network, r := nettest.New(schema, server, nettest.Config{Profile: net, Seed: 1}), rand.New(rand.NewPCG(1, 2))
	for range 40 {
		walkers.Table(server).Spawn(walker{velocity: geom.Vec3{X: r.Float32() / 4}})
	}
	tumblers.Table(server).Spawn(tumbler{Rot: geom.Identity()})
	network.Step = func(*afterimage.Step) {
		for e, w := range walkers.Table(server).All() {
			switch w.Pos, w.Yaw = w.Pos.Add(w.velocity), w.Yaw+w.velocity.Z; r.IntN(8 * rates[0]) {
			case 0, 1, 2:
				w.velocity = geom.Vec3{X: r.Float32() - 0.5, Z: r.Float32() * float32(r.IntN(2))}.Scale(0.3)
			case 3:
				w.velocity = geom.Vec3{}
			case 4:
				w.Health = uint8(r.IntN(100))
			case 5:
				w.Pos.Y++
				server.Teleport(e)
			case 6:
				server.Destroy(e)
				walkers.Table(server).Spawn(walker{})
			}
		}
		for _, b := range tumblers.Table(server).All() {
			b.Fuel += 0.1
			b.Rot = geom.AxisAngle(geom.Vec3{Y: 1}, b.Fuel)
		}
	}
	player, err := network.Join(nil, afterimage.ClientConfig{})
	check(err)
	decoder, stage := unwrap.Client(player.Client).Replica(), unwrap.Client(player.Client).Interpolator()
	if !shortCuts {
		stage.Ground()
		decoder.Types[0].FieldBits = make([]float64, 3) // counting bits takes the long way through a record
	}
	player.OnFrame = func() {
		shoot(stage, [2]any{pictureOf(walkers.View(player.Client)), pictureOf(tumblers.View(player.Client))})
	}
	for range 6 * rates[0] {
		check(network.Tick())
	}
}

func TestShortCutsLeaveEveryFrameAsItWas(t *testing.T) {
	for name, net := range map[string]nettest.Profile{"clean": nettest.Clean, "bad": nettest.Bad} {
		for _, rates := range [][2]int{{20, 20}, {60, 20}, {50, 20}, {128, 128}} {
			t.Run(fmt.Sprint(name, rates), func(t *testing.T) {
				var want [][2]any
				film(t, net, rates, false, func(_ *interpolate.Interpolator, frame [2]any) { want = append(want, frame) })
				frames, glides := 0, 0
				film(t, net, rates, true, func(stage *interpolate.Interpolator, got [2]any) {
					if !reflect.DeepEqual(got, want[frames]) {
						t.Fatalf("frame %d is\n%v, want\n%v", frames, got, want[frames])
					}
					frames, glides = frames+1, glides+stage.Gliding()
				})
				if glides < 100 {
					t.Errorf("only %d glides in %d frames", glides, frames)
				}
			})
		}
	}
}
