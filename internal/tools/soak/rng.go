package soak

import (
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage/geom"
)

const ms = time.Millisecond

type rng struct{ *rand.Rand }

func newRNG(seed, stream uint64) rng { return rng{rand.New(rand.NewPCG(seed, stream))} }

func pick[V any](r rng, values ...V) V { return values[r.IntN(len(values))] }

func (r rng) oneIn(n int) bool { return r.IntN(n) == 0 }

func (r rng) within(extent float32) float32 { return (2*r.Float32() - 1) * extent }

func (r rng) point(extent float32) geom.Vec3 {
	return geom.Vec3{X: r.within(extent), Y: r.within(extent / 8), Z: r.within(extent)}
}

// bytes returns up to most bytes, which may or may not compress. None is nil, as on a client.
func (r rng) bytes(most int) (data []byte) {
	mask := pick[uint32](r, 0xff, 0xff, 1)
	for range r.IntN(most + 1) {
		data = append(data, byte(r.Uint32()&mask))
	}
	return data
}

func (r rng) zone() string { return pick(r, "", "", "red", "blue") }

// nearWrap returns where a counter starts: at 0, or just short of one of the given numbers.
func (r rng) nearWrap(wraps ...int64) int64 {
	return max(pick(r, append(wraps, 0)...)-1-r.Int64N(pick[int64](r, 4, 60)), 0)
}
