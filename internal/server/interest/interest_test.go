package interest

import (
	"log/slog"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/world"
)

func somewhere(r *rand.Rand, within float32) geom.Vec3 {
	return geom.Vec3{X: 2*r.Float32() - 1, Y: 2*r.Float32() - 1, Z: 2*r.Float32() - 1}.Scale(within)
}

func TestGridYieldsAllInRangeOnce(t *testing.T) {
	for seed := range uint64(300) {
		r := rand.New(rand.NewPCG(seed, 0))
		size, centre := float32(int(1)<<r.IntN(16)), somewhere(r, float32(int(1)<<r.IntN(22)))
		var g grid
		for i := range r.Int32N(300) {
			g.add(centre.Add(somewhere(r, size)), i, 0)
		}
		g.build(size * r.Float32() * float32(r.IntN(2)))
		from, radius := centre.Add(somewhere(r, size)), 2*size*r.Float32()
		found := make([]int, len(g.pending))
		g.runs(from, radius, func(items []item) {
			for _, it := range items {
				found[it.index]++
			}
		})
		for i, it := range g.pending {
			if found[i] > 1 || found[i] == 0 && distance2(from, it.pos) <= radius*radius {
				t.Fatalf("seed %d: found item %d %d times", seed, i, found[i])
			}
		}
	}
}

type dot struct {
	Pos      geom.Vec3 `net:"position,step=0.01"`
	velocity geom.Vec3
}

// A scene is dots that stroll, and now and then do anything else that could change who sees them.
type scene struct {
	*world.World
	kind   *world.Kind
	index  *Index
	random *rand.Rand
}

const sceneSize, sceneRadius = 90, 40

func newScene(t *testing.T, seed uint64) *scene {
	b, err := bind.Compile[dot](bind.Options{})
	if err != nil {
		t.Fatal(err)
	}
	w := world.New(world.Config{Cadence: clock.Cadence{TickRate: 20, SendRate: 20}, IgnoreHeight: true, Log: slog.Default()})
	s := &scene{w, w.AddKind(b, world.Settings{}), NewIndex(w, sceneRadius), rand.New(rand.NewPCG(seed, 0))}
	s.kind.Release = func(*world.Entity) {}
	for range 400 {
		s.spawn()
	}
	return s
}

func (s *scene) spawn() {
	s.Spawn(s.kind, unsafe.Pointer(&dot{somewhere(s.random, sceneSize), somewhere(s.random, 0.3)}))
}

func (s *scene) step(frame int64) {
	e := s.kind.All[s.random.IntN(s.Len())]
	events := [...]func(){
		s.spawn,
		func() { s.Destroy(e) },
		func() { s.Wake(e); (*dot)(e.Value).Pos = somewhere(s.random, sceneSize) },
		func() { s.SetExtent(e, 30*s.random.Float32()) },
		func() { s.SetGlobal(e, !e.Global()) },
		func() { s.Touch(e); s.Invalidate(e); e.Access.Private = !e.Access.Private },
		func() { e.Asleep = true },
	}
	if i := s.random.IntN(3 * len(events)); i < len(events) {
		events[i]()
	}
	var capturer world.Capturer
	for _, e := range s.kind.Awake {
		if d := (*dot)(e.Value); !e.Asleep {
			d.Pos = d.Pos.Add(d.velocity)
		}
		capturer.Capture(s.World, e, frame)
	}
	s.Sweep()
	s.index.Rebuild()
}

// update returns the Indexes in view.
func (s *scene) update(o *Observer, delta *ViewDelta) []int32 {
	o.Update(s.index, delta)
	for _, entrant := range delta.Entering {
		slot := slices.Index(o.Indexes, world.NoEntity)
		if slot < 0 {
			slot = len(o.Indexes)
		}
		o.Place(delta, slot, entrant.Visible)
	}
	return slices.DeleteFunc(slices.Sorted(slices.Values(o.Indexes)), func(i int32) bool { return i == world.NoEntity })
}

