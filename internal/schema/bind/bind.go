// Package bind connects a game's Go structs to their descriptions. It reads a type and its tags once, and then moves
// values to and from rows, blobs and references by their offsets.
//
// Every unsafe.Pointer that it takes must point to a value of the compiled type.
package bind

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// Options is what a type's tags cannot say.
type Options struct {
	// Name, if set, replaces that of the Go type.
	Name       string
	Ref        reflect.Type // the type of an entity reference, of kind uint64
	Tables     []schema.Table
	Prediction schema.Prediction
	Use        Use
	// Open sends every field to everyone, whenever it changes. It is for another server of the same game.
	Open bool
}

// Use says what a type is declared as.
type Use uint8

// The uses.
const (
	ForEntity Use = iota
	ForInput
	ForMessage
)

// Faults hears of values that could not travel as they were. It may be nil.
type Faults interface {
	// Fault takes an index of Type.Fields and a constant string.
	Fault(field int, problem string)
}

// A Binding is a compiled struct type. It is safe for concurrent use.
type Binding struct {
	Type    *schema.Type
	Presses Presses

	whole       *node
	projections [schema.Viewers]*Projection
}

// Compile reads a struct type and its tags. An error names the type, the field and the remedy.
func Compile(t reflect.Type, o Options) (*Binding, error) {
	if o.Ref != nil && o.Ref.Kind() != reflect.Uint64 {
		return nil, fmt.Errorf("the reference type %v is not a uint64", o.Ref)
	}
	description, err := describe(t, o)
	if err != nil {
		return nil, inField(typeName(t), err)
	}
	root := location{typ: t, field: -1}
	b := &Binding{Type: description, whole: newNode(description.Struct(), root, o.Tables)}
	var parts [schema.Viewers][]schema.Part
	for v := range schema.Viewer(schema.Viewers) {
		parts[v] = description.Parts(v)
		same := slices.IndexFunc(parts[:v], func(p []schema.Part) bool { return reflect.DeepEqual(p, parts[v]) })
		if same >= 0 {
			b.projections[v] = b.projections[same]
		} else {
			b.projections[v] = newProjection(description, v, root, o.Tables)
		}
	}
	b.Presses = pressesOf(t, description.Fields, 0)
	return b, nil
}

func describe(t reflect.Type, o Options) (*schema.Type, error) {
	if t.Kind() == reflect.Pointer {
		return nil, fmt.Errorf("%v is a pointer; declare the struct itself, without the *", t)
	}
	if t.Kind() != reflect.Struct || t.ConvertibleTo(timeType) {
		return nil, fmt.Errorf("only a struct of fields can be declared; wrap the %v in one", t)
	}
	d := describer{Options: o, open: []reflect.Type{t}}
	fields, err := d.fields(t)
	if err != nil {
		return nil, err
	}
	description := &schema.Type{Name: cmp.Or(o.Name, typeName(t)), Fields: fields, Prediction: o.Prediction}
	if err := check(description, o.Use); err != nil {
		return nil, err
	}
	// The owner's exact floats can be larger than the rounded ones that check measured.
	owned := schema.Field{Kind: schema.KindStruct}
	for _, part := range description.Parts(schema.Owner) {
		owned.Fields = append(owned.Fields, *part.Field)
	}
	return description, checkSize(owned.Size())
}

func typeName(t reflect.Type) string { return cmp.Or(t.Name(), "struct") }

// For returns the type as v receives it. Viewers who receive the same share one Projection.
func (b *Binding) For(v schema.Viewer) *Projection { return b.projections[v] }

// Marshal appends the whole value, whatever its audiences, to dst, and its references to refs.
// An unusable float or string goes as the value nearest zero.
func (b *Binding) Marshal(dst []byte, refs []uint64, value unsafe.Pointer, f Faults) ([]byte, []uint64) {
	dst, _ = b.whole.pack(dst, value, nil, f)
	return dst, b.whole.appendRefs(refs, value)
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
