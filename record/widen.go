package record

import (
	"slices"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/files/recording"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// widen returns today's schema with room for all that its structs can hold of a recording: ranges are lifted, and enums
// gain the values that are gone. It also lists those.
func widen(today *afterimage.Schema, header *recording.Header) (wide *afterimage.Schema, gone []string, err error) {
	types, err := (*registry.Registry)(today).Compile()
	if err != nil {
		return nil, nil, err
	}
	described := types.Described
	widest := func(t *registry.Declared, recorded []recording.Field) *schema.Type {
		i := slices.IndexFunc(recorded, func(f recording.Field) bool { return f.Name == t.Name() })
		if i < 0 {
			return t.Type
		}
		widened := *t.Type
		widened.Fields = t.Widest()
		recorded[i].Widen(widened.Struct(), t.Type.Struct(), described.Tables, func(path string) { gone = append(gone, path) }, t.Name())
		return &widened
	}
	described.Entities, described.Messages = nil, slices.Clone(described.Messages)
	for _, t := range types.Entities {
		described.Entities = append(described.Entities, widest(&t.Declared, header.Entities))
	}
	for i, t := range types.Messages {
		m := &described.Messages[i]
		m.Body, m.MaxBytes, m.Delivery = widest(&t.Declared, header.Messages), 0, schema.Reliable
	}
	if widened, err := types.Redescribe(&described); err == nil { // or else it is over a limit, and values are clamped
		today = (*afterimage.Schema)(widened)
	}
	return today, gone, nil
}
