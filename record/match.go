package record

import (
	"slices"

	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

const maxUnmatched = 1000

// A pair is a recorded type with the game's type of the same name.
type pair struct {
	*bind.Binding
	index     int
	described *schema.Field
	recorded  *recording.Field
}

// A matching has a pair, or nil, for each recorded type.
type matching struct {
	entities, messages []*pair
	matches            bool
	unmatched          []string
}

func match(header *recording.Header, types *registry.Types) (m matching) {
	var entities, messages []*bind.Binding
	for _, t := range types.Entities {
		entities = append(entities, t.Binding)
	}
	for _, t := range types.Messages {
		messages = append(messages, t.Binding)
	}
	m.entities = m.pairUp(header.Entities, entities, func(int) bool { return true })
	m.messages = m.pairUp(header.Messages, messages, func(i int) bool { return types.Messages[i].Reply == nil })
	return m
}

// pairUp takes types of the same name in the order of their declaration.
func (m *matching) pairUp(recorded []recording.Field, types []*bind.Binding, playable func(index int) bool) []*pair {
	free := map[string][]int{}
	for i, t := range types {
		free[t.Type.Name] = append(free[t.Type.Name], i)
	}
	pairs := make([]*pair, len(recorded))
	for n := range recorded {
		name := recorded[n].Name
		if len(free[name]) == 0 {
			m.miss(name)
			continue
		}
		i := free[name][0]
		if free[name] = free[name][1:]; playable(i) {
			pairs[n], m.matches = &pair{types[i], i, types[i].Type.Struct(), &recorded[n]}, true
			m.compare(name, &recorded[n], pairs[n].described)
		}
	}
	return pairs
}

// compare notes the parts of a recorded field that have no place in today's.
func (m *matching) compare(path string, recorded *recording.Field, today *schema.Field) {
	if !recorded.ConvertsTo(today) {
		m.miss(path)
		return
	}
	if recorded.Elem != nil && today.Elem != nil {
		m.compare(path, recorded.Elem, today.Elem)
	}
	if recorded.Key != nil && today.Key != nil {
		m.compare(path, recorded.Key, today.Key)
	}
	for n := range recorded.Fields {
		member := &recorded.Fields[n]
		if i := slices.IndexFunc(today.Fields, func(f schema.Field) bool { return f.Name == member.Name }); i < 0 {
			m.miss(path + "." + member.Name)
		} else {
			m.compare(path+"."+member.Name, member, &today.Fields[i])
		}
	}
}

func (m *matching) miss(path string) {
	if len(m.unmatched) < maxUnmatched && !slices.Contains(m.unmatched, path) {
		m.unmatched = append(m.unmatched, path)
	}
}
