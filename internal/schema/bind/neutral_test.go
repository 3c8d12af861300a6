package bind_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

type hand struct {
	Grip uint8
	Turn float32 `net:"angle"`
}

type steadyControls struct {
	Move   geom.Vec2 `net:"min=-1,max=2,bits=4"` // no step falls on zero
	Run    bool
	Look   geom.Quat
	Weapon uint8  `net:"enum=fist|bow"`
	Stance string `net:"enum=low|high"`
	Tool   string `net:"table=tools"`
	Target entity
	Gear   uint8   `net:"min=2,max=5"`
	Depth  int64   `net:"min=-9,max=-3"`
	Zoom   float32 `net:"min=1,max=4,step=0.5"`
	At     time.Time
	Hands  [2]hand
	Spare  hand    `net:"keep"`
	Dials  [2]int8 `net:"keep"`
}

type variableControls struct {
	Text   string         `net:"len=4"`
	Keys   []int8         `net:"len=2"`
	Axes   map[uint8]int8 `net:"len=2"`
	Path   []int8         `net:"len=2,keep"`
	Picked []entity       `net:"len=2"`
	Hands  []hand         `net:"len=2"`
	Named  map[uint8]hand `net:"len=2"`
}

func compileInput[T any](t *testing.T) *bind.Binding {
	o := options
	o.Use = schema.ForInput
	return compileWith[T](t, o)
}

func TestNeutralInputKeepsOnlyWhatHasNoRestingValue(t *testing.T) {
	b := compileInput[steadyControls](t)
	got := steadyControls{
		geom.Vec2{X: 1, Y: -1}, true, geom.Quat{X: 1}, 1, "high", "spade", 7, 5, -9, 4, time.Unix(5, 0),
		[2]hand{{1, 2}, {3, 1}}, hand{4, 2}, [2]int8{5, 6},
	}
	if allocations := testing.AllocsPerRun(1, func() { b.Neutralize(at(&got)) }); allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
	equal(t, got, steadyControls{
		geom.Vec2{}, false, geom.Quat{X: 1}, 1, "high", "spade", 7, 2, -3, 1, time.Time{},
		[2]hand{{0, 2}, {0, 1}}, hand{4, 2}, [2]int8{5, 6},
	})
}

func TestNeutralCollectionIsEmptyUnlessItsElementsKeepSomething(t *testing.T) {
	got := variableControls{
		"go", []int8{1}, map[uint8]int8{1: 2}, []int8{3}, []entity{4}, []hand{{1, 2}}, map[uint8]hand{1: {2, 3}, 2: {3, 1}},
	}
	compileInput[variableControls](t).Neutralize(at(&got))
	equal(t, got, variableControls{
		Path: []int8{3}, Picked: []entity{4}, Hands: []hand{{0, 2}}, Named: map[uint8]hand{1: {0, 3}, 2: {0, 1}},
	})
}

func TestKeepIsPartOfTheDescription(t *testing.T) {
	type pair struct {
		A uint8 `net:"keep"`
		B uint8
	}
	declared := compileInput[pair](t).Type
	text, err := json.Marshal(declared)
	must(t, err)
	described := new(schema.Type)
	must(t, json.Unmarshal(text, described))
	values, err := bind.Build(described)
	must(t, err)
	got := pair{1, 2}
	bind.Bind(described, values, nil).Neutralize(at(&got))
	equal(t, got, pair{1, 0})

	described.Fields[0].Keep = false
	server, client := schema.Schema{Inputs: []*schema.Type{declared}}, schema.Schema{Inputs: []*schema.Type{described}}
	if difference := schema.Difference(&server, &client); !strings.Contains(difference, "keep is true on the server") {
		t.Errorf("the difference is %q", difference)
	}
}
