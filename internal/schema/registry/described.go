package registry

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A description may come from a peer, and a few bytes of it can stand for much memory.
const (
	// maxChoices bounds the strings that all fields together can choose from, since each indexes its own.
	maxChoices = 1 << 20
	// maxInputBytes bounds one input of each type together, of which a client keeps a history.
	maxInputBytes = 64 << 10
)

// ServerSettings are what only a server needs to know of a description's types, by name. The rest have the defaults.
type ServerSettings struct {
	Entities map[string]Settings
	Inputs   map[string]InputSettings
}

// FromDescription returns a compiled Registry whose structs are built at run time. It keeps the description.
func FromDescription(described *schema.Schema, settings ServerSettings) (*Registry, error) {
	if err := schema.Validate(described); err != nil {
		return nil, err
	}
	r := &Registry{types: Types{Described: *described}}
	var choices int64
	build := func(t *schema.Type) *bind.Binding {
		b := &bind.Binding{Type: t}
		r.describers = append(r.describers, func() (err error) {
			choices += countChoices(t.Struct())
			if choices > maxChoices {
				return schema.InField(t.Name, fmt.Errorf("the fields so far choose from over %d strings", maxChoices))
			}
			b.ValueType, err = bind.Build(t)
			return err
		})
		return b
	}
	for _, t := range described.Entities {
		r.addEntity(build(t), settings.Entities[t.Name])
	}
	for _, t := range described.Inputs {
		r.ConfigureInput(r.addInput(build(t)), settings.Inputs[t.Name])
	}
	for _, m := range described.Messages {
		if added := r.addMessage(build(m.Body)); m.Reply != nil {
			added.Reply = build(m.Reply)
		}
	}
	if err := cmp.Or(allNamed(settings.Entities, described.Entities), allNamed(settings.Inputs, described.Inputs)); err != nil {
		return nil, err
	}
	if _, err := r.Compile(); err != nil {
		return nil, err
	}
	var inputBytes uintptr
	for _, t := range r.types.Inputs {
		inputBytes += t.Go.Size()
	}
	if inputBytes > maxInputBytes {
		return nil, fmt.Errorf("the input types take over %d KiB in memory", maxInputBytes>>10)
	}
	return r, nil
}

func allNamed[S any](settings map[string]S, types []*schema.Type) error {
	left := maps.Clone(settings)
	for _, t := range types {
		delete(left, t.Name)
	}
	if len(left) > 0 {
		return fmt.Errorf("there are settings for %q, but no such type", slices.Sorted(maps.Keys(left)))
	}
	return nil
}

func countChoices(f *schema.Field) (count int64) {
	switch {
	case f.Kind == schema.KindChoice:
		return f.Max
	case f.Kind == schema.KindArray && f.Flattens():
		return int64(f.Len) * countChoices(f.Elem)
	case f.Elem != nil:
		return countChoices(f.Elem)
	}
	for i := range f.Fields {
		count += countChoices(&f.Fields[i])
	}
	return count
}
