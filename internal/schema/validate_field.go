package schema

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/schema/quantize"
)

var (
	errTooManyPieces = fmt.Errorf("there are over %d fields and array elements", MaxPieces)
	errTooLarge      = fmt.Errorf("it packs to over %d MiB; lower len, or split it among entities", MaxPackedBytes>>20)
)

// field checks that f and its members are each well formed, and counts them.
func (v *validator) field(f *Field, depth int) (pieces int64, err error) {
	if depth > MaxDepth {
		return 0, fmt.Errorf("it is nested over %d deep; flatten it", MaxDepth)
	}
	if err := cmp.Or(validateMembers(f), v.integer(f), validateFloat(f), validateRole(f), validateDefault(f)); err != nil {
		return 0, err
	}
	members, taken := []*Field{f.Key, f.Elem}, map[string]bool{"": true}
	for i := range f.Fields {
		name := f.Fields[i].Name
		if taken[name] {
			return 0, fmt.Errorf("the name %.60q is empty or repeated; give each field its own", name)
		}
		members, taken[name] = append(members, &f.Fields[i]), true
	}
	for _, member := range members {
		if member == nil {
			continue
		}
		n, err := v.field(member, depth+1)
		if err != nil {
			return 0, InField(member.Name, err)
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
	switch size := f.Size(); {
	case size.MaxBytes() > MaxPackedBytes:
		return errTooLarge
	case size.Refs > MaxRefs:
		return fmt.Errorf("it can hold over %d references; lower len, or split it among entities", MaxRefs)
	case f.Kind != KindArray && f.Kind != KindSlice:
		return nil
	}
	// Elements that cost no bits would let a few bytes from a peer ask for any amount of work.
	if size := f.Elem.Size(); size.MaxBits == 0 && size.Refs == 0 {
		return errors.New(`its elements carry nothing; use a count instead, or tag it net:"-"`)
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
	case f.Len < 0 || f.Len != 0 && !hasLen:
		return fmt.Errorf("a length of %d does not fit a %s", f.Len, f.Kind)
	case f.Len > 8*MaxPackedBytes:
		return errTooLarge
	case f.Key != nil && f.Key.Kind != KindBool && f.Key.Kind != KindInt && f.Key.Kind != KindString:
		return errors.New("a map's key is an integer, a string or a bool")
	case !slices.Contains([]Audience{ToEveryone, ToOwner, ToOthers, ToTeam, ToServer}, f.Audience):
		return fmt.Errorf("the audience %.60q is unknown", f.Audience)
	}
	return nil
}

func (v *validator) integer(f *Field) error {
	low, high := f.Min, f.Max
	if f.Kind == KindInt && len(f.Names) > 0 && (low != 0 || high != int64(len(f.Names)-1)) {
		return fmt.Errorf("an enum of %d values has a min of 0 and a max of %d", len(f.Names), len(f.Names)-1)
	}
	switch f.Kind {
	case KindBool:
		low, high = 0, 1
	case KindTime:
		low, high = math.MinInt64, math.MaxInt64
	case KindChoice:
		low, high = 0, int64(len(f.Names))
		for _, table := range f.Tables {
			entries, found := v.entries[table]
			if !found {
				return errNoTable(table)
			}
			high += int64(entries)
		}
	}
	switch {
	case f.Min != low || f.Max != high || f.Unsigned && f.Kind != KindInt:
		return fmt.Errorf("this %s must be signed, with a min of %d and a max of %d", f.Kind, low, high)
	case f.Unsigned && uint64(low) > uint64(high) || !f.Unsigned && low > high:
		return errors.New("its min is above its max")
	}
	return nil
}

func validateFloat(f *Field) error {
	switch {
	case !f.IsFloat():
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

func validateDefault(f *Field) error {
	low, high := float64(f.Min), float64(f.Max)
	switch {
	case f.Default == 0:
		return nil
	case f.Unsigned:
		low, high = float64(uint64(f.Min)), float64(uint64(f.Max))
	case f.Scale != nil && f.Scale.Low < f.Scale.High:
		low, high = f.Scale.Low, f.Scale.High
	case f.IsFloat():
		low, high = -math.MaxFloat32, math.MaxFloat32
	}
	const mostExact = 1 << 53
	whole := (f.Kind == KindBool || f.Kind == KindInt) && f.Default == math.Trunc(f.Default) && math.Abs(f.Default) <= mostExact
	if f.Press || !whole && (!f.IsFloat() || f.Dims != 1) || f.Default < low || f.Default > high {
		return fmt.Errorf("the default %v does not fit it; a bool or a single number can have one, within its range", f.Default)
	}
	return nil
}
