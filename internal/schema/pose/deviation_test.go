package pose_test

import (
	"math"
	"math/rand/v2"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/pose"
)

type walker struct {
	Pos geom.Vec3 `net:"position,step=0.01"`
	Yaw float32   `net:"angle,bits=9"`
}

type ship struct {
	Pos geom.Vec3 `net:"position"`
	Vel geom.Vec3 `net:"velocity,step=0.01"`
	Rot geom.Quat `net:"bits=12"`
}

func TestDeviationIsThatOfWhatAClientDraws(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 0))
	signed := func() float32 { return 2*r.Float32() - 1 }
	point := func() geom.Vec3 { return geom.Vec3{X: signed(), Y: signed(), Z: signed()} }
	compareDeviations(t, r, func() walker { return walker{point(), math.Pi * signed()} })
	compareDeviations(t, r, func() ship {
		return ship{point(), point(), geom.Quat{X: signed(), Y: signed(), Z: signed(), W: signed()}.Normalize()}
	})
}

func compareDeviations[T any](t *testing.T, r *rand.Rand, random func() T) {
	const tickRate = 20
	b, err := bind.Compile[T](bind.Options{})
	if err != nil {
		t.Fatal(err)
	}
	p := b.For(0)
	l := p.Layout
	row := func() []int32 {
		value, row := random(), make([]int32, l.Width())
		p.Quantize(unsafe.Pointer(&value), row, nil)
		l.SetStatus(row, schema.NewStatus(r.Uint32N(8)/7, r.IntN(8) == 0))
		return row
	}
	for range 3000 {
		smoothing := schema.Smoothing{Mode: schema.Extrapolate, CoastSeconds: 3 * r.Float64()}
		earlier, was, is, gap, ticks := row(), row(), row(), r.Int64N(6), 1+r.Int64N(40)
		if gap == 0 {
			earlier = was
		}
		var trajectory pose.Trajectory
		trajectory.Use(make([]float64, 2*l.PoseLen))
		trajectory.Extrapolate(l, smoothing, tickRate, pose.Sample{Tick: 100 - gap, Row: earlier}, pose.Sample{Tick: 100, Row: was})
		drawn, truth := make([]float64, l.PoseLen), make([]float64, l.PoseLen)
		trajectory.At(l, drawn, float64(100+ticks))
		l.Pose(is, truth)

		estimator := pose.NewErrorEstimator(l, smoothing, tickRate)
		got := estimator.Measure(earlier, was, is, gap, ticks)
		distance, radians := pose.Distance(l, drawn, truth), angleBetween(&l.Motions[len(l.Motions)-1], drawn, truth)
		if math.Abs(float64(got.Distance)-distance) > 1e-3 || math.Abs(float64(got.Radians)-radians) > 1e-2 {
			t.Fatalf("%v, %v, %v after %d and %d ticks: got %+v, want %v and %v", earlier, was, is, gap, ticks, got, distance, radians)
		}
	}
}

func angleBetween(m *schema.Motion, a, b []float64) float64 {
	if a, b = a[m.Pose:], b[m.Pose:]; m.Shape == schema.Angle {
		return math.Abs(math.Remainder(a[0]-b[0], 2*math.Pi))
	}
	return 2 * math.Acos(min(math.Abs(a[0]*b[0]+a[1]*b[1]+a[2]*b[2]+a[3]*b[3]), 1))
}
