package describe

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A field has a Type or, as a struct, Fields. Count makes an array of that, and List a slice.
type field struct {
	Name, Type, Net string
	Fields          []field
	Count           int
	List            bool
}

const maxArrayBytes = 256 << 20

var goTypes = map[string]reflect.Type{
	"bool": reflect.TypeFor[bool](), "string": reflect.TypeFor[string](), "bytes": reflect.TypeFor[[]byte](),
	"int8": reflect.TypeFor[int8](), "int16": reflect.TypeFor[int16](),
	"int32": reflect.TypeFor[int32](), "int64": reflect.TypeFor[int64](),
	"uint8": reflect.TypeFor[uint8](), "uint16": reflect.TypeFor[uint16](),
	"uint32": reflect.TypeFor[uint32](), "uint64": reflect.TypeFor[uint64](),
	"float32": reflect.TypeFor[float32](), "float64": reflect.TypeFor[float64](),
	"vec2": reflect.TypeFor[geom.Vec2](), "vec3": reflect.TypeFor[geom.Vec3](), "vec4": reflect.TypeFor[geom.Quat](),
	"quat": reflect.TypeFor[geom.Quat](), "entity": reflect.TypeFor[afterimage.Entity](),
}

func (c *compiler) describe(name string, fields []field, use schema.Use) (*schema.Type, error) {
	if name == "" {
		return nil, errors.New("a type has no name")
	}
	goType, err := structOf(fields, 0)
	if err != nil {
		return nil, schema.InField(name, err)
	}
	t, err := bind.Describe(goType, bind.Options{Name: name, Ref: goTypes["entity"], Tables: c.described.Tables, Use: use})
	if err != nil {
		return nil, schema.InField(name, withOwnNames(err, fields))
	}
	c.rename(t.Fields, fields)
	return t, nil
}

// goName stands in for the name of a struct's i-th field, which need not be one that Go exports.
func goName(i int) string { return "F" + strconv.Itoa(i) }

func structOf(fields []field, depth int) (reflect.Type, error) {
	if depth > schema.MaxDepth {
		return nil, fmt.Errorf("it is nested over %d deep; flatten it", schema.MaxDepth)
	}
	members, taken := make([]reflect.StructField, len(fields)), map[string]bool{}
	for i, f := range fields {
		if f.Name == "" || taken[f.Name] {
			return nil, fmt.Errorf("field %d has an empty or repeated name, %.60q", i+1, f.Name)
		}
		taken[f.Name] = true
		t, err := f.goType(depth)
		if err != nil {
			return nil, schema.InField(f.Name, err)
		}
		if f.Type == "vec4" && !slices.Contains(strings.Split(f.Net, ","), "vector") {
			f.Net += ",vector"
		}
		members[i] = reflect.StructField{Name: goName(i), Type: t, Tag: reflect.StructTag("net:" + strconv.Quote(f.Net))}
	}
	return reflect.StructOf(members), nil
}

func (f *field) goType(depth int) (t reflect.Type, err error) {
	switch t = goTypes[f.Type]; {
	case f.Net == "-":
		return nil, errors.New("every field of a record travels; remove this one")
	case f.Type == "" && len(f.Fields) > 0:
		if t, err = structOf(f.Fields, depth+1); err != nil {
			return nil, err
		}
	case t == nil || f.Fields != nil:
		return nil, fmt.Errorf("the type is %.60q; give it either fields, or one of the types %s",
			f.Type, strings.Join(slices.Sorted(maps.Keys(goTypes)), ", "))
	}
	if f.Count < 0 || f.Count > maxArrayBytes/int(t.Size()) {
		return nil, fmt.Errorf("a count of %d is negative, or takes over %d MiB", f.Count, maxArrayBytes>>20)
	}
	if f.Count > 0 {
		t = reflect.ArrayOf(f.Count, t)
	}
	if f.List {
		t = reflect.SliceOf(t)
	}
	return t, nil
}

// rename gives described fields their own names, and notes the sizes of integers.
func (c *compiler) rename(described []schema.Field, fields []field) {
	for i, f := range fields {
		innermost := &described[i]
		innermost.Name = f.Name
		for innermost.Elem != nil {
			innermost = innermost.Elem
		}
		if innermost.Kind == schema.KindInt && f.Type != "bytes" {
			c.intBytes[innermost] = goTypes[f.Type].Size()
		}
		c.rename(innermost.Fields, f.Fields)
	}
}

// withOwnNames rewrites the path, such as "struct.F0.F2", with which an error of bind begins.
func withOwnNames(err error, fields []field) error {
	path, problem, _ := strings.Cut(err.Error(), ": ")
	var names []string
	for _, step := range strings.Split(path, ".")[1:] {
		if i, err := strconv.Atoi(strings.TrimPrefix(step, "F")); err == nil && i >= 0 && i < len(fields) {
			names, fields = append(names, fields[i].Name), fields[i].Fields
		}
	}
	return schema.InField(strings.Join(names, "."), errors.New(problem))
}
