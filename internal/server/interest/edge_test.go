package interest

import (
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/server/world"
	"golang.org/x/sys/cpu"
)

func TestNearCrossingMissesNoCrossingAndSuspectsLittleElse(t *testing.T) {
	if !cpu.X86.HasAVX2 {
		t.Skip("this processor has no vector routines")
	}
	r := rand.New(rand.NewPCG(1, 0))
	somewhere := func() geom.Vec3 { return geom.Vec3{X: r.Float32(), Y: r.Float32(), Z: r.Float32()}.Scale(100) }
	infos := make([]world.CullInfo, 100)
	for i := range infos {
		infos[i] = world.CullInfo{Pos: somewhere(), Reach: world.Everywhere}
	}
	for round := range 640 {
		from, indexes, bounds := somewhere(), make([]int32, 1+round%64), make([]float32, 1+round%64)
		var must, may uint64
		for i := range indexes {
			indexes[i] = r.Int32N(int32(len(infos)))
			d2, inView := distance2(from, infos[indexes[i]].Pos), r.IntN(2) == 0
			share := [...]float32{0, 0.99, 1 - 1e-7, 1, 1 + 2e-7, 1.01}[r.IntN(6)]
			if bounds[i] = d2 * share; !inView {
				bounds[i] = -bounds[i]
			}
			must |= uint64(bit(d2 <= d2*share != inView)) << i
			may |= uint64(bit(share > 0.999 && share < 1.001)) << i
		}
		got := nearCrossing(&infos[0], unsafe.Sizeof(infos[0]), indexes, &bounds[0], &from)
		if got &= 1<<len(indexes) - 1; got&must != must || got&^(must|may) != 0 {
			t.Fatalf("got %b, want %b and at most %b besides", got, must, may)
		}
	}
}
