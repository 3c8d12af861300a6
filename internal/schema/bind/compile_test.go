package bind_test

import (
	"fmt"
	"math/big"
	"reflect"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

func oneField(t reflect.Type, tag string) reflect.Type {
	return reflect.StructOf([]reflect.StructField{{Name: "F", Type: t, Tag: reflect.StructTag(`net:"` + tag + `"`)}})
}

type tree struct {
	Children []tree `net:"len=2"`
}

type secret struct {
	Code int `net:"owner"`
}

func TestWrongDeclarationsNameTheFieldAndTheRemedy(t *testing.T) {
	deep := reflect.TypeFor[int]()
	for range 20 {
		deep = reflect.ArrayOf(1, deep)
	}
	for _, c := range []struct {
		value     any
		tag, want string
	}{
		{0, "maximum=3", `unknown option "maximum"`},
		{0, "max", "needs a value"},
		{0, "owner=1", "takes no value"},
		{0, "max=1,max=2", "twice"},
		{0, "min=5,max=1", "min below max"},
		{0, "step=1", "step does not apply to int"},
		{0, "owner,team", "two audiences"},
		{0, "enum=a|a", "repeated"},
		{0, "threshold=1", "threshold does not apply to int"},
		{0.0, "threshold=0", "above 0"},
		{0.0, "threshold=1,unpredicted", "never corrected"},
		{geom.Vec2{}, "position,unpredicted", "predicted with its entity"},
		{uint8(0), "max=300", "does not fit uint8"},
		{0.0, "bits=8", "min= and max="},
		{0.0, "min=0,max=1", "one of bits= and step="},
		{0.0, "min=0,max=1,bits=40", "1 to 31"},
		{0.0, "step=-1", "above 0"},
		{0.0, "step=NaN", "not a number"},
		{0.0, "position", "2D or 3D"},
		{geom.Quat{}, "step=1", "add vector"},
		{geom.Vec2{}, "position,owner", "remove the audience"},
		{geom.Vec2{}, "position,snap", "always blends"},
		{geom.Vec2{}, "position,teleport=0", "above 0"},
		{geom.Vec2{}, "teleport=5", "does not apply"},
		{geom.Vec2{}, "velocity", "needs a position"},
		{[2]geom.Vec2{}, "position", "one position"},
		{"", "table=cars", `no string table "cars"`},
		{"", "len=0", "from 1"},
		{[]int{}, "", "add len=N"},
		{[][]int{}, "len=2", "len=N|M"},
		{[]struct{}{}, "len=2", "carry nothing"},
		{[]secret{}, "len=2", "travels whole"},
		{[9]secret{}, "", "travels whole"},
		{[]item{}, "len=2,spawn", "remove spawn"},
		{[][][]int{}, "len=2000000000|2000000000|2000000000", "16 MiB"},
		{[]entity{}, "len=70000", "65536 references"},
		{map[entity]int{}, "len=2", "slice of structs"},
		{map[float32]int{}, "len=2", "an integer, a string or a bool"},
		{new(int), "", "hold the value itself"},
		{[]any{}, "len=2", `net:"-"`},
		{big.Int{}, "", "no exported fields"},
		{tree{}, "", "contains itself"},
		{reflect.Zero(deep).Interface(), "", "flatten it"},
	} {
		_, err := bind.Describe(oneField(reflect.TypeOf(c.value), c.tag), options)
		if text := fmt.Sprint(err); !strings.HasPrefix(text, "struct.F") || !strings.Contains(text, c.want) {
			t.Errorf("%T %q: got %v, want %q", c.value, c.tag, err, c.want)
		}
	}
}

func TestErrorsGiveTheWholePath(t *testing.T) {
	type engine struct{ Parts []int }
	type car struct{ Engine engine }
	_, err := bind.Compile[car](options)
	if !strings.HasPrefix(fmt.Sprint(err), "car.Engine.Parts: ") {
		t.Errorf("got %v", err)
	}
}
