package bind

import (
	"math"
	"reflect"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
)

type loadout struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Yaw   float32   `net:"angle,bits=8"`
	Rot   geom.Quat `net:"threshold=0.1"`
	Exact float32
	Name  string             `net:"len=8"`
	Tiles []byte             `net:"len=8"`
	Bones []geom.Vec2        `net:"len=4,step=0.1"`
	Ammo  map[string]float32 `net:"len=4,step=1"`

	local int
}

func newLoadout() *loadout {
	return &loadout{
		Yaw: 3.14, Rot: geom.Quat{W: 1}, Name: "a", Tiles: []byte{1, 2}, Bones: []geom.Vec2{{}, {}}, Ammo: map[string]float32{"rifle": 3},
	}
}

func bindLoadout(t *testing.T) *Binding {
	t.Helper()
	b, err := Compile[loadout](Options{})
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestCompareNamesWhatDiffersByAtLeastItsThreshold(t *testing.T) {
	b := bindLoadout(t)
	turn := func(angle float64) geom.Quat {
		return geom.Quat{Y: float32(math.Sin(angle / 2)), W: float32(math.Cos(angle / 2))}
	}
	for i, c := range []struct {
		change func(*loadout)
		want   string
	}{
		{func(l *loadout) { l.Pos.Y = 0.009 }, ""},
		{func(l *loadout) { l.Pos.Y = 0.011 }, "loadout.Pos"},
		{func(l *loadout) { l.Yaw = -3.14 }, ""},
		{func(l *loadout) { l.Yaw = 3.1 }, "loadout.Yaw"},
		{func(l *loadout) { l.Rot = turn(0.09) }, ""},
		{func(l *loadout) { l.Rot.W = -1 }, ""},
		{func(l *loadout) { l.Rot = turn(0.11) }, "loadout.Rot"},
		{func(l *loadout) { l.Exact = 1e-9 }, "loadout.Exact"},
		{func(l *loadout) { l.Name = "b" }, "loadout.Name"},
		{func(l *loadout) { l.Tiles[1] = 3 }, "loadout.Tiles[1]"},
		{func(l *loadout) { l.Bones[1].X = 0.09 }, ""},
		{func(l *loadout) { l.Bones[1].X = 0.11 }, "loadout.Bones[1]"},
		{func(l *loadout) { l.Bones = l.Bones[:1] }, "loadout.Bones"},
		{func(l *loadout) { l.Ammo["rifle"] = 3.5 }, ""},
		{func(l *loadout) { l.Ammo = map[string]float32{"bow": 3} }, "loadout.Ammo[rifle]"},
	} {
		predicted, actual, got := newLoadout(), newLoadout(), ""
		c.change(actual)
		for _, part := range b.Parts() {
			if m := part.Compare(unsafe.Pointer(predicted), unsafe.Pointer(actual)); m != nil {
				got += m.Field
			}
		}
		if got != c.want {
			t.Errorf("case %d: %q differs, want %q", i, got, c.want)
		}
	}
}

func TestSavedPartsUndoChangesMadeInPlace(t *testing.T) {
	b, value := bindLoadout(t), newLoadout()
	before := b.Save(nil, unsafe.Pointer(value))
	value.Pos.X, value.Tiles[0], value.Ammo["bow"], value.local = 0.123456, 9, 1.5, 7
	changed, after := *value, b.Save(nil, unsafe.Pointer(value))
	edit := after.Unlike(before)
	before.Unlike(after).WriteTo(unsafe.Pointer(value))
	want := newLoadout()
	if want.local = 7; len(edit) != 3 || !reflect.DeepEqual(value, want) {
		t.Fatalf("undoing %d parts gives %+v", len(edit), value)
	}
	if edit.WriteTo(unsafe.Pointer(value)); !reflect.DeepEqual(*value, changed) {
		t.Errorf("doing them again gives %+v, want %+v", value, changed)
	}
}
