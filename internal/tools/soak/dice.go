package soak

import (
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage/geom"
)

const ms = time.Millisecond

type dice struct{ *rand.Rand }

func newDice(seed, stream uint64) dice { return dice{rand.New(rand.NewPCG(seed, stream))} }

func pick[V any](d dice, values ...V) V { return values[d.IntN(len(values))] }

func (d dice) oneIn(n int) bool { return d.IntN(n) == 0 }

func (d dice) within(reach float32) float32 { return (2*d.Float32() - 1) * reach }

func (d dice) point(reach float32) geom.Vec3 {
	return geom.Vec3{X: d.within(reach), Y: d.within(reach / 8), Z: d.within(reach)}
}

// bytes returns up to most bytes, which may or may not compress. None is nil, as on a client.
func (d dice) bytes(most int) (data []byte) {
	mask := pick[uint32](d, 0xff, 0xff, 1)
	for range d.IntN(most + 1) {
		data = append(data, byte(d.Uint32()&mask))
	}
	return data
}

func (d dice) zone() string { return pick(d, "", "", "red", "blue") }
