package fixed_test

import (
	"math"
	"math/big"
	"testing"

	"github.com/afterimage/afterimage/fixed"
)

const samples = 20_000

var edges = []fixed.Num{0, 1, -1, fixed.Half, -fixed.Half, fixed.One, -fixed.One, fixed.Pi, fixed.Max, -fixed.Max - 1}

// anyNum gives every magnitude, and the edges, a fair share.
func anyNum(r *fixed.Rand) fixed.Num {
	if r.IntN(8) == 0 {
		return edges[r.IntN(len(edges))]
	}
	return fixed.Num(r.Uint64()) >> r.IntN(64)
}

func wide(x fixed.Num) *big.Int { return big.NewInt(int64(x)) }

func product(x, y fixed.Num) *big.Int { return new(big.Int).Mul(wide(x), wide(y)) }

func clamp(n *big.Int) fixed.Num {
	if n.CmpAbs(wide(fixed.Max)) > 0 {
		return fixed.Max * fixed.Num(n.Sign())
	}
	return fixed.Num(n.Int64())
}

// nearest returns a/b with halves rounded away from zero.
func nearest(a, b *big.Int) fixed.Num {
	n, _ := new(big.Int).SetString(new(big.Rat).SetFrac(a, b).FloatString(0), 10)
	return clamp(n)
}

func nearestRoot(n *big.Int) fixed.Num {
	twice := new(big.Int).Sqrt(new(big.Int).Lsh(n, 2))
	return clamp(twice.Rsh(twice.Add(twice, big.NewInt(1)), 1))
}

func TestArithmeticRoundsToTheNearestStepAndSaturates(t *testing.T) {
	r := &fixed.Rand{State: 1}
	for range samples {
		x, y, z := anyNum(r), anyNum(r), anyNum(r)
		check := func(name string, got, want fixed.Num) {
			if got != want {
				t.Fatalf("%s of %d, %d, %d is %d, want %d", name, x, y, z, got, want)
			}
		}
		check("Mul", x.Mul(y), nearest(product(x, y), wide(fixed.One)))
		if y != 0 {
			check("Div", x.Div(y), nearest(product(x, fixed.One), wide(y)))
		}
		check("Sqrt", x.Sqrt(), nearestRoot(product(max(x, 0), fixed.One)))
		squares := product(x, x)
		squares.Add(squares, product(y, y)).Add(squares, product(z, z))
		check("Len", fixed.Vec3{X: x, Y: y, Z: z}.Length(), nearestRoot(squares))
	}
}

func TestEdgeCasesAreAsDocumented(t *testing.T) {
	for name, c := range map[string][2]fixed.Num{
		"1/0":        {fixed.One.Div(0), fixed.Max},
		"-1/0":       {(-fixed.One).Div(0), -fixed.Max},
		"0/0":        {fixed.Ratio(0, 0), 0},
		"3/4":        {fixed.Ratio(3, 4), 3 * fixed.One / 4},
		"huge Int":   {fixed.Int(-1 << 50), -fixed.Max},
		"least Abs":  {(-fixed.Max - 1).Abs(), fixed.Max},
		"NaN":        {fixed.FromFloat(math.NaN()), 0},
		"infinity":   {fixed.FromFloat(math.Inf(-1)), -fixed.Max},
		"pi":         {fixed.FromFloat(math.Pi), fixed.Pi},
		"floor":      {fixed.Num(fixed.Ratio(-3, 2).Floor()), -2},
		"round":      {fixed.Num(fixed.Ratio(-5, 2).Round()), -3},
		"origin":     {fixed.Atan2(0, 0), 0},
		"west":       {fixed.Atan2(0, -1), fixed.Pi},
		"cos 0":      {fixed.Num(0).Cos(), fixed.One},
		"zero unit":  {fixed.Vec2{}.Normalize().Length(), 0},
		"empty span": {new(fixed.Rand).Range(5, -5), 5},
	} {
		if c[0] != c[1] {
			t.Errorf("%s is %d, want %d", name, c[0], c[1])
		}
	}
	if got := fixed.Ratio(-5, 4).String(); got != "-1.25000" {
		t.Errorf("-5/4 prints as %s", got)
	}
}

