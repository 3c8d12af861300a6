// Package bind connects Go values to their descriptions. Describe reads a struct's tags, Build makes a struct for a
// description that has none, and a Binding moves values to and from rows, blobs and references by their offsets.
//
// Every unsafe.Pointer that it takes must point to a value of the bound type. Start reading at Bind.
package bind

import (
	"fmt"
	"reflect"
	"slices"
	"sync"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// Faults hears of values that could not travel as they were. It may be nil.
type Faults interface {
	// Fault takes an index of Type.Fields and a constant string.
	Fault(field int, problem string)
}

// A ValueType makes and copies the values of a struct type, for code that holds only pointers to them.
type ValueType struct {
	Go reflect.Type
	// New returns the first of count zero values that lie side by side.
	New  func(count int) unsafe.Pointer
	Copy func(to, from unsafe.Pointer)
	Zero func(value unsafe.Pointer)
}

// ValueTypeFor returns the ValueType of T.
func ValueTypeFor[T any]() ValueType {
	return ValueType{
		Go:   reflect.TypeFor[T](),
		New:  func(count int) unsafe.Pointer { return unsafe.Pointer(&make([]T, count)[0]) },
		Copy: func(to, from unsafe.Pointer) { *(*T)(to) = *(*T)(from) },
		Zero: func(value unsafe.Pointer) { clear(unsafe.Slice((*T)(value), 1)) },
	}
}

// A Binding is a description with the struct type that holds its values. It is safe for concurrent use.
type Binding struct {
	ValueType
	Type    *schema.Type
	Presses Presses

	whole       *node
	own         *Binding // nil unless values are wider than the game's struct; see Adapt
	projections [schema.Viewers]*Projection
	// Few games need these, so they are made on first use.
	withheld func() *Projection
	parts    func() []Part
}

// Bind takes a valid description and a struct type, one of which was made from the other.
func Bind(description *schema.Type, values ValueType, tables []schema.Table) *Binding {
	return bindAt(location{typ: values.Go, field: -1}, description, values, tables)
}

func bindAt(root location, description *schema.Type, values ValueType, tables []schema.Table) *Binding {
	b := &Binding{ValueType: values, Type: description, whole: newNode(description.Struct(), root, tables)}
	var parts [schema.Viewers][]schema.Part
	for v := range schema.Viewer(schema.Viewers) {
		parts[v] = description.Parts(v)
		same := slices.IndexFunc(parts[:v], func(p []schema.Part) bool { return reflect.DeepEqual(p, parts[v]) })
		if same >= 0 {
			b.projections[v] = b.projections[same]
		} else {
			b.projections[v] = newProjection(description, v, root, values.Go, tables)
		}
	}
	b.withheld = sync.OnceValue(func() *Projection {
		return newProjection(description.Withheld(), schema.Stranger, root, values.Go, tables)
	})
	b.parts = sync.OnceValue(func() []Part { return newParts(description, root, tables) })
	b.Presses = pressesOf(description.Struct(), b.whole)
	return b
}

// Compile describes and binds T.
func Compile[T any](o Options) (*Binding, error) {
	description, err := Describe(reflect.TypeFor[T](), o)
	if err != nil {
		return nil, err
	}
	return Bind(description, ValueTypeFor[T](), o.Tables), nil
}

// ZeroDescribed clears the fields that travel, and spares the local ones.
func (b *Binding) ZeroDescribed(value unsafe.Pointer) { b.whole.zero(value) }

// Unshare gives a copy of a value slices and maps of its own, but for those of local fields.
func (b *Binding) Unshare(value unsafe.Pointer) { b.whole.unshare(value) }

// For returns the type as v receives it. Viewers who receive the same share one Projection.
func (b *Binding) For(v schema.Viewer) *Projection { return b.projections[v] }

// Withheld returns the fields that a stranger gets no updates of.
func (b *Binding) Withheld() *Projection { return b.withheld() }

// AppendRefs appends a value's references, whatever their audiences.
func (b *Binding) AppendRefs(dst []uint64, value unsafe.Pointer) []uint64 {
	return b.whole.appendRefs(dst, value)
}

// SetRefs undoes AppendRefs, as Projection.SetRefs does.
func (b *Binding) SetRefs(value unsafe.Pointer, refs []uint64) { b.whole.setRefs(value, refs) }

// Marshal appends the whole value, whatever its audiences, to dst, and its references to refs.
// An unusable float or string goes as the value nearest zero.
func (b *Binding) Marshal(dst []byte, refs []uint64, value unsafe.Pointer, f Faults) ([]byte, []uint64) {
	dst, _ = b.whole.pack(dst, value, nil, f)
	return dst, b.whole.appendRefs(refs, value)
}

// MarshalOr is Marshal, but takes what is unusable from a like value. It calls lastGood only if there is any such.
func (b *Binding) MarshalOr(dst []byte, refs []uint64, value unsafe.Pointer, lastGood func() unsafe.Pointer) ([]byte, []uint64) {
	packed, wantedLast := b.whole.pack(dst, value, nil, nil)
	if wantedLast {
		packed, _ = b.whole.pack(packed[:len(dst)], value, lastGood(), nil)
	}
	return packed, b.whole.appendRefs(refs, value)
}

// Unmarshal undoes Marshal, making fresh slices and maps. After an error the value is partly written.
func (b *Binding) Unmarshal(value unsafe.Pointer, packed []byte, refs []uint64) error {
	if err := b.whole.unpack(value, packed); err != nil {
		return fmt.Errorf("malformed %s: %w", b.Type.Name, err)
	}
	b.whole.setRefs(value, refs)
	return nil
}

// MaxBytes bounds the bytes that Marshal appends.
func (b *Binding) MaxBytes() int { return b.whole.size.MaxBytes() }

// MaxRefs bounds the references that Marshal appends.
func (b *Binding) MaxRefs() int { return int(b.whole.size.Refs) }

// LocalFields returns the indexes of the struct's fields that do not travel.
func (b *Binding) LocalFields() (indexes []int) {
	for field := range b.Go.Fields() {
		isField := func(f schema.Field) bool { return f.Name == field.Name }
		if !isBuilt(field) && !slices.ContainsFunc(b.Type.Fields, isField) {
			indexes = append(indexes, field.Index[0])
		}
	}
	return indexes
}
