package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
)

// Limits on a description.
const (
	MaxTickRate = 128
	// MaxTypes bounds the entity types, input types, message types and channels, each by themselves.
	MaxTypes = 4096
	// MaxPieces bounds the fields of all types together, counting each element of an array that is flattened.
	MaxPieces = 1 << 17
	// MaxInputBytes bounds one packed input.
	MaxInputBytes = 128
	// MaxInputRefs bounds the references in one input.
	MaxInputRefs = 8

	maxCoastSeconds = 1e10
)

// Use says what a type is declared as.
type Use uint8

// The uses.
const (
	ForEntity Use = iota
	ForInput
	ForMessage
)

// Validate holds a description to every rule, wherever it came from. One that passes is safe for Parts, Layout and
// Size, and for decoding with.
func Validate(s *Schema) error {
	switch {
	case s == nil:
		return errors.New("there is no schema")
	case s.TickRate < 1 || s.TickRate > MaxTickRate:
		return fmt.Errorf("the tick rate is %d; choose one from 1 to %d", s.TickRate, MaxTickRate)
	case max(len(s.Entities), len(s.Inputs), len(s.Messages), len(s.Channels)) > MaxTypes:
		return fmt.Errorf("there are over %d types or channels", MaxTypes)
	}
	bodies, replies := s.Bodies(), []*Type{}
	for _, m := range s.Messages {
		if m.Reply != nil {
			replies = append(replies, m.Reply)
		}
	}
	v := newValidator(s.Tables)
	for use, types := range [][]*Type{ForEntity: s.Entities, ForInput: s.Inputs, ForMessage: append(replies, bodies...)} {
		for _, t := range types {
			if err := v.validate(t, Use(use)); err != nil {
				return err
			}
		}
	}
	for i := range s.Messages {
		if err := s.validateMessage(&s.Messages[i]); err != nil {
			return InField(bodies[i].Name, err)
		}
	}
	for _, t := range s.Inputs {
		if size := t.Struct().Size(); size.MaxBytes() > MaxInputBytes || size.Refs > MaxInputRefs {
			return InField(t.Name, fmt.Errorf("as an input, it can take over %d bytes or %d references; "+
				"lower a len, or make it a message", MaxInputBytes, MaxInputRefs))
		}
	}
	return cmp.Or(validateNames(s.Entities), validateNames(s.Inputs), validateNames(bodies))
}

// Validate is the part of the package's Validate that concerns one type.
func (t *Type) Validate(use Use, tables []Table) error {
	return newValidator(tables).validate(t, use)
}

type validator struct {
	entries map[string]int // by table
	pieces  int64
}

func newValidator(tables []Table) *validator {
	v := &validator{entries: map[string]int{}}
	for _, t := range slices.Backward(tables) { // the first of a name counts
		v.entries[t.Name] = len(t.Entries)
	}
	return v
}

func (v *validator) validate(t *Type, use Use) error {
	if t == nil {
		return errors.New("a type is null")
	}
	pieces, err := v.field(t.Struct(), 0)
	v.pieces += pieces
	switch s := t.Smoothing; {
	case err != nil:
	case v.pieces > MaxPieces:
		err = errTooManyPieces
	case s.Mode > Snap || !(s.CoastSeconds >= 0 && s.CoastSeconds <= maxCoastSeconds):
		err = errors.New("the Smoothing must be Extrapolate, Interpolate or Snap, and extrapolation not negative")
	case t.Prediction == PredictedByNone:
		err = checkRules(t, use)
	case t.Prediction == PredictedByOwner || t.Prediction == PredictedByAll:
		err = cmp.Or(checkRules(t, use), validateSize(t.Struct().Exact()))
	default:
		err = errors.New("the Prediction must be NotPredicted, PredictedByOwner or PredictedByAll")
	}
	return InField(t.Name, err)
}

func (s *Schema) validateMessage(m *Message) error {
	switch {
	case !slices.Contains([]Delivery{Reliable, Unreliable, NewestOnly}, m.Delivery):
		return fmt.Errorf("the Delivery %.60q is unknown", m.Delivery)
	case !slices.Contains([]Sender{ServerOnly, OwnerOnly, Anyone}, m.Sender):
		return fmt.Errorf("the Sender %.60q is unknown", m.Sender)
	case m.Channel < 0 || m.Channel >= len(s.Channels):
		return fmt.Errorf("there is no channel %d", m.Channel)
	case m.MaxBytes < 0 || m.MaxBytes > 2*MaxPackedBytes:
		return fmt.Errorf("the MaxBytes is %d, not from 0 to %d", m.MaxBytes, 2*MaxPackedBytes)
	case m.Reply != nil && m.Delivery != Reliable:
		return errors.New("a request is always reliable")
	case m.Sender == OwnerOnly && m.Body.Struct().Size().Refs == 0:
		return errors.New("it is FromOwner; give it an Entity field that says whose")
	}
	return nil
}

// validateNames holds each kind of type to names of its own, by which other languages and stored data find them.
func validateNames(types []*Type) error {
	taken := map[string]bool{}
	for _, t := range types {
		if taken[t.Name] {
			return fmt.Errorf("two types are named %s; give one another Name in its config", printable(t.Name))
		}
		taken[t.Name] = true
	}
	return nil
}

// A fieldError is a problem with the field at a dotted path.
type fieldError struct {
	path string
	err  error
}

func (e *fieldError) Error() string { return e.path + ": " + e.err.Error() }

// InField puts a name in front of the path of an error, which may be nil.
func InField(name string, err error) error {
	if err == nil || name == "" {
		return err
	}
	if inner, ok := errors.AsType[*fieldError](err); ok {
		return &fieldError{printable(name) + "." + inner.path, inner.err}
	}
	return &fieldError{printable(name), err}
}

// printable cuts and escapes a name, which may come from a peer.
func printable(name string) string {
	quoted := strconv.Quote(fmt.Sprintf("%.100s", name))
	return quoted[1 : len(quoted)-1]
}
