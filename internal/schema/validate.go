package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// Bounds on a description that comes from a peer.
const (
	MaxTickRate = 128
	// MaxTypes bounds the entity types, input types, message types and channels, each by themselves.
	MaxTypes = 4096
	// MaxPieces bounds the fields of all types together, counting each element of an array that is flattened.
	MaxPieces = 1 << 17

	maxCoastSeconds = 1e10
)

// Validate reports whether a description from a peer is safe for Parts, Layout and Size, and for decoding with.
func Validate(s *Schema) error {
	switch {
	case s == nil:
		return errors.New("there is no schema")
	case s.TickRate < 1 || s.TickRate > MaxTickRate:
		return fmt.Errorf("the tick rate is %d, not from 1 to %d", s.TickRate, MaxTickRate)
	case max(len(s.Entities), len(s.Inputs), len(s.Messages), len(s.Channels)) > MaxTypes:
		return fmt.Errorf("there are over %d types or channels", MaxTypes)
	}
	types := slices.Concat(s.Entities, s.Inputs)
	for i, m := range s.Messages {
		if m.Channel < 0 || m.Channel >= len(s.Channels) || m.MaxBytes < 0 || m.MaxBytes > 2*MaxPackedBytes {
			return fmt.Errorf("message %d has no such channel, or too large a size limit", i)
		}
		if types = append(types, m.Body); m.Reply != nil {
			types = append(types, m.Reply)
		}
	}
	pieces := int64(0)
	for _, t := range types {
		if t == nil {
			return errors.New("a type is null")
		}
		n, err := validateType(t)
		if err != nil {
			return fmt.Errorf("type %.60q: %w", t.Name, err)
		}
		if pieces += n; pieces > MaxPieces {
			return errTooManyPieces
		}
	}
	return nil
}

var errTooManyPieces = fmt.Errorf("there are over %d fields and array elements", MaxPieces)

func validateType(t *Type) (pieces int64, err error) {
	if s := t.Smoothing; s.Mode > Snap || s.CoastSeconds < 0 || s.CoastSeconds > maxCoastSeconds {
		return 0, errors.New("its smoothing is not valid")
	}
	if pieces, err = validateField(t.Struct(), 0); err != nil {
		return 0, err
	}
	if t.Prediction != PredictedByNone {
		err = validateSize(t.Struct().exact())
	}
	return pieces, err
}

func validateField(f *Field, depth int) (pieces int64, err error) {
	if depth > MaxDepth {
		return 0, fmt.Errorf("it is nested over %d deep", MaxDepth)
	}
	if err := cmp.Or(validateMembers(f), validateNumber(f), validateRole(f)); err != nil {
		return 0, fmt.Errorf("field %.60q: %w", f.Name, err)
	}
	members := []*Field{f.Key, f.Elem}
	for i := range f.Fields {
		members = append(members, &f.Fields[i])
	}
	for _, member := range members {
		if member == nil {
			continue
		}
		n, err := validateField(member, depth+1)
		if err != nil {
			return 0, err
		}
		pieces += n
	}
	if f.Kind == KindArray && f.Flattens() {
		pieces *= int64(max(f.Len, 1))
	}
	if pieces >= MaxPieces {
		return 0, errTooManyPieces
	}
	return pieces + 1, validateSize(f)
}

func validateSize(f *Field) error {
	if size := f.Size(); size.MaxBytes() > MaxPackedBytes || size.Refs > MaxRefs {
		return fmt.Errorf("field %.60q can hold over %d bytes or %d references", f.Name, MaxPackedBytes, MaxRefs)
	}
	if f.Kind != KindArray && f.Kind != KindSlice {
		return nil
	}
	if size := f.Elem.Size(); size.MaxBits == 0 && size.Refs == 0 {
		return fmt.Errorf("the elements of field %.60q carry nothing", f.Name)
	}
	return nil
}

// validateMembers checks that a field has what its kind needs, and nothing that belongs to another.
func validateMembers(f *Field) error {
	var hasElem, hasLen bool
	switch f.Kind {
	case KindArray, KindSlice, KindMap:
		hasElem, hasLen = true, true
	case KindString, KindBytes:
		hasLen = true
	case KindBool, KindInt, KindChoice, KindTime, KindFloat, KindAngle, KindRotation, KindRef, KindStruct:
	default:
		return fmt.Errorf("the kind %.60q is unknown", f.Kind)
	}
	switch {
	case hasElem != (f.Elem != nil), (f.Kind == KindMap) != (f.Key != nil), f.Kind != KindStruct && len(f.Fields) > 0:
		return fmt.Errorf("its members do not fit a %s", f.Kind)
	case f.Len < 0 || f.Len > 8*MaxPackedBytes || f.Len != 0 && !hasLen:
		return fmt.Errorf("a length of %d does not fit a %s", f.Len, f.Kind)
	}
	return nil
}

func validateNumber(f *Field) error {
	if f.Unsigned && uint64(f.Min) > uint64(f.Max) || !f.Unsigned && f.Min > f.Max {
		return errors.New("its min is above its max")
	}
	if !f.IsFloat() {
		return nil
	}
	switch {
	case f.Precision != 32 && f.Precision != 64:
		return fmt.Errorf("its precision is %d, not 32 or 64", f.Precision)
	case f.Dims < 1 || f.Dims > 4 || f.Kind == KindAngle && f.Dims != 1 || f.Kind == KindRotation && f.Dims != 4:
		return fmt.Errorf("%d components do not fit a %s", f.Dims, f.Kind)
	case f.Kind == KindFloat && f.Bits != 0 || f.Kind != KindFloat && f.Scale != nil:
		return fmt.Errorf("its rounding does not fit a %s", f.Kind)
	case f.Scale != nil && (f.Scale.Min > f.Scale.Max || f.Scale.Step <= 0):
		return errors.New("its scale is not valid")
	case f.Bits != 0 && f.Kind == KindRotation:
		return quantize.CheckBits(f.Bits, 2)
	case f.Bits != 0:
		return quantize.CheckBits(f.Bits, 1)
	}
	return nil
}

func validateRole(f *Field) error {
	isVector := f.Kind == KindFloat && (f.Dims == 2 || f.Dims == 3)
	fits := map[Role]bool{
		"": true, Position: isVector, Velocity: isVector, Parent: f.Kind == KindRef,
		Orientation: f.Kind == KindAngle || f.Kind == KindRotation,
	}
	if !fits[f.Role] {
		return fmt.Errorf("the role %.60q does not fit it", f.Role)
	}
	return nil
}
