package recording

import (
	"errors"
	"fmt"
	"slices"
)

const (
	maxTickRate = 1000
	maxDepth    = 32
)

// A Header describes the game that was recorded.
type Header struct {
	Game     string `json:"game"`
	TickRate int    `json:"tickRate"`
	SendRate int    `json:"sendRate"`
	// Each type is a Field of the kind Struct.
	Entities []Field `json:"entities,omitempty"`
	Messages []Field `json:"messages,omitempty"`
}

// Kind says how a field turns into integers.
type Kind string

// The kinds.
const (
	Int      Kind = "int"
	Uint     Kind = "uint"
	Choice   Kind = "choice"
	Time     Kind = "time"
	Ref      Kind = "ref"
	Float    Kind = "float"
	Angle    Kind = "angle"
	Rotation Kind = "rotation"
	Text     Kind = "text"
	Array    Kind = "array"
	List     Kind = "list"
	Map      Kind = "map"
	Struct   Kind = "struct"
)

func (k Kind) isFloat() bool    { return k == Float || k == Angle || k == Rotation }
func (k Kind) isInteger() bool  { return k == Int || k == Uint || k == Choice }
func (k Kind) isNumber() bool   { return k == Int || k == Uint || k.isFloat() }
func (k Kind) isSequence() bool { return k == Array || k == List }

// The roles.
const (
	Position    = "position"
	Orientation = "orientation"
	Parent      = "parent"
)

// A Field describes a type, a member of a struct, or a container's key or element.
type Field struct {
	Name  string   `json:"name,omitempty"`
	Kind  Kind     `json:"kind"`
	Role  string   `json:"role,omitempty"`
	Names []string `json:"names,omitempty"` // of a choice or an enum
	Count int      `json:"count,omitempty"` // of components, or of an array's elements
	// A component is Origin + Step × its integer or, with no Step, the IEEE 754 float of Bits bits.
	Step   float64 `json:"step,omitempty"`
	Origin float64 `json:"origin,omitempty"`
	Bits   int     `json:"bits,omitempty"`

	Key    *Field  `json:"key,omitempty"`
	Elem   *Field  `json:"elem,omitempty"`
	Fields []Field `json:"fields,omitempty"`
}

// isEmpty reports whether a field takes no integers. Only a type or a map's element may be so, which keeps the work
// of decoding in proportion to the file.
func (f *Field) isEmpty() bool {
	return f.Kind == Struct && len(f.Fields) == 0 || f.Kind == Array && f.Count == 0
}

func (h *Header) check() error {
	if h.TickRate > maxTickRate || h.SendRate < 1 || h.SendRate > h.TickRate {
		return fmt.Errorf("it has %d ticks and %d frames a second", h.TickRate, h.SendRate)
	}
	for _, t := range slices.Concat(h.Entities, h.Messages) {
		if t.Kind != Struct || !t.isValid(0) {
			return fmt.Errorf("the type %.60q is not described properly", t.Name)
		}
	}
	return nil
}

func (f *Field) isValid(depth int) bool {
	if f == nil || depth > maxDepth {
		return false
	}
	switch f.Kind {
	case Int, Uint, Choice, Time, Ref, Text:
		return true
	case Float, Angle, Rotation:
		return f.Count >= 1 && f.Count <= 4 && (f.Step > 0 || f.Step == 0 && (f.Bits == 32 || f.Bits == 64))
	case Array, List:
		return f.Count >= 0 && f.Elem.isValid(depth+1) && !f.Elem.isEmpty()
	case Map:
		return f.Key.isValid(depth+1) && !f.Key.isEmpty() && f.Elem.isValid(depth+1)
	case Struct:
		return !slices.ContainsFunc(f.Fields, func(m Field) bool { return m.isEmpty() || !m.isValid(depth+1) })
	}
	return false
}

// ErrDamaged is in every error about a file's contents.
var ErrDamaged = errors.New("the recording is damaged")

func damaged(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrDamaged, fmt.Sprintf(format, args...))
}
