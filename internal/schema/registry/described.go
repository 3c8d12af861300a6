package registry

import (
	"fmt"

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

// FromDescription returns a compiled Registry whose structs are built at run time. It keeps the description.
func FromDescription(described *schema.Schema) (*Registry, error) {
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
		r.addEntity(build(t), Settings{})
	}
	for _, t := range described.Inputs {
		r.addInput(build(t))
	}
	for _, m := range described.Messages {
		if added := r.addMessage(build(m.Body)); m.Reply != nil {
			added.Reply = build(m.Reply)
		}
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
