// Package schema describes a game's types as plain data, and derives from that how each viewer receives them. It knows
// no Go types, so a tool or a browser can read any game from the JSON in the handshake.
//
// Everything but Validate, Difference and Compare takes a description that has passed Validate. Start reading at Field, and
// then Type.Layout.
package schema

import (
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// MaxDepth bounds how deeply fields nest.
const MaxDepth = 16

// A Schema is everything that a server and its clients must agree on.
type Schema struct {
	Name     string    `json:"name"`
	TickRate int       `json:"tickRate"`
	Tables   []Table   `json:"tables,omitempty"`
	Entities []*Type   `json:"entities,omitempty"`
	Inputs   []*Type   `json:"inputs,omitempty"`
	Messages []Message `json:"messages,omitempty"`
	Channels []string  `json:"channels,omitempty"`
	// Version is the game's own number for this schema.
	Version int `json:"version,omitempty"`
	// Retired, on a server, and Optional, on a client, are the paths of what only the client may have.
	Retired  []string `json:"retired,omitempty"`
	Optional []string `json:"optional,omitempty"`
}

// A Table lists strings that travel as their index.
type Table struct {
	Name    string   `json:"name"`
	Entries []string `json:"entries"`
}

// A Type describes one struct.
type Type struct {
	Name       string     `json:"name"`
	Fields     []Field    `json:"fields"`
	Prediction Prediction `json:"prediction,omitempty"`
	// Smoothing is set for entities. The server needs it too, to know what its clients draw.
	Smoothing Smoothing `json:"smoothing,omitzero"`
}

// Smoothing says how a client fills the time between samples.
type Smoothing struct {
	Mode         SmoothingMode `json:"mode"`
	CoastSeconds float64       `json:"coastSeconds"` // the longest extrapolation
}

// SmoothingMode is one of the constants below.
type SmoothingMode uint8

// The modes.
const (
	Extrapolate SmoothingMode = iota
	Interpolate
	Snap
)

func (m SmoothingMode) String() string {
	return [...]string{"Extrapolate", "Interpolate", "Snap", "unknown"}[min(m, Snap+1)]
}

// Kind says what a field holds.
type Kind string

// The kinds.
const (
	KindBool     Kind = "bool"
	KindInt      Kind = "int"
	KindChoice   Kind = "choice" // a string, as its index in "" followed by Names, or by the entries of Tables
	KindTime     Kind = "time"   // nanoseconds since 1970; the least int64 is the zero time
	KindFloat    Kind = "float"  // a scalar or a vector
	KindAngle    Kind = "angle"
	KindRotation Kind = "rotation"
	KindRef      Kind = "ref"
	KindString   Kind = "string"
	KindBytes    Kind = "bytes"
	KindArray    Kind = "array"
	KindSlice    Kind = "slice"
	KindMap      Kind = "map"
	KindStruct   Kind = "struct"
)

// Audience says who receives a field.
type Audience string

// The audiences.
const (
	ToEveryone Audience = ""
	ToOwner    Audience = "owner"
	ToOthers   Audience = "others"
	ToTeam     Audience = "team"
	ToServer   Audience = "server"
)

// Includes reports whether v is in the audience. The owner counts as on the team.
func (a Audience) Includes(v Viewer) bool {
	switch a {
	case ToEveryone:
		return true
	case ToOwner:
		return v.Audience() == Owner
	case ToOthers:
		return v.Audience() != Owner
	case ToTeam:
		return v.Audience() != Stranger
	}
	return false
}

// Role marks a field that the library itself reads.
type Role string

// The roles.
const (
	Position Role = "position"
	Velocity Role = "velocity"
	// Orientation is the rotation or angle that turns an entity's children.
	Orientation Role = "orientation"
	// Parent is the reference to the entity that the position and orientation are relative to.
	Parent Role = "parent"
)

// A Field describes a struct's field or, without a name, a container's key or element.
type Field struct {
	Name     string   `json:"name,omitempty"`
	Kind     Kind     `json:"kind"`
	Audience Audience `json:"audience,omitempty"`
	Spawn    bool     `json:"spawn,omitempty"`    // sent once, with the entity's appearance
	Reliable bool     `json:"reliable,omitempty"` // every change of it is delivered
	Press    bool     `json:"press,omitempty"`    // of an input: true for one tick, and run exactly once
	Keep     bool     `json:"keep,omitempty"`     // of an input: it keeps its value while the player is silent

	// Unpredicted keeps the server's value in a prediction.
	Unpredicted bool `json:"unpredicted,omitempty"`

	// Default is what a client that lacks the field sends for it.
	Default float64 `json:"default,omitempty"`

	// Min and Max bound a bool, int, choice or time. They are strings in JSON, whose numbers stop at 53 bits.
	Min      int64    `json:"min,omitempty,string"`
	Max      int64    `json:"max,omitempty,string"`
	Unsigned bool     `json:"unsigned,omitempty"` // Min and Max are the bits of uint64s
	Names    []string `json:"names,omitempty"`    // of an enum's values
	Tables   []string `json:"tables,omitempty"`

	// A float, angle or rotation has Dims components, exact at Precision bits unless Scale or Bits rounds them.
	Dims      int             `json:"dims,omitempty"`
	Precision int             `json:"precision,omitempty"`
	Scale     *quantize.Scale `json:"scale,omitempty"` // of a float
	Bits      int             `json:"bits,omitempty"`  // of an angle or a rotation
	Snap      bool            `json:"snap,omitempty"`  // never blends
	Role      Role            `json:"role,omitempty"`
	Teleport  float64         `json:"teleport,omitempty"` // the speed above which a position jumps
	// Threshold, if set, replaces the step as the least error that corrects a prediction.
	Threshold float64 `json:"threshold,omitempty"`

	Len    int     `json:"len,omitempty"` // of an array; the bound of a string, bytes, slice or map
	Key    *Field  `json:"key,omitempty"`
	Elem   *Field  `json:"elem,omitempty"`
	Fields []Field `json:"fields,omitempty"`
}

// Struct returns the whole type as one field.
func (t *Type) Struct() *Field { return &Field{Name: t.Name, Kind: KindStruct, Fields: t.Fields} }

// IsFloat reports whether f is a float, a vector, an angle or a rotation.
func (f *Field) IsFloat() bool {
	return f.Kind == KindFloat || f.Kind == KindAngle || f.Kind == KindRotation
}

// KeepsValue reports whether an input's field stays as it was while its player is silent. That is so wherever zero
// would be one more choice, such as a direction or a weapon, and not the absence of one.
func (f *Field) KeepsValue() bool {
	isEnum := f.Kind == KindChoice || f.Kind == KindInt && len(f.Names) > 0
	return f.Keep || isEnum || f.Kind == KindAngle || f.Kind == KindRotation || f.Kind == KindRef
}

// Choices lists the strings that a choice can hold, by index.
func (f *Field) Choices(tables []Table) ([]string, error) {
	choices := append([]string{""}, f.Names...)
	for _, name := range f.Tables {
		i := slices.IndexFunc(tables, func(t Table) bool { return t.Name == name })
		if i < 0 {
			return nil, errNoTable(name)
		}
		choices = append(choices, tables[i].Entries...)
	}
	return choices, nil
}

func errNoTable(name string) error {
	return fmt.Errorf("there is no string table %.60q; declare it with Strings", name)
}
