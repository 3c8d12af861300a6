package registry

import (
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// Adapt returns the types of another description, in its order, each bound to the struct of own's type of the same name.
// The rest have structs built for them. schema.Compare must have found no change that breaks.
func (own *Types) Adapt(described *schema.Schema) (*Registry, error) {
	r, err := FromDescription(described, ServerSettings{})
	if err != nil {
		return nil, err
	}
	adapt := func(built, to *bind.Binding) { *built = *to.Adapt(new(*built), described.Tables) }
	Pair(own.Entities, r.types.Entities, func(mine, theirs *Entity) { adapt(theirs.Binding, mine.Binding) })
	Pair(own.Inputs, r.types.Inputs, func(mine, theirs *Declared) { adapt(theirs.Binding, mine.Binding) })
	Pair(own.Messages, r.types.Messages, func(mine, theirs *Message) {
		if adapt(theirs.Binding, mine.Binding); mine.Reply != nil {
			adapt(theirs.Reply, mine.Reply)
		}
	})
	r.types.FirstSeq = own.FirstSeq
	return r, nil
}

// Redescribe is Adapt for a description of the same types in the same order, so that own's handles work with it.
func (own *Types) Redescribe(described *schema.Schema) (*Registry, error) {
	r, err := own.Adapt(described)
	if err == nil {
		r.types.standsFor = own
	}
	return r, err
}

// Name returns that of the type.
func (t *Declared) Name() string { return t.Type.Name }

// Pair calls f for the types that have the same name in two lists.
func Pair[T interface{ Name() string }](mine, theirs []T, f func(mine, theirs T)) {
	byName := map[string]T{}
	for _, t := range mine {
		byName[t.Name()] = t
	}
	for _, t := range theirs {
		if match, found := byName[t.Name()]; found {
			f(match, t)
		}
	}
}
