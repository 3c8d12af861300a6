package geom_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/afterimage/afterimage/geom"
)

// A solid is a ray test, and an independent measure of how far a point is from the shape.
type solid struct {
	test func(geom.Ray) (float32, bool)
	gap  func(geom.Vec3) float32
}

func flat(v geom.Vec3) geom.Vec2 { return geom.Vec2{X: v.X, Y: v.Y} }

func flatRay(r geom.Ray) geom.Ray2 { return geom.Ray2{From: flat(r.From), Dir: flat(r.Dir)} }

func solids(a, b geom.Vec3, size, angle float32) map[string]solid {
	half := geom.Vec3{X: size, Y: 2 * size, Z: size / 2}
	ballGap := func(p geom.Vec3) float32 { return p.Distance(a) - size }
	boxGap := func(place geom.Transform) func(geom.Vec3) float32 {
		return func(p geom.Vec3) float32 {
			p = place.Inverse().Apply(p)
			return max(max(p.X, -p.X)-half.X, max(p.Y, -p.Y)-half.Y, max(p.Z, -p.Z)-half.Z)
		}
	}
	tilted := geom.Transform{Pos: a, Rot: geom.AxisAngle(b, angle)}
	turned := geom.Transform{Pos: a, Rot: geom.AxisAngle(geom.Vec3{Z: 1}, angle)}
	return map[string]solid{
		"sphere": {func(r geom.Ray) (float32, bool) { return r.Sphere(a, size) }, ballGap},
		"circle": {func(r geom.Ray) (float32, bool) { return flatRay(r).Circle(flat(a), size) }, ballGap},
		"box":    {func(r geom.Ray) (float32, bool) { return r.Box(tilted, half) }, boxGap(tilted)},
		"rect": {func(r geom.Ray) (float32, bool) { return flatRay(r).Rect(flat(a), flat(half), angle) },
			boxGap(turned)},
		"capsule": {func(r geom.Ray) (float32, bool) { return r.Capsule(a, b, size) }, func(p geom.Vec3) float32 {
			along := p.Sub(a).Dot(b.Sub(a)) / b.Sub(a).Dot(b.Sub(a))
			return p.Distance(a.Lerp(b, min(max(along, 0), 1))) - size
		}},
	}
}

func TestRaysAgreeWithWalkingAlongThem(t *testing.T) {
	const rounds, margin = 1000, 1e-3
	for name, depth := range map[string]float32{"sphere": 1, "box": 1, "capsule": 1, "circle": 0, "rect": 0} {
		random, hits := rand.New(rand.NewPCG(1, 2)), 0
		point := func() geom.Vec3 {
			return geom.Vec3{X: 6*random.Float32() - 3, Y: 6*random.Float32() - 3, Z: (6*random.Float32() - 3) * depth}
		}
		for range rounds {
			s := solids(point(), point(), 0.5+random.Float32(), 7*random.Float32())[name]
			ray := geom.Ray{From: point(), Dir: point()}
			distance, hit := s.test(ray)
			if gap := s.gap(ray.At(distance)); hit && (gap > margin || distance > 0 && gap < -margin) {
				t.Fatalf("%s: %v hits at %v, which is %v from the surface", name, ray, distance, gap)
			}
			for walked := float32(0); walked < distance || !hit && walked < 15; walked += 0.05 {
				if s.gap(ray.At(walked)) < -margin {
					t.Fatalf("%s: %v is inside at %v, but the test gave %v, %v", name, ray, walked, distance, hit)
				}
			}
			if hit {
				hits++
			}
		}
		if hits < rounds/50 || hits > rounds*9/10 {
			t.Errorf("%s: %d of %d rays hit, which tests too little", name, hits, rounds)
		}
	}
}

func TestRaysAlongAxesFromAfarAndWithNoDirection(t *testing.T) {
	const miss = -1
	x, origin, nan := geom.Vec3{X: 1}, geom.Vec3{}, float32(math.NaN())
	result := func(distance float32, hit bool) float32 { return map[bool]float32{true: distance, false: miss}[hit] }
	for name, c := range map[string]struct{ got, want float32 }{
		"down a capsule":     {result(geom.Ray{Dir: x}.Capsule(x.Scale(9), x.Scale(5), 1)), 4},
		"capsule of a point": {result(geom.Ray{Dir: x}.Capsule(x.Scale(5), x.Scale(5), 1)), 4},
		"along a face":       {result(geom.Ray2{Dir: flat(x)}.Rect(geom.Vec2{X: 5}, flat(x), 0)), 4},
		"far and small":      {result(geom.Ray{Dir: x}.Sphere(x.Scale(4096), 0.25)), 4095.75},
		"far and just wide":  {result(geom.Ray{Dir: x}.Sphere(geom.Vec3{X: 4096, Y: 0.26}, 0.25)), miss},
		"still, inside":      {result(geom.Ray{}.Sphere(origin, 1)), 0},
		"still, outside":     {result(geom.Ray{}.Sphere(x.Scale(2), 1)), miss},
		"NaN at a sphere":    {result(geom.Ray{Dir: x.Scale(nan)}.Sphere(x.Scale(2), 1)), miss},
		"NaN at a box":       {result(geom.Ray{Dir: x.Scale(nan)}.Box(geom.At(x.Scale(2)), x)), miss},
	} {
		if c.got != c.want {
			t.Errorf("%s: got %v, want %v", name, c.got, c.want)
		}
	}
}
