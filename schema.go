package afterimage

import (
	"reflect"
	"strconv"

	"github.com/afterimage/afterimage/internal/schema/registry"
)

// Entity names an entity. It is never reused, and the zero Entity names none. A server and each client have their own
// names; a field of this type is translated, and reads as zero on a client that does not see its target.
type Entity uint64

// entities adapts a loop over Entities to the core's IDs.
func entities(yield func(Entity) bool) func(uint64) bool {
	return func(id uint64) bool { return yield(Entity(id)) }
}

// A Schema lists a game's types. Declare them all before making a server or a client. The two ends match them by
// name, so they may be of different versions. A mistake in a declaration is reported by [NewServer] and [NewClient].
type Schema registry.Registry

func (s *Schema) core() *registry.Registry { return (*registry.Registry)(s) }

// NewSchema starts the schema of a game that runs at 1 to 128 ticks a second.
func NewSchema(name string, tickRate int) *Schema {
	return (*Schema)(registry.New(name, tickRate, reflect.TypeFor[Entity]()))
}

// Strings declares a table of strings. A field tagged `net:"table=NAME"` travels as an index into it.
// It returns the schema, so that calls chain.
func (s *Schema) Strings(name string, entries ...string) *Schema {
	s.core().AddTable(name, entries)
	return s
}

func only[C any](configs []C) (config C) {
	if len(configs) > 1 {
		panic("afterimage: a declaration takes one config at most")
	} else if len(configs) == 1 {
		config = configs[0]
	}
	return config
}

// choice returns the description's name for an enum value, or one that validation will refuse.
func choice[V ~uint8, N ~string](value V, names ...N) N {
	if int(value) >= len(names) {
		return N(strconv.Itoa(int(value)))
	}
	return names[value]
}
