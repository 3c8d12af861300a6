package bind

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
)

// The bounds of strings and bytes that have no len option.
const (
	defaultStringLen = 255
	defaultBytesLen  = 1024
)

// Options is what a type's tags cannot say.
type Options struct {
	// Name, if set, replaces that of the Go type.
	Name       string
	Ref        reflect.Type // the type of an entity reference, of kind uint64
	Tables     []schema.Table
	Prediction schema.Prediction
	Use        schema.Use
}

// Describe reads a struct type and its tags. An error names the type, the field and the remedy.
func Describe(t reflect.Type, o Options) (*schema.Type, error) {
	name := cmp.Or(t.Name(), "struct")
	if t.Kind() == reflect.Pointer {
		return nil, fmt.Errorf("%v is a pointer; declare the struct itself, without the *", t)
	}
	if t.Kind() != reflect.Struct || t.ConvertibleTo(timeType) {
		return nil, fmt.Errorf("only a struct of fields can be declared; wrap the %v in one", t)
	}
	d := describer{Options: o, open: []reflect.Type{t}}
	fields, err := d.fields(t)
	if err != nil {
		return nil, schema.InField(name, err)
	}
	description := &schema.Type{Name: cmp.Or(o.Name, name), Fields: fields, Prediction: o.Prediction}
	return description, description.Validate(o.Use, o.Tables)
}

type describer struct {
	Options
	open []reflect.Type // the types being described, outermost first
}

func (d *describer) fields(t reflect.Type) ([]schema.Field, error) {
	var fields []schema.Field
	for member := range t.Fields() {
		text := member.Tag.Get("net")
		if text == "-" || text == "" && isLocal(member) {
			continue
		}
		f, err := d.field(member, text)
		if err != nil {
			return nil, schema.InField(member.Name, err)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

// isLocal reports whether a field is unexported, and promotes no exported field either.
func isLocal(member reflect.StructField) bool {
	if member.IsExported() {
		return false
	}
	return !member.Anonymous || member.Type.Kind() != reflect.Struct || isOpaque(member.Type)
}

// isOpaque reports whether a struct has fields, all of them local.
func isOpaque(t reflect.Type) bool {
	for member := range t.Fields() {
		if !isLocal(member) {
			return false
		}
	}
	return t.NumField() > 0
}

func (d *describer) field(member reflect.StructField, text string) (f schema.Field, err error) {
	if isLocal(member) {
		return f, errors.New("an unexported field never travels; export it, or remove its net tag")
	}
	options, err := parseTag(text)
	if err != nil {
		return f, err
	}
	if f, err = d.value(member.Type, options); err != nil {
		return f, err
	}
	switch {
	case f.Kind == schema.KindRef && options.flag("parent"):
		f.Role = schema.Parent
	case (f.Kind == schema.KindRotation || f.Kind == schema.KindAngle) && options.flag("orientation"):
		f.Role = schema.Orientation
	}
	f.Name, f.Spawn, f.Unpredicted = member.Name, options.flag("spawn"), options.flag("unpredicted")
	f.Reliable, f.Press, f.Keep = options.flag("reliable"), options.flag("press"), options.flag("keep")
	if options.has("default") && d.Use != schema.ForEntity {
		if f.Default, err = options.defaultOf(&f); err != nil {
			return f, err
		}
	}
	for _, audience := range []schema.Audience{schema.ToOwner, schema.ToOthers, schema.ToTeam, schema.ToServer} {
		if !options.flag(string(audience)) {
			continue
		}
		if f.Audience != schema.ToEveryone {
			return f, fmt.Errorf("it has two audiences, %s and %s; keep one", f.Audience, audience)
		}
		f.Audience = audience
	}
	if len(options) > 0 {
		return f, fmt.Errorf("%s does not apply to %v here; remove it, or move it to a field that it fits",
			options.unused(), member.Type)
	}
	return f, nil
}

func (d *describer) value(t reflect.Type, options tag) (f schema.Field, err error) {
	if slices.Contains(d.open, t) {
		return f, fmt.Errorf("%v contains itself; make each node an entity and link them by reference", t)
	}
	if len(d.open) > schema.MaxDepth {
		return f, fmt.Errorf("it is nested over %d deep; flatten it", schema.MaxDepth)
	}
	d.open = append(d.open, t)
	defer func() { d.open = d.open[:len(d.open)-1] }()

	if shape, ok := shapeOf(t); ok && shape.fits(t, options) {
		return describeFloat(shape, options)
	}
	switch kind := t.Kind(); {
	case t == d.Ref:
		return schema.Field{Kind: schema.KindRef}, nil
	case kind == reflect.Bool:
		return schema.Field{Kind: schema.KindBool, Max: 1}, nil
	case isSigned(t) || isUnsigned(t):
		return describeInt(t, options)
	case kind == reflect.String:
		return d.text(options)
	case kind == reflect.Struct:
		return d.structure(t)
	case kind == reflect.Array || kind == reflect.Slice || kind == reflect.Map:
		return d.container(t, options)
	case kind == reflect.Pointer:
		return f, errors.New(`a pointer cannot travel; hold the value itself or an entity reference, or tag it net:"-"`)
	}
	return f, fmt.Errorf(`%v cannot travel; use numbers, strings and structs of them, or tag it net:"-"`, t)
}

func (d *describer) structure(t reflect.Type) (f schema.Field, err error) {
	if t.ConvertibleTo(timeType) {
		return timeField, nil
	}
	if isOpaque(t) {
		return f, fmt.Errorf(`%v has no exported fields; export those that should travel, or tag it net:"-"`, t)
	}
	f.Kind = schema.KindStruct
	f.Fields, err = d.fields(t)
	return f, err
}

func (d *describer) text(options tag) (f schema.Field, err error) {
	f.Kind = schema.KindChoice
	switch {
	case options.has("enum"):
		f.Names, err = options.list("enum")
	case options.has("table"):
		f.Tables, err = options.list("table")
	default:
		f.Kind = schema.KindString
		f.Len, err = options.length(defaultStringLen)
		return f, err
	}
	if err != nil {
		return f, err
	}
	choices, err := f.Choices(d.Tables)
	f.Max = int64(len(choices) - 1)
	return f, err
}

func (d *describer) container(t reflect.Type, options tag) (f schema.Field, err error) {
	switch {
	case t.Kind() == reflect.Array:
		f.Kind, f.Len = schema.KindArray, t.Len()
	case t.Kind() == reflect.Map:
		f.Kind = schema.KindMap
		if f.Key, err = d.key(t.Key()); err == nil {
			f.Len, err = options.length(0)
		}
	case t.Elem().Kind() == reflect.Uint8 && !options.has("min", "max", "enum"):
		f.Kind = schema.KindBytes
		f.Len, err = options.length(defaultBytesLen)
		return f, err
	default:
		f.Kind = schema.KindSlice
		f.Len, err = options.length(0)
	}
	if err != nil {
		return f, err
	}
	elem, err := d.value(t.Elem(), options)
	f.Elem = &elem
	return f, err
}

func (d *describer) key(t reflect.Type) (*schema.Field, error) {
	if t == d.Ref {
		return nil, errors.New("a reference cannot be a map's key; use a slice of structs that hold one")
	}
	if !isSigned(t) && !isUnsigned(t) && t.Kind() != reflect.String && t.Kind() != reflect.Bool {
		return nil, fmt.Errorf("%v cannot be a map's key; use an integer, a string or a bool", t)
	}
	key, err := d.value(t, tag{})
	return &key, err
}