func (s *scene) bruteForce(points ...geom.Vec3) (visible []int32) {
	for _, e := range s.kind.All {
		reach := sceneRadius + e.Extent
		inRange := func(from geom.Vec3) bool { return distance2(from, s.CullInfo[e.Index].Pos) <= reach*reach }
		if !e.Access.Private && (e.Global() || slices.ContainsFunc(points, inRange)) {
			visible = append(visible, e.Index)
		}
	}
	slices.Sort(visible)
	return visible
}

func TestUpdateAgreesWithBruteForce(t *testing.T) {
	const seeds, frames = 8, 250
	byEdge := 0
	for seed := range uint64(seeds) {
		s, delta := newScene(t, seed), new(ViewDelta)
		o := &Observer{ID: 1, Radius: sceneRadius, Points: []geom.Vec3{{X: -30}}, Indexes: make([]int32, 0, 400)}
		for frame := range int64(frames) {
			s.step(frame + 1)
			o.Points[0].X += 0.05 * float32(seed)
			if got, want := s.update(o, delta), s.bruteForce(o.Points[0]); !slices.Equal(got, want) {
				t.Fatalf("seed %d, frame %d: sees %v, want %v", seed, frame, got, want)
			}
			if o.edge.valid {
				byEdge++
			}
			s.EndFrame(frame + 1)
		}
	}
	if byEdge < seeds*frames/2 {
		t.Fatalf("only %d looks went by the edge", byEdge)
	}
}

func TestManyViewpointsAgreeWithBruteForce(t *testing.T) {
	s, delta := newScene(t, 1), new(ViewDelta)
	o := &Observer{ID: 1, Radius: sceneRadius}
	for frame := range int64(300) {
		s.step(frame + 1)
		centre, spread := somewhere(s.random, sceneSize), 60*s.random.Float32()
		o.Points = append(o.Points[:0], geom.Vec3{X: float32(math.NaN())}, geom.Vec3{Z: float32(math.Inf(1))})
		for range s.random.IntN(4 * fewPoints) {
			o.Points = append(o.Points, centre.Add(somewhere(s.random, spread)))
		}
		o.Points[0], o.Points[len(o.Points)-1] = centre, o.Points[0]
		if got, want := s.update(o, delta), s.bruteForce(o.Points...); !slices.Equal(got, want) {
			t.Fatalf("frame %d: sees %v, want %v", frame, got, want)
		}
		s.EndFrame(frame + 1)
	}
}

func TestSearchAgreesWithBruteForce(t *testing.T) {
	s := newScene(t, 1)
	for frame := range int64(600) {
		e := s.kind.All[s.random.IntN(s.Len())]
		s.Touch(e)
		e.Asleep, e.Access.Zones = true, []string{"a", "b", "c"}[s.random.IntN(4):]
		s.step(frame + 1)
		s.EndFrame(frame + 1)
		if frame%3 == 0 {
			continue // so that the catalogs miss some frames
		}
		region := Region{Centre: somewhere(s.random, sceneSize), Radius: 90 * s.random.Float32()}
		kind := []*world.Kind{nil, s.kind}[frame%2]
		if frame%5 != 0 {
			s.index.treesOf(kind).wasted = math.MaxInt32 // so that it uses the trees
		}
		var got, want []int32
		s.index.Search(kind, region, func(e *world.Entity) bool {
			got = append(got, e.Index)
			return true
		})
		for _, e := range s.kind.All {
			if region.Touches(s.CullInfo[e.Index].Pos, e.Extent) {
				want = append(want, e.Index)
			}
		}
		slices.Sort(got)
		if slices.Sort(want); !slices.Equal(got, want) {
			t.Fatalf("frame %d: found %v, want %v", frame, got, want)
		}
	}
	if s.index.dormant == 0 {
		t.Error("nothing was filed")
	}
}
