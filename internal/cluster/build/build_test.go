package build

import (
	"reflect"
	"strings"
	"testing"
)

func describe[T any](version int) *Description {
	return Describe(nil, version, map[string]reflect.Type{"Ship": reflect.TypeFor[T]()})
}

func TestABuildRefusesOnlyWhatItCouldNotGiveBackWhole(t *testing.T) {
	type gun struct{ Ammo uint8 }
	type hotGun struct {
		Ammo uint8
		Heat float32
	}
	base := describe[struct {
		Fuel uint8
		Guns []gun
	}](1)
	type hotShip struct{ Guns []hotGun }
	for name, c := range map[string]struct {
		other         *Description
		taking, given string // the refusals of base, and of other
	}{
		"other fields":      {describe[struct{ Name string }](1), "", ""},
		"a wider number":    {describe[struct{ Fuel int16 }](1), "Ship.Fuel is a uint8", ""},
		"a signed number":   {describe[struct{ Fuel int8 }](1), "cannot hold a int8", "cannot hold a uint8"},
		"a float":           {describe[struct{ Fuel float32 }](1), "cannot hold a float32", ""},
		"another kind":      {describe[struct{ Fuel string }](1), "cannot hold", "cannot hold"},
		"added in a list":   {describe[hotShip](1), "lacks Ship.Guns[].Heat", ""},
		"removed in a list": {describe[hotShip](0), "", ""},
		"no such type":      {Describe(nil, 1, nil), "", "lacks the type"},
	} {
		for want, got := range map[*string]string{&c.taking: base.Refusals(c.other)["Ship"], &c.given: c.other.Refusals(base)["Ship"]} {
			if !strings.Contains(got, *want) || *want == "" && got != "" {
				t.Errorf("%s: got %q, not %q", name, got, *want)
			}
		}
		if c.other.ID == base.ID {
			t.Errorf("%s: it has the same ID", name)
		}
	}
}

func TestABuildRefusesAnEnumValueThatItLacksUnlessThatWasAddedAtTheEnd(t *testing.T) {
	base := describe[struct {
		Modes []uint8 `net:"len=2,enum=a|b"`
	}](1)
	for name, c := range map[string]struct {
		other   *Description
		refusal string
	}{
		"reordered": {describe[struct {
			Modes []uint8 `net:"len=2,enum=b|a"`
		}](1), ""},
		"appended": {describe[struct {
			Modes []uint8 `net:"len=2,enum=a|b|c"`
		}](1), ""},
		"inserted": {describe[struct {
			Modes []uint8 `net:"len=2,enum=a|c|b"`
		}](1), `its Ship.Modes lacks the value "c"`},
		"no names": {describe[struct{ Modes []uint8 }](1), ""},
	} {
		if taking, given := base.Refusals(c.other)["Ship"], c.other.Refusals(base)["Ship"]; taking != c.refusal || given != "" {
			t.Errorf("%s: got %q, and the other way %q", name, taking, given)
		}
		if c.other.ID == base.ID {
			t.Errorf("%s: it has the same ID", name)
		}
	}
}
