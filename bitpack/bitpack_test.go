package bitpack_test

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/geom"
)

func Example() {
	speed := bitpack.Range(0, 5, 10)

	var w bitpack.Writer
	w.Bool(true)
	w.Int(-7, -10, 100)
	w.Float(3.3, speed)
	fmt.Println(w.BitLen(), "bits")
	data, _ := w.Finish()

	r := bitpack.NewReader(data)
	fmt.Printf("%v %d %.2f %v\n", r.Bool(), r.Int(-10, 100), r.Float(speed), r.Err())
	// Output:
	// 18 bits
	// true -7 3.30 <nil>
}

func written(t *testing.T, write func(*bitpack.Writer)) []byte {
	t.Helper()
	var w bitpack.Writer
	write(&w)
	data, err := w.Finish()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestAnyWidthsRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	widths, values := make([]int, 5000), make([]uint64, 5000)
	r := bitpack.NewReader(written(t, func(w *bitpack.Writer) {
		for i := range widths {
			widths[i] = random.IntN(65)
			values[i] = random.Uint64() >> (64 - widths[i])
			w.Bits(values[i], widths[i])
		}
	}))
	for i, width := range widths {
		if got := r.Bits(width); got != values[i] {
			t.Fatalf("value %d of %d bits is %x, want %x", i, width, got, values[i])
		}
	}
}

func TestValuesRoundTrip(t *testing.T) {
	quarters, symmetric := bitpack.Step(0.25), bitpack.Range(-1, 1, 8)
	r := bitpack.NewReader(written(t, func(w *bitpack.Writer) {
		w.Int(math.MinInt64, math.MinInt64, math.MaxInt64)
		w.Float32(0.1)
		w.Float64(0.1)
		w.Vec2(geom.Vec2{X: 0, Y: -1}, symmetric)
		w.String("héllo", 6)
		w.Vec3(geom.Vec3{X: 1.1, Y: -2.2, Z: 1e6}, quarters)
		w.Float(2.4, bitpack.RangeStep(0.5, 10, 1))
		w.Angle(5*math.Pi/2, 8)
		w.Quat(geom.Quat{}, 9)
		w.Bytes([]byte("ab"), 300)
	}))
	got := fmt.Sprintln(r.Int(math.MinInt64, math.MaxInt64), r.Float32(), r.Float64(), r.Vec2(symmetric), r.String(6),
		r.Vec3(quarters), r.Float(bitpack.RangeStep(0.5, 10, 1)), r.Angle(8), r.Quat(9),
		string(r.Bytes(300)), r.Err(), r.BitLen())
	want := fmt.Sprintln(int64(math.MinInt64), 0.1, 0.1, geom.Vec2{Y: -1}, "héllo",
		geom.Vec3{X: 1, Y: -2.25, Z: 1e6}, 2.5, math.Pi/2, geom.Quat{W: 1}, "ab", nil, 0)
	if got != want {
		t.Errorf("got  %swant %s", got, want)
	}
}

func TestRotationsAreCloseAndIgnoreSign(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 2000 {
		x, y, z, s := random.NormFloat64(), random.NormFloat64(), random.NormFloat64(), random.NormFloat64()
		q := geom.Quat{X: float32(x), Y: float32(y), Z: float32(z), W: float32(s)}
		data := written(t, func(w *bitpack.Writer) { w.Quat(q, 10) })
		negated := written(t, func(w *bitpack.Writer) { w.Quat(geom.Quat{X: -q.X, Y: -q.Y, Z: -q.Z, W: -q.W}, 10) })
		if len(data) != 4 || !bytes.Equal(data, negated) {
			t.Fatalf("%v packs as %x, and negated as %x", q, data, negated)
		}
		got := bitpack.NewReader(data).Quat(10)
		dot := float64(got.X*q.X+got.Y*q.Y+got.Z*q.Z+got.W*q.W) / math.Sqrt(x*x+y*y+z*z+s*s)
		if math.Abs(math.Abs(dot)-1) > 4e-6 {
			t.Fatalf("%v reads as %v", q, got)
		}
	}
}

func TestWriterKeepsItsFirstError(t *testing.T) {
	for name, write := range map[string]func(*bitpack.Writer){
		"int":    func(w *bitpack.Writer) { w.Int(101, -10, 100) },
		"bits":   func(w *bitpack.Writer) { w.Bits(8, 3) },
		"float":  func(w *bitpack.Writer) { w.Float(6, bitpack.Range(0, 5, 10)) },
		"NaN":    func(w *bitpack.Writer) { w.Float(math.NaN(), bitpack.Step(1)) },
		"exact":  func(w *bitpack.Writer) { w.Float64(math.Inf(1)) },
		"angle":  func(w *bitpack.Writer) { w.Angle(math.NaN(), 8) },
		"quat":   func(w *bitpack.Writer) { w.Quat(geom.Quat{X: float32(math.NaN())}, 8) },
		"string": func(w *bitpack.Writer) { w.String("long", 3) },
	} {
		var w bitpack.Writer
		write(&w)
		w.Bits(0, 65)
		w.String("more", 10)
		if data, err := w.Finish(); !errors.Is(err, bitpack.ErrRange) || len(data) != 0 {
			t.Errorf("%s: got %x, %v", name, data, err)
		}
	}
}

func TestWrongScalesAreErrors(t *testing.T) {
	for i, scale := range []bitpack.Scale{
		{}, bitpack.Range(5, 0, 8), bitpack.Range(0, 5, 32), bitpack.Range(-1, 1, 1), bitpack.Step(0),
		bitpack.RangeStep(0, 1e9, 1e-9), bitpack.RangeStep(0, 1, 2), bitpack.Step(math.NaN()),
	} {
		var w bitpack.Writer
		w.Float(0, scale)
		r := bitpack.NewReader(make([]byte, 8))
		r.Float(scale)
		if _, err := w.Finish(); err == nil || r.Err() == nil {
			t.Errorf("scale %d: writing gave %v, reading %v", i, err, r.Err())
		}
	}
}

func TestReaderRefusesBadData(t *testing.T) {
	for name, c := range map[string]struct {
		read func(*bitpack.Reader)
		want error
	}{
		"past the end": {func(r *bitpack.Reader) { r.Bits(33) }, bitpack.ErrShort},
		"long bytes":   {func(r *bitpack.Reader) { r.Bytes(math.MaxInt32) }, bitpack.ErrShort},
		"int":          {func(r *bitpack.Reader) { r.Int(0, 100) }, bitpack.ErrRange},
		"NaN":          {func(r *bitpack.Reader) { r.Float32() }, bitpack.ErrRange},
		"quat":         {func(r *bitpack.Reader) { r.Quat(10) }, bitpack.ErrRange},
	} {
		r := bitpack.NewReader([]byte{0xff, 0xff, 0xff, 0xff})
		c.read(r)
		if r.Bool() || r.Int(5, 9) != 0 || !errors.Is(r.Err(), c.want) {
			t.Errorf("%s: got %v, want %v and then zeros", name, r.Err(), c.want)
		}
	}
}
