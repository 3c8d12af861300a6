package recording_test

import (
	"errors"
	"math"
	"reflect"
	"slices"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

type lister struct{ altered *[]string }

func (lister) LiveID(recorded uint64) uint64 { return recorded }
func (l lister) Altered(field string)        { *l.altered = append(*l.altered, field) }

// replay records a value, and assigns it to another type.
func replay[To, From any](t *testing.T, from From) (to To, unmatched []string) {
	t.Helper()
	before, beforeErr := bind.Compile[From](bind.Options{Name: "T"})
	today, todayErr := bind.Compile[To](bind.Options{Name: "T"})
	if err := errors.Join(beforeErr, todayErr); err != nil {
		t.Fatal(err)
	}
	packed, refs := before.Marshal(nil, nil, unsafe.Pointer(&from), nil)
	field := recording.Describe(before.Type.Struct(), nil)
	value, err := field.Decode(before.AppendIntegers(nil, packed, refs, recording.AppendFloats), lister{&unmatched})
	if err != nil {
		t.Fatal(err)
	}
	today.Assign(unsafe.Pointer(&to), value)
	field.Compare("T", today.Type.Struct(), func(path string) { unmatched = append(unmatched, path) })
	return to, unmatched
}

func TestAFloatIsRoundedOnce(t *testing.T) {
	type today struct {
		X float32 `net:"step=1"`
	}
	// As a float32 this is 2.5, which would round up.
	if got, _ := replay[today](t, struct{ X float64 }{2.49999999999}); got.X != 2 {
		t.Errorf("got %v", got.X)
	}
}

func TestWhatNoLongerFitsIsClampedCutOrListed(t *testing.T) {
	type before struct {
		Huge, Gone uint64
		Negative   int8
		Far        float64
		Text       string
		Keys       map[int16]uint8 `net:"len=3"`
		List       []int8          `net:"len=3"`
	}
	type today struct {
		Huge     int16
		Negative uint8 `net:"min=4"`
		Far      float32
		Text     string         `net:"len=2"`
		Keys     map[int8]uint8 `net:"len=3"`
		List     bool
	}
	got, unmatched := replay[today](t, before{math.MaxUint64, 1, -1, 1e300, "aé", map[int16]uint8{1: 1, 200: 2, 300: 3}, []int8{1}})
	want := today{math.MaxInt16, 4, math.MaxFloat32, "a", map[int8]uint8{1: 1, 127: 2}, false}
	if !reflect.DeepEqual(got, want) || !slices.Equal(unmatched, []string{"Huge", "Negative", "Text", "Keys", "Keys", "T.Gone", "T.List"}) {
		t.Errorf("got %+v, and %v are unmatched", got, unmatched)
	}
}

func TestIntegersThatDoNotFitTheirDescriptionAreDamage(t *testing.T) {
	field := recording.Field{Kind: recording.Struct, Fields: []recording.Field{
		{Kind: recording.Text}, {Kind: recording.Choice, Names: []string{"", "a"}}, {Kind: recording.Float, Count: 1, Bits: 64},
	}}
	if _, err := field.Decode([]int64{1, 255, 1, 0}, nil); err != nil {
		t.Fatal(err)
	}
	for _, integers := range [][]int64{
		{}, {1, 255, 1}, {1, 255, 1, 0, 0}, {-1, 1, 0}, {9, 1, 0}, {1, 256, 1, 0}, {0, 2, 0}, {0, 1, int64(math.Float64bits(math.NaN()))},
	} {
		if _, err := field.Decode(integers, nil); !errors.Is(err, recording.ErrDamaged) {
			t.Errorf("%v gives %v", integers, err)
		}
	}
}

func TestAForgedElementOfTextIsIgnored(t *testing.T) {
	forged := recording.Field{Kind: recording.Text, Elem: &recording.Field{Kind: recording.List}}
	today := schema.Field{Kind: schema.KindSlice, Elem: &schema.Field{Kind: schema.KindInt}}
	forged.Compare("T", &today, func(path string) { t.Errorf("%s is unmatched", path) })
}
