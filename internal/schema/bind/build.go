package bind

import (
	"fmt"
	"math/bits"
	"reflect"
	"regexp"
	"strings"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

const (
	// builtTag marks the members of a built struct. They bind by index, since a described name need not be a Go name.
	builtTag = `afterimage:"built"`
	// maxBuiltBytes bounds one value in memory, where a packed bit can take a whole string.
	maxBuiltBytes = 256 << 20
)

// Build makes a struct type for a valid description, with a member for each field, in order. An integer has the
// narrowest type that holds its range, a vector or a rotation is an array, and a reference is a uint64.
func Build(description *schema.Type) (ValueType, error) {
	t, err := build(description.Struct())
	if err != nil {
		return ValueType{}, schema.InField(description.Name, err)
	}
	return valueTypeOf(t), nil
}

func valueTypeOf(t reflect.Type) ValueType {
	slice := reflect.SliceOf(t)
	return ValueType{
		Go:   t,
		New:  func(count int) unsafe.Pointer { return reflect.MakeSlice(slice, count, count).UnsafePointer() },
		Copy: func(to, from unsafe.Pointer) { reflect.NewAt(t, to).Elem().Set(reflect.NewAt(t, from).Elem()) },
		Zero: func(value unsafe.Pointer) { reflect.NewAt(t, value).Elem().SetZero() },
	}
}

var (
	errTooLarge  = fmt.Errorf("it takes over %d MiB in memory; split it among entities", maxBuiltBytes>>20)
	exportedName = regexp.MustCompile(`^\p{Lu}[\pL\p{Nd}_]*$`)
	plainTypes   = map[schema.Kind]reflect.Type{
		schema.KindBool: reflect.TypeFor[bool](), schema.KindRef: reflect.TypeFor[uint64](), schema.KindTime: timeType,
		schema.KindChoice: reflect.TypeFor[string](), schema.KindString: reflect.TypeFor[string](),
		schema.KindBytes: reflect.TypeFor[[]byte](),
	}
)

func build(f *schema.Field) (reflect.Type, error) {
	switch {
	case f.Kind == schema.KindStruct:
		return buildStruct(f.Fields)
	case f.Kind == schema.KindInt:
		return intType(f), nil
	case f.IsFloat():
		return floatType(f), nil
	case f.Elem == nil:
		return plainTypes[f.Kind], nil
	}
	elem, err := build(f.Elem)
	switch {
	case err != nil:
		return nil, err
	case f.Kind == schema.KindSlice:
		return reflect.SliceOf(elem), nil
	case f.Kind == schema.KindMap:
		key, err := build(f.Key)
		return reflect.MapOf(key, elem), err
	case uint64(f.Len)*uint64(elem.Size()) > maxBuiltBytes:
		return nil, errTooLarge
	}
	return reflect.ArrayOf(f.Len, elem), nil
}

func buildStruct(fields []schema.Field) (reflect.Type, error) {
	members, size := make([]reflect.StructField, len(fields)), uintptr(0)
	for i, f := range fields {
		t, err := build(&f)
		if err != nil {
			return nil, schema.InField(f.Name, err)
		}
		if size += t.Size(); size > maxBuiltBytes {
			return nil, errTooLarge
		}
		members[i] = reflect.StructField{Name: goName(f.Name), Type: t, Tag: builtTagOf(&f)}
	}
	return reflect.StructOf(members), nil
}

// enumEscaper keeps apart the names that no Go tag could have.
var enumEscaper = strings.NewReplacer("|", "%7C", ",", "%2C")

// builtTagOf gives an integer enum its tag, by which checkpoints store its values.
func builtTagOf(f *schema.Field) reflect.StructTag {
	for f.Elem != nil {
		f = f.Elem
	}
	if f.Kind != schema.KindInt || len(f.Names) == 0 {
		return builtTag
	}
	names := make([]string, len(f.Names))
	for i, name := range f.Names {
		names[i] = enumEscaper.Replace(name)
	}
	return reflect.StructTag(fmt.Sprintf("%s net:%q", builtTag, "enum="+strings.Join(names, "|")))
}

func isBuilt(member reflect.StructField) bool { return strings.HasPrefix(string(member.Tag), builtTag) }

// goName gives each name an exported one of its own. Checkpoints store these, so a Go name stays as it is.
func goName(name string) string {
	if exportedName.MatchString(name) && !strings.HasPrefix(name, "Hex_") {
		return name
	}
	return fmt.Sprintf("Hex_%x", name)
}

var intTypes = map[bool][]any{false: {int8(0), int16(0), int32(0), int64(0)}, true: {uint8(0), uint16(0), uint32(0), uint64(0)}}

func intType(f *schema.Field) reflect.Type {
	return reflect.TypeOf(intTypes[f.Unsigned][bits.Len(uint(f.IntBits()))-4])
}

func floatType(f *schema.Field) reflect.Type {
	t := reflect.TypeFor[float64]()
	if f.Precision == 32 {
		t = reflect.TypeFor[float32]()
	}
	if f.Dims == 1 {
		return t
	}
	return reflect.ArrayOf(f.Dims, t)
}
