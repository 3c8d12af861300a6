package plain20_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/crowd"
	"github.com/afterimage/afterimage/internal/tools/plain20"
)

func newServer(t testing.TB, world *crowd.Crowd, useGrid bool) *plain20.Server {
	t.Helper()
	server, err := plain20.NewServer(world, useGrid)
	if err != nil {
		t.Fatal(err)
	}
	return server
}

func receiver(t *testing.T, client *plain20.Client) func([]byte) {
	return func(datagram []byte) {
		if err := client.Receive(datagram); err != nil || len(datagram) > 1150 {
			t.Fatalf("a datagram of %d bytes gave %v", len(datagram), err)
		}
	}
}

func TestEachDistanceGetsItsShareOfTrueUpdates(t *testing.T) {
	world := crowd.New(1000, 1)
	for _, useGrid := range []bool{false, true} {
		server := newServer(t, world, useGrid)
		for follows, eye := range world.Walkers[:20] {
			updates := make([]int, len(world.Walkers))
			client := plain20.Client{OnSample: func(id int, _ uint32, got plain20.Pose) {
				updates[id]++
				w := world.Walkers[id]
				pos := geom.Vec3{X: float32(w.X), Y: float32(w.Y), Z: float32(w.Z)}
				if got.Pos != pos || math.Abs(float64(geom.AngleDiff(got.Yaw, float32(w.Yaw)))) > 1e-4 {
					t.Fatalf("walker %d is %+v, decoded as %+v", id, w, got)
				}
			}}
			for tick := range uint32(4) {
				server.Capture(tick)
				server.NewEncoder().Encode(follows, receiver(t, &client))
			}
			for id, w := range world.Walkers {
				distance := math.Hypot(w.X-eye.X, w.Z-eye.Z)
				if want := []int{4, 2, 1, 0}[min(3, int(3*distance/crowd.ViewRadius))]; updates[id] != want {
					t.Fatalf("grid %v: %d updates in 4 ticks at %.2f m, want %d", useGrid, updates[id], distance, want)
				}
			}
		}
	}
}

func TestTheClientInterpolatesHoldsAndForgets(t *testing.T) {
	world := &crowd.Crowd{Side: 100, Walkers: []crowd.Walker{{}}}
	server := newServer(t, world, false)
	var client plain20.Client
	// Out of order, with a repeat, and across the wrap of the yaw.
	for _, tick := range []uint32{14, 10, 14, 50} {
		world.Walkers[0] = crowd.Walker{X: float64(tick), Yaw: math.Mod(5+0.1*float64(tick), 2*math.Pi)}
		server.Capture(tick)
		server.NewEncoder().Encode(0, receiver(t, &client))
	}
	var got []string
	for _, tick := range []float64{9, 10, 11.5, 20, 30, 50, 63} {
		if pose, drawn := client.At(0, tick); drawn {
			got = append(got, fmt.Sprintf("%g: x %.1f yaw %.2f", tick, pose.Pos.X, pose.Yaw))
		}
	}
	want := []string{"10: x 10.0 yaw 6.00", "11.5: x 11.5 yaw 6.15", "20: x 14.0 yaw 0.12", "50: x 50.0 yaw 3.72"}
	if !slices.Equal(got, want) || client.NewestTick() != 50 {
		t.Errorf("drew %q up to tick %d, want %q", got, client.NewestTick(), want)
	}
}

func TestLimitsAreErrors(t *testing.T) {
	if _, err := plain20.NewServer(&crowd.Crowd{Walkers: make([]crowd.Walker, 1<<16+1)}, false); err == nil {
		t.Error("accepted more entities than there are ids")
	}
	for _, size := range []int{0, 3, 23} {
		if err := new(plain20.Client).Receive(make([]byte, size)); err == nil {
			t.Errorf("accepted a datagram of %d bytes", size)
		}
	}
}

func TestATickAllocatesNothing(t *testing.T) {
	server := newServer(t, crowd.New(300, 1), true)
	encoder, bytes := server.NewEncoder(), 0
	allocations := testing.AllocsPerRun(10, func() {
		server.Capture(1)
		encoder.Encode(0, func(datagram []byte) { bytes += len(datagram) })
	})
	if allocations != 0 || bytes == 0 {
		t.Errorf("%v allocations for %d bytes", allocations, bytes)
	}
}

func BenchmarkLargeCrowd(b *testing.B) {
	const clients = 1000
	world := crowd.New(10_000, 1)
	for _, useGrid := range []bool{false, true} {
		b.Run(fmt.Sprint("grid=", useGrid), func(b *testing.B) {
			server := newServer(b, world, useGrid)
			encoder, bytes, ticks := server.NewEncoder(), 0, uint32(0)
			for ; b.Loop(); ticks++ {
				server.Capture(ticks)
				for follows := range clients {
					encoder.Encode(follows, func(datagram []byte) { bytes += len(datagram) })
				}
			}
			b.ReportMetric(float64(bytes)*crowd.DefaultRate/clients/float64(ticks), "B/client/s")
		})
	}
}
