package conformance

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// Truth lists each Medley and Walker by its tag, rounded as its tags say. It is for JSON, so a struct is an object,
// any float or vector a list of components, an integer or a time a decimal string, a map a list of sorted pairs, and a
// reference its target's tag. Fields for other audiences are left out.
func (g *Game) Truth() map[uint16]map[string]any {
	truth := map[uint16]map[string]any{}
	for e, m := range medleys.Table(g.Server).All() {
		truth[m.Tag] = describe(g, g.viewerOf(e), m)
	}
	for e, w := range walkers.Table(g.Server).All() {
		truth[w.Tag] = describe(g, g.viewerOf(e), w)
	}
	return truth
}

// Packed returns a parcel's bytes, and its value as Truth would give it. Its references must be empty.
func (g *Game) Packed(p Parcel) (packed []byte, value map[string]any) {
	packed, _ = bindingOf[Parcel]().Marshal(nil, nil, unsafe.Pointer(&p), nil)
	return packed, describe(g, 0, &p)
}

func (g *Game) viewerOf(e afterimage.Entity) schema.Viewer {
	switch {
	case g.Server.Owner(e) != nil:
		return schema.Owner
	case g.teams[e] == "blue":
		return schema.Teammate
	}
	return 0
}

func (g *Game) tagOf(e afterimage.Entity) uint16 {
	m, _ := medleys.Table(g.Server).Peek(e)
	w, _ := walkers.Table(g.Server).Peek(e)
	return max(m.Tag, w.Tag)
}

func bindingOf[T any]() *bind.Binding {
	b, err := bind.Compile[T](bind.Options{
		Ref: reflect.TypeFor[afterimage.Entity](), Tables: []schema.Table{{Name: "beasts", Entries: beasts}},
	})
	if err != nil {
		panic(err) // NewServer has compiled the same
	}
	return b
}

func describe[T any](g *Game, viewer schema.Viewer, value *T) map[string]any {
	var rounded T
	b := bindingOf[T]()
	packed, refs := b.Marshal(nil, nil, unsafe.Pointer(value), nil)
	if err := b.Unmarshal(unsafe.Pointer(&rounded), packed, refs); err != nil {
		panic(err) // it has just been packed
	}
	return describer{g, viewer}.members(b.Type.Fields, reflect.ValueOf(rounded))
}

type describer struct {
	*Game
	viewer schema.Viewer
}

func (d describer) members(fields []schema.Field, v reflect.Value) map[string]any {
	members := map[string]any{}
	for _, f := range fields {
		if f.Audience.Includes(d.viewer) {
			members[f.Name] = d.value(&f, v.FieldByName(f.Name))
		}
	}
	return members
}

func (d describer) value(f *schema.Field, v reflect.Value) any {
	list := []any{}
	switch f.Kind {
	case schema.KindStruct:
		return d.members(f.Fields, v)
	case schema.KindRef:
		return d.tagOf(afterimage.Entity(v.Uint()))
	case schema.KindFloat, schema.KindAngle, schema.KindRotation:
		return components(v)
	case schema.KindTime:
		if when := v.Interface().(time.Time); !when.IsZero() {
			return fmt.Sprint(when.UnixNano())
		}
		return "null"
	case schema.KindBytes:
		return fmt.Sprintf("%x", v.Bytes())
	case schema.KindArray, schema.KindSlice:
		for _, item := range v.Seq2() {
			list = append(list, d.value(f.Elem, item))
		}
	case schema.KindMap:
		for _, key := range slices.SortedFunc(v.Seq(), compareKeys) {
			list = append(list, []any{d.value(f.Key, key), d.value(f.Elem, v.MapIndex(key))})
		}
	default:
		return fmt.Sprint(v)
	}
	return list
}

func compareKeys(a, b reflect.Value) int {
	if a.CanInt() {
		return cmp.Compare(a.Int(), b.Int())
	}
	return cmp.Compare(a.String(), b.String())
}

func components(v reflect.Value) (all []float64) {
	if v.CanFloat() {
		return []float64{v.Float()}
	}
	for _, component := range v.Fields() {
		all = append(all, component.Float())
	}
	return all
}
