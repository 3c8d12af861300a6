package main

// #include "bridge.h"
import "C"

import (
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/describe"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/layout"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// A game is a schema's types. It never changes, so servers and clients share it.
type game struct {
	schema *afterimage.Schema
	types  []*recordType
}

// A recordType has the one handle that fits its use. A reply has none.
type recordType struct {
	*layout.Field
	index   int
	use     C.uint32_t
	values  *bind.Binding
	entity  *registry.Entity
	input   *registry.Declared
	message *registry.Message
}

var useNames = []string{"an entity", "an input", "a message", "a request", "a reply"}

func newGame(described describe.Game) *game {
	g, types := &game{schema: (*afterimage.Schema)(described.Registry)}, described.Registry.Types()
	add := func(t recordType) {
		t.Field, t.index = layout.Of(t.values, described.IntBytes), len(g.types)
		if t.use == C.AFTERIMAGE_REPLY_TYPE {
			t.Name = g.types[t.index-1].Name
		}
		g.types = append(g.types, &t)
	}
	for _, t := range types.Entities {
		add(recordType{use: C.AFTERIMAGE_ENTITY_TYPE, values: t.Binding, entity: t})
	}
	for _, t := range types.Inputs {
		add(recordType{use: C.AFTERIMAGE_INPUT_TYPE, values: t.Binding, input: t})
	}
	for _, t := range types.Messages {
		if t.Reply == nil {
			add(recordType{use: C.AFTERIMAGE_MESSAGE_TYPE, values: t.Binding, message: t})
			continue
		}
		add(recordType{use: C.AFTERIMAGE_REQUEST_TYPE, values: t.Binding, message: t})
		add(recordType{use: C.AFTERIMAGE_REPLY_TYPE, values: t.Reply})
	}
	return g
}

// find returns a type that has one of some uses.
func (g *game) find(index C.afterimage_type, uses ...C.uint32_t) *recordType {
	if int(index) >= len(g.types) {
		fail(C.AFTERIMAGE_INVALID, "there is no type %d; the schema has %d", index, len(g.types))
	}
	t := g.types[index]
	if !slices.Contains(uses, t.use) {
		fail(C.AFTERIMAGE_INVALID, "%s is %s type, and this takes %s type", t.Name, useNames[t.use], useNames[uses[0]])
	}
	return t
}

func (g *game) entityType(index C.afterimage_type, size C.size_t) *recordType {
	return g.find(index, C.AFTERIMAGE_ENTITY_TYPE).sized(size)
}

func (t *recordType) sized(size C.size_t) *recordType {
	if uintptr(size) != t.Size {
		fail(C.AFTERIMAGE_INVALID, "the size is %d, and a record of %s takes %d bytes", size, t.Name, t.Size)
	}
	return t
}

// checked returns the caller's records, once they are fit to Load.
func (t *recordType) checked(records C.const_records, count int) unsafe.Pointer {
	if records == nil && count > 0 && t.Size > 0 {
		fail(C.AFTERIMAGE_INVALID, "the record of %s is NULL", t.Name)
	}
	for i := range count {
		check(t.Check(t.At(unsafe.Pointer(records), i)), C.AFTERIMAGE_INVALID)
	}
	return unsafe.Pointer(records)
}

// newValue returns a copy of the caller's record.
func (t *recordType) newValue(record C.const_records) unsafe.Pointer {
	value := t.values.New(1)
	t.Load(value, t.checked(record, 1))
	return value
}

type schemaHandle struct {
	object
	*game
	layout C.afterimage_layout
}

func useSchema(handle C.afterimage_schema, body func(*schemaHandle)) status {
	return use(handle, "schema", body)
}

func gameOf(handle C.afterimage_schema) *game {
	s := acquire[*schemaHandle](handle, "schema")
	defer s.mu.Unlock()
	return s.game
}

func newSchema(text C.const_text, read func(string) (describe.Game, error), handle *C.afterimage_schema) status {
	return guard(func() {
		out := resultAt(handle, "schema")
		described, err := read(textOf(text, "the description"))
		check(err, C.AFTERIMAGE_INVALID)
		s, head := &schemaHandle{game: newGame(described)}, &described.Registry.Types().Described
		types := allocate[C.afterimage_type_layout](&s.memory, len(s.types))
		for i, t := range s.types {
			types[i] = C.afterimage_type_layout{use: t.use, record: s.export(t.Field)}
		}
		s.layout = C.afterimage_layout{
			name: s.memory.text(head.Name), tick_rate: C.uint32_t(head.TickRate),
			type_count: C.size_t(len(types)), types: unsafe.SliceData(types),
		}
		out.set(register(s))
	})
}

var roles = map[schema.Role]C.uint32_t{
	schema.Position: C.AFTERIMAGE_POSITION, schema.Velocity: C.AFTERIMAGE_VELOCITY,
	schema.Orientation: C.AFTERIMAGE_ORIENTATION, schema.Parent: C.AFTERIMAGE_PARENT,
}

func (s *schemaHandle) export(f *layout.Field) C.afterimage_field {
	exported := C.afterimage_field{
		name: s.memory.text(f.Name), kind: C.uint32_t(f.Kind), role: roles[f.Described.Role],
		offset: C.size_t(f.Offset), size: C.size_t(f.Size), count: C.size_t(f.Count),
	}
	if f.Described.Press {
		exported.role = C.AFTERIMAGE_PRESS
	}
	if len(f.Members) > 0 {
		members := allocate[C.afterimage_field](&s.memory, len(f.Members))
		for i, m := range f.Members {
			members[i] = s.export(m)
		}
		exported.members = &members[0]
	}
	return exported
}

//export afterimage_schema_new
func afterimage_schema_new(description C.const_text, handle *C.afterimage_schema) C.afterimage_status {
	return newSchema(description, describe.Read, handle)
}

//export afterimage_schema_import
func afterimage_schema_import(exported C.const_text, handle *C.afterimage_schema) C.afterimage_status {
	return newSchema(exported, describe.Import, handle)
}

//export afterimage_schema_free
func afterimage_schema_free(handle C.afterimage_schema) C.afterimage_status {
	return useSchema(handle, (*schemaHandle).free)
}

//export afterimage_schema_layout
func afterimage_schema_layout(handle C.afterimage_schema, out *C.afterimage_layout) C.afterimage_status {
	return useSchema(handle, func(s *schemaHandle) { resultAt(out, "layout").set(s.layout) })
}

//export afterimage_schema_find
func afterimage_schema_find(handle C.afterimage_schema, use C.uint32_t, name C.const_text, out *C.afterimage_type) C.afterimage_status {
	return useSchema(handle, func(s *schemaHandle) {
		wanted := textOf(name, "the name")
		if int(use) >= len(useNames) {
			fail(C.AFTERIMAGE_INVALID, "%d is not a use of a type", use)
		}
		index := slices.IndexFunc(s.types, func(t *recordType) bool { return t.use == use && t.Name == wanted })
		if index < 0 {
			fail(C.AFTERIMAGE_INVALID, "%.60q is not the name of %s type", wanted, useNames[use])
		}
		resultAt(out, "type").set(C.afterimage_type(index))
	})
}
