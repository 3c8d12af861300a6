package schema_test

import (
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

func arena() *schema.Schema {
	return &schema.Schema{
		Name: "arena", TickRate: 30, Tables: []schema.Table{{Name: "guns", Entries: []string{"rifle"}}},
		Entities: []*schema.Type{{Name: "Ship", Fields: []schema.Field{
			{Name: "Pos", Kind: schema.KindFloat, Dims: 2, Precision: 32, Scale: &quantize.Scale{Step: 0.01}},
			{Name: "Cargo", Kind: schema.KindSlice, Len: 4, Elem: &schema.Field{Kind: schema.KindInt, Max: 9}},
		}}},
	}
}

func TestDifferenceNamesTheFirst(t *testing.T) {
	field := func(s *schema.Schema, i int) *schema.Field { return &s.Entities[0].Fields[i] }
	for want, change := range map[string]func(*schema.Schema){
		"tick rate is 30 on the server but 60 on the client": func(s *schema.Schema) { s.TickRate, s.Tables = 60, nil },
		`table "guns": entry 1 is "rifle" on the server`:     func(s *schema.Schema) { s.Tables[0].Entries[0] = "bow" },
		`entity type "Ship" is on the server but not`:        func(s *schema.Schema) { s.Entities = nil },
		`entity type 1 is "Ship" on the server but ""`:       func(s *schema.Schema) { s.Entities[0] = nil },
		`entity type "" is on the client but not`: func(s *schema.Schema) {
			s.Entities = append(s.Entities, nil)
		},
		`field "Pos": step is 0.01 on the server but 0.1`:    func(s *schema.Schema) { field(s, 0).Scale.Step = 0.1 },
		`field "Pos": being exact is false on the server`:    func(s *schema.Schema) { field(s, 0).Scale = nil },
		`the audience is "everyone" on the server but "team`: func(s *schema.Schema) { field(s, 0).Audience = "team" },
		`field "Cargo": its elements: max is 9`:              func(s *schema.Schema) { field(s, 1).Elem.Max = 5 },
		`field "Cargo": its elements: being described`:       func(s *schema.Schema) { field(s, 1).Elem = nil },
		`but "\n\n`: func(s *schema.Schema) { s.Name = strings.Repeat("\n", 1e5) },
	} {
		client := arena()
		change(client)
		if got := schema.Difference(arena(), client); !strings.Contains(got, want) || len(got) > 250 {
			t.Errorf("got %.300q, want %q", got, want)
		}
	}
	if got := schema.Difference(arena(), arena()); got != "" {
		t.Errorf("equal schemas differ: %s", got)
	}
	if schema.Difference(arena(), nil) == "" {
		t.Error("a missing schema does not differ")
	}
}

func TestDifferenceBoundsDepth(t *testing.T) {
	s := arena()
	cargo := &s.Entities[0].Fields[1]
	cargo.Elem = cargo
	if got := schema.Difference(s, s); !strings.Contains(got, "too deeply") {
		t.Errorf("got %q", got)
	}
}

func TestAnyLanesGiveAUnitRotation(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, f := range []schema.Field{{Precision: 32}, {Precision: 64}, {Precision: 32, Bits: 6}} {
		f.Kind, f.Dims = schema.KindRotation, 4
		layout := (&schema.Type{Fields: []schema.Field{f}}).Layout(0)
		row, q := make([]int32, len(layout.Lanes)), make([]float64, 4)
		for range 5000 {
			layout.Pose(row, q)
			if length := math.Hypot(math.Hypot(q[0], q[1]), math.Hypot(q[2], q[3])); !(math.Abs(length-1) < 1e-6) {
				t.Fatalf("%v reads as %v", row, q)
			}
			for i, lane := range layout.Lanes {
				row[i] = lane.Min + int32(random.Int64N(int64(lane.Max)-int64(lane.Min)+1))
			}
		}
	}
}

func TestExactLanesSortAsTheirFloats(t *testing.T) {
	last32, last64 := int64(math.MinInt64), int64(math.MinInt64)
	for _, v := range []float64{-1e30, -1, -1e-30, math.Copysign(0, -1), 0, 1e-30, 1, 1e30} {
		lane32, lane64 := int64(quantize.Float32(float32(v))), quantize.Join(quantize.Float64(v))
		if lane32 <= last32 || lane64 <= last64 {
			t.Errorf("%v is out of order", v)
		}
		last32, last64 = lane32, lane64
	}
}