func TestTrigonometryAndUnitVectorsAreWithinTheirBound(t *testing.T) {
	worst := map[string]float64{}
	note := func(name string, got fixed.Num, want float64) {
		worst[name] = max(worst[name], math.Abs(got.Float()-want)*float64(fixed.One))
	}
	for x := -2 * fixed.Pi; x <= 2*fixed.Pi; x += 3 {
		note("Sin", x.Sin(), math.Sin(x.Float()))
		note("Cos", x.Cos(), math.Cos(x.Float()))
	}
	r := &fixed.Rand{State: 2}
	for range 5 * samples {
		x, y := anyNum(r), anyNum(r)
		angle := x &^ (1<<10 - 1) // so that a float holds it exactly
		note("Sin", angle.Sin(), math.Sin(angle.Float()))
		note("Cos", angle.Cos(), math.Cos(angle.Float()))
		note("Atan2", fixed.Atan2(y, x), math.Atan2(y.Float(), x.Float()))
		if x != 0 {
			note("Normalize", fixed.Vec2{X: x, Y: y}.Normalize().X, x.Float()/math.Hypot(x.Float(), y.Float()))
		}
	}
	for name, steps := range worst {
		t.Logf("%s: %.4f steps", name, steps)
		if steps > 0.51 {
			t.Errorf("%s is off by %.4f steps", name, steps)
		}
	}
}

func TestVectors(t *testing.T) {
	const one = fixed.One
	v, w := fixed.Vec2{X: 3 * one, Y: 4 * one}, fixed.Vec2{X: one, Y: -2 * one}
	if v.Length() != 5*one || v.Dot(w) != -5*one || v.Cross(w) != -10*one || v.Add(w).Sub(w.Scale(2*one)) != v.Sub(w) {
		t.Error("plane arithmetic is wrong")
	}
	if turned := v.Rotate(fixed.Pi / 2); turned.Sub(fixed.Vec2{X: -4 * one, Y: 3 * one}).Length() > 6 {
		t.Errorf("a quarter turn of %v gave %v", v, turned)
	}
	a, b := fixed.Vec3{X: one, Y: 2 * one, Z: 3 * one}, fixed.Vec3{X: 4 * one, Y: 5 * one, Z: 6 * one}
	if a.Dot(b) != 32*one || a.Cross(b) != (fixed.Vec3{X: -3 * one, Y: 6 * one, Z: -3 * one}) ||
		a.Add(b).Sub(b.Scale(2*one)) != a.Sub(b) {
		t.Error("space arithmetic is wrong")
	}
}

func TestRandIsEvenAndStaysInRange(t *testing.T) {
	var r fixed.Rand
	var counts [10]int
	for range samples {
		counts[r.IntN(len(counts))]++
		if x := r.Range(-fixed.Max, -fixed.One); x >= -fixed.One || x < -fixed.Max {
			t.Fatalf("Range gave %v", x)
		}
	}
	for value, count := range counts {
		if count < samples/11 || count > samples/9 {
			t.Errorf("%d came %d times in %d", value, count, samples)
		}
	}
}

// make portable runs this on each kind of processor.
func TestGoldenChecksum(t *testing.T) {
	r, sum := &fixed.Rand{State: 3}, uint64(0)
	for range samples {
		x, y := anyNum(r), anyNum(r)
		v := fixed.Vec2{X: x, Y: y}
		for _, result := range []fixed.Num{
			x.Mul(y), x.Div(y), x.Sqrt(), x.Sin(), x.Cos(), fixed.Atan2(y, x), v.Length(), v.Normalize().X, v.Rotate(x).Y,
			r.Range(x, y), fixed.FromFloat(x.Float()),
		} {
			sum = (sum ^ sum>>29 ^ uint64(result)) * 0x100000001b3
		}
	}
	if want := uint64(0x71dc5efc6ca13a81); sum != want {
		t.Errorf("the checksum is %#x, want %#x", sum, want)
	}
}
