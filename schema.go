package afterimage

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

const maxTickRate = 128

// Entity names an entity. It is never reused, and the zero Entity names none. A server and each client have their own
// names; a field of this type is translated, and reads as zero on a client that does not see its target.
type Entity uint64

// A Schema lists a game's types. Server and client must declare the same ones in the same order, before either is
// made. A mistake in a declaration is reported by [NewServer] and [NewClient].
type Schema struct {
	described schema.Schema
	entities  []*entityType
	inputs    []*inputType
	messages  []*messageType

	compiled sync.Once
	sealed   bool
	err      error
}

// NewSchema starts the schema of a game that runs at 1 to 128 ticks a second.
func NewSchema(name string, tickRate int) *Schema {
	return &Schema{described: schema.Schema{Name: name, TickRate: tickRate}}
}

// Strings declares a table of strings. A field tagged `net:"table=NAME"` travels as an index into it.
// It returns the schema, so that calls chain.
func (s *Schema) Strings(name string, entries ...string) *Schema {
	s.mustBeOpen()
	s.described.Tables = append(s.described.Tables, schema.Table{Name: name, Entries: slices.Clone(entries)})
	return s
}

func (s *Schema) mustBeOpen() {
	if s.sealed {
		panic("afterimage: declare all of a schema before making a server or client from it")
	}
}

// compile reads the tags of every type, once.
func (s *Schema) compile() error {
	s.compiled.Do(func() {
		s.sealed = true
		var errs []error
		if rate := s.described.TickRate; rate < 1 || rate > maxTickRate {
			errs = append(errs, fmt.Errorf("the tick rate is %d; choose one from 1 to %d", rate, maxTickRate))
		}
		for _, t := range s.entities {
			errs = append(errs, t.compile(s))
		}
		for _, t := range s.inputs {
			errs = append(errs, t.compile(s))
		}
		for _, t := range s.messages {
			errs = append(errs, t.compile(s))
		}
		err := errors.Join(errs...)
		if err == nil {
			// No tool or other client may refuse what this one accepts.
			err = cmp.Or(schema.Validate(&s.described), s.checkNames())
		}
		if err != nil {
			s.err = fmt.Errorf("afterimage: schema %q: %w", s.described.Name, err)
		}
	})
	return s.err
}

// checkNames holds each kind of type to names of its own, by which other languages and stored data find them.
func (s *Schema) checkNames() error {
	var bodies []*schema.Type
	for _, m := range s.described.Messages {
		bodies = append(bodies, m.Body)
	}
	for _, types := range [...][]*schema.Type{s.described.Entities, s.described.Inputs, bodies} {
		taken := map[string]bool{}
		for _, t := range types {
			if taken[t.Name] {
				return fmt.Errorf("two types are named %s; give one another Name in its config", t.Name)
			}
			taken[t.Name] = true
		}
	}
	return nil
}

func (s *Schema) bind(t reflect.Type, options bind.Options) (*bind.Binding, error) {
	options.Ref, options.Tables = reflect.TypeFor[Entity](), s.described.Tables
	return bind.Compile(t, options)
}

func (s *Schema) mustBe(other *Schema) {
	if s != other {
		panic(fmt.Sprintf("afterimage: this type was declared in schema %q, not in the one in use", s.described.Name))
	}
}

func (s *Schema) mustServe(server *Server) {
	if server == nil {
		panic("afterimage: there is no server here; in a step that a client predicts, use In(step), or check Step.Server")
	}
	s.mustBe(server.schema)
}

func (s *Schema) newTrays() (trays []anyTray) {
	for _, t := range s.messages {
		trays = append(trays, t.newTray())
	}
	return trays
}
