package mirror

import (
	"errors"
	"reflect"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/files/persist"
	"github.com/afterimage/afterimage/internal/server"
)

// Between servers of different builds an entity has no row. Its state's local part holds a summary and then its fields,
// both in persist's format. That costs more, and lasts only while a world is being updated.

// A summary is what a row would say of an entity.
type summary struct {
	Type      string
	Parent    uint64
	Teleports uint32
	Asleep    bool
}

// UnknownKind is that of an entity whose type this build lacks.
const UnknownKind = -1

func (s *Sender) captureByName(m *Entity) {
	e, typ := m.entity, &s.types[m.Kind]
	about := summary{Type: typ.Name, Teleports: e.Teleports(), Asleep: e.Asleep}
	if typ.Layout.Attachable {
		about.Parent = *typ.Parent(e.Value)
	}
	s.fields = s.fields[:0]
	for i := range typ.Go.NumField() {
		if len(e.Kind.Rules) > 0 || !slices.Contains(typ.Local, i) {
			s.fields = append(s.fields, i)
		}
	}
	s.localWriter.Reset()
	s.localWriter.Put(reflect.ValueOf(&about).Elem())
	s.localWriter.PutFields(reflect.NewAt(typ.Go, e.Value).Elem(), s.fields)
	s.next = state{facts: m.facts, local: s.localWriter.Bytes}
}

func (r *Receiver) readSummary(m *Entity) error {
	m.summary = new(summary)
	err := persist.Unmarshal(m.local, m.summary)
	m.Kind = slices.IndexFunc(r.types, func(t server.Unrestricted) bool { return t.Name == m.summary.Type })
	return err
}

// writeByName leaves the value as it was if one of its fields cannot hold the entity's.
func (m *Entity) writeByName(typ *server.Unrestricted, value unsafe.Pointer) error {
	r, read := persist.NewReader(m.local), reflect.New(typ.Go).Elem()
	r.KeepAppended = true
	err := errors.Join(r.Get(reflect.ValueOf(new(summary)).Elem()), r.Get(read))
	if err == nil {
		reflect.NewAt(typ.Go, value).Elem().Set(read)
	}
	return err
}
