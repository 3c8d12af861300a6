package soak

import (
	"reflect"
	"slices"
	"strings"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// A release is one version of the game's schema. All have the same memory, and differ in what they declare of it.
type release struct {
	schema   *afterimage.Schema
	kinds    []afterimage.EntityType[state] // in the order of the game's types
	sticks   afterimage.InputType[stick]
	sparks   afterimage.EntityType[spark]
	messages [messageKinds]afterimage.MessageType[messageBody]
	requests afterimage.RequestType[messageBody, messageBody]

	// fields says, by type, what a client with this schema is shown of the server's fields.
	fields [][]field
	// zoom is what the server reads of such a client's stick.
	zoom uint8
}

func (v *release) declareOthers() {
	v.sticks, v.zoom = afterimage.Inputs[stick](v.schema, afterimage.InputConfig{Name: "stick"}), givenZoom
	v.sparks = afterimage.Entities[spark](v.schema, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	v.declareMessages()
}

// declareEntity adds a type that has the memory of state, and the given tags.
func declareEntity(s *afterimage.Schema, config afterimage.EntityConfig, fields []field) afterimage.EntityType[state] {
	handle := afterimage.Entities[state](s, config)
	declared := (*registry.Registry)(s).Types().Entities
	declared[len(declared)-1].Go = retagged[state](func(i int, _ reflect.StructTag) reflect.StructTag {
		return reflect.StructTag(`net:"` + strings.TrimSuffix(fields[i].tag+","+fields[i].audience, ",") + `"`)
	})
	return handle
}

func retagged[T any](tag func(index int, own reflect.StructTag) reflect.StructTag) reflect.Type {
	fields := slices.Collect(reflect.TypeFor[T]().Fields())
	for i := range fields {
		fields[i].Tag = tag(i, fields[i].Tag)
	}
	return reflect.StructOf(fields)
}

// drawRelease returns the server's schema, or one that the table in docs/versions.md lets join it.
func (g *game) drawRelease(r rng) *release {
	if r.oneIn(2) {
		return &g.release
	}
	v := &release{schema: afterimage.NewSchema("soak", g.server.TickRate()).Strings("colours", "red", "blue")}
	v.declareOthers() // first, so that every type has another number
	if r.oneIn(2) {
		v.zoom = defaultZoom
		(*registry.Registry)(v.schema).Types().Inputs[0].Go = retagged[stick](func(_ int, own reflect.StructTag) reflect.StructTag {
			if strings.Contains(string(own), "default=") {
				return `net:"-"`
			}
			return own
		})
	}
	for _, k := range g.types {
		declared, shown := slices.Clone(k.fields), slices.Clone(k.fields)
		for i, f := range k.fields {
			other := drawField(r, f.name)
			switch {
			case r.oneIn(2) || f.name == "Parent" || f.name == "Serial" || f.name == "Rot":
			case other.tag == notSent || f.name == "Health" && r.oneIn(2):
				declared[i], shown[i] = field{encoding{tag: notSent}, f.name, ""}, field{encoding{tag: notSent}, f.name, ""}
			case f.tag == notSent:
				declared[i] = other
				v.schema.Optional(k.config.Name + "." + f.name)
			default:
				declared[i].encoding = other.encoding
			}
		}
		v.kinds, v.fields = append(v.kinds, declareEntity(v.schema, k.config, declared)), append(v.fields, shown)
	}
	(*registry.Registry)(v.schema).Types().FirstSeq = (*registry.Registry)(g.schema).Types().FirstSeq
	g.stats.Versions++
	return v
}

// field returns how a client with this schema is shown one of a type's fields.
func (v *release) field(k *entityType, name string) *field {
	fields := v.fields[k.number]
	return &fields[slices.IndexFunc(fields, func(f field) bool { return f.name == name })]
}
