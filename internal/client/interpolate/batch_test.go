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
	for src, value := range v.All() {
		p.values[src] = *value
	}
	for src := range v.Moved() {
		p.moved[src]++
	}
	for src, change := range v.Changed() {
		p.changes[src] = append(p.changes[src], [2]T{*change.Old, *change.New})
	}
	return p
}

// play plays a seeded game in which walkers turn, rest, jump, get hurt, and come and go. It calls onFrame in each frame.
func play(t *testing.T, net nettest.Profile, rates [2]int, fastPaths bool, onFrame func(*interpolate.Interpolator, [2]any)) {
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	schema := afterimage.NewSchema("play", rates[0])
	walkers, tumblers := afterimage.Entities[walker](schema), afterimage.Entities[tumbler](schema)
	server, err := afterimage.NewServer(schema, afterimage.ServerConfig{SendRate: rates[1], Workers: 1})
	check(err)
	network, r := nettest.New(schema, server, nettest.Config{Profile: net, Seed: 1}), rand.New(rand.NewPCG(1, 2))
	for range 40 {
		walkers.Table(server).Spawn(walker{velocity: geom.Vec3{X: r.Float32() / 4}})
	}
	tumblers.Table(server).Spawn(tumbler{Rot: geom.Identity()})
	network.Step = func(*afterimage.Step) {
		for src, w := range walkers.Table(server).All() {
			w.Pos, w.Yaw = w.Pos.Add(w.velocity), w.Yaw+w.velocity.Z
			switch r.IntN(8 * rates[0]) {
			case 0, 1, 2:
				w.velocity = geom.Vec3{X: r.Float32() - 0.5, Z: r.Float32() * float32(r.IntN(2))}.Scale(0.3)
			case 3:
				w.velocity = geom.Vec3{}
			case 4:
				w.Health = uint8(r.IntN(100))
			case 5:
				w.Pos.Y++
				server.Teleport(src)
			case 6:
				server.Destroy(src)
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
	decoder, interpolator := unwrap.Client(player.Client).Replica(), unwrap.Client(player.Client).Interpolator()
	if !fastPaths {
		interpolator.DisableBatch()
		decoder.Types[0].FieldBits = make([]float64, 3) // counting bits takes the long way through a record
	}
	player.OnFrame = func() {
		onFrame(interpolator, [2]any{pictureOf(walkers.View(player.Client)), pictureOf(tumblers.View(player.Client))})
	}
	for range 8 * rates[0] {
		check(network.Tick())
	}
}

func TestFastPathsLeaveEveryFrameAsItWas(t *testing.T) {
	for name, net := range map[string]nettest.Profile{"clean": nettest.Clean, "bad": nettest.Bad} {
		for _, rates := range [][2]int{{20, 20}, {60, 20}, {50, 20}, {128, 128}} {
			t.Run(fmt.Sprint(name, rates), func(t *testing.T) {
				var want [][2]any
				play(t, net, rates, false, func(_ *interpolate.Interpolator, frame [2]any) { want = append(want, frame) })
				frames, batched := 0, 0
				play(t, net, rates, true, func(interpolator *interpolate.Interpolator, got [2]any) {
					if !reflect.DeepEqual(got, want[frames]) {
						t.Fatalf("frame %d is\n%v, want\n%v", frames, got, want[frames])
					}
					frames, batched = frames+1, batched+interpolator.BatchSize()
				})
				if batched < 100 {
					t.Errorf("only %d batched draws in %d frames", batched, frames)
				}
			})
		}
	}
}
