package interest

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/geom"
)

// spreads gives the i-th place of 4,096, which are about 10 apart wherever they are not alone.
var spreads = map[string]func(i int, p geom.Vec3) geom.Vec3{
	"level":   func(_ int, p geom.Vec3) geom.Vec3 { return p },
	"upright": func(_ int, p geom.Vec3) geom.Vec3 { return geom.Vec3{X: p.X, Y: p.Z} },
	"a wall":  func(_ int, p geom.Vec3) geom.Vec3 { return geom.Vec3{Y: p.X, Z: p.Z} },
	"tiles":   func(i int, _ geom.Vec3) geom.Vec3 { return geom.Vec3{X: float32(i % 64 * 10), Y: float32(i / 64 * 10)} },
	"outliers": func(i int, p geom.Vec3) geom.Vec3 {
		if far := []geom.Vec3{{Y: -1e5}, {X: 1e9}, {Z: 1e7}, {Y: 1e12}}; i < 40 {
			return p.Add(far[i%4].Scale(float32(1 + i)))
		}
		return p
	},
	"clusters": func(i int, p geom.Vec3) geom.Vec3 {
		return p.Scale(0.5).Add([]geom.Vec3{{}, {Y: -1e5}, {X: 1e5}, {Y: 1e5, Z: 3e5}}[i%4])
	},
}

func scattered(spread func(int, geom.Vec3) geom.Vec3) (spheres []Sphere) {
	r := rand.New(rand.NewPCG(1, 2))
	for i := range int32(4096) {
		level := geom.Vec3{X: 640 * r.Float32(), Z: 640 * r.Float32()}
		spheres = append(spheres, Sphere{Centre: spread(int(i), level), Index: i})
	}
	return spheres
}

func TestGridScansLittleMoreThanItFinds(t *testing.T) {
	for name, spread := range spreads {
		for _, typical := range []float32{0, 20} {
			var g grid
			for _, s := range scattered(spread) {
				g.add(s.Centre, s.Index, 0)
			}
			g.build(typical)
			scanned := 0
			for _, it := range g.pending {
				g.runs(it.pos, 20, func(items []item) { scanned += len(items) })
			}
			if mean := scanned / len(g.pending); mean > 130 {
				t.Errorf("%s, built for radius %v: a search scans %d items to find about 13", name, typical, mean)
			}
		}
	}
}

// A search splits the nodes that it reaches, so they count its work.
func TestTreeSearchReachesFewNodes(t *testing.T) {
	for name, spread := range spreads {
		spheres := scattered(spread)
		spheres[50].Radius, spheres[51].Radius = 1e6, 500
		for _, from := range spheres[30:60] {
			var tree Tree
			tree.Add(spheres...)
			tree.Search(&Region{Centre: from.Centre, Radius: 5}, func(Sphere) bool { return true })
			if len(tree.nodes) > 150 {
				t.Fatalf("%s: one search made %d nodes", name, len(tree.nodes))
			}
		}
	}
}

func TestTreeAgreesWithBruteForce(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		size, centre := float32(int(1)<<r.IntN(16)), somewhere(r, float32(int(1)<<r.IntN(26)))
		var spheres []Sphere
		for i := range 1 + r.Int32N(300) {
			spheres = append(spheres, Sphere{centre.Add(somewhere(r, size)), size * float32(r.IntN(20)/19), i})
		}
		from := centre.Add(somewhere(r, 2*size))
		region := Region{Centre: from, Radius: size * r.Float32()}
		if seed%2 == 0 {
			region = Box(from, centre.Add(somewhere(r, size)))
		}
		var tree Tree
		var got, want []int32
		tree.Add(spheres...)
		tree.Search(&region, func(s Sphere) bool {
			got = append(got, s.Index)
			return tree.Search(&Region{Centre: s.Centre, Radius: size / 2}, func(Sphere) bool { return true })
		})
		var covers []Region
		tree.cover(0, size/2, func(c geom.Vec3, radius float32) {
			covers = append(covers, Region{Centre: c, Radius: radius * (1 + rounding)})
		})
		nearest := float32(nowhere)
		for _, s := range spheres {
			if nearest = min(nearest, distance2(s.Centre, from)); region.Touches(s.Centre, s.Radius) {
				want = append(want, s.Index)
			}
			if !slices.ContainsFunc(covers, func(c Region) bool { return c.Touches(s.Centre, 0) }) {
				t.Fatalf("seed %d: sphere %d is not covered", seed, s.Index)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			t.Fatalf("seed %d: found %v, want %v", seed, got, want)
		}
		if got := tree.nearest2(0, from, nowhere); got != nearest {
			t.Fatalf("seed %d: the nearest is %v away, want %v", seed, got, nearest)
		}
	}
}
