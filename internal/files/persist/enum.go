package persist

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// An integer enum is stored as its number, and its names come just before its field, as if they were one: a field
// called "enum=a|b|c" that holds zero. So a release that knows nothing of names still reads the numbers, and data
// without names is read by number. A zero is an enum's first value, and is never left out.

const enumPrefix = "enum="

// EnumOf returns the names of the integers that a field holds, alone or in containers, or nil.
func EnumOf(field reflect.StructField) []string {
	t := field.Type
	for range maxDepth { // a slice may be of itself
		if kind := t.Kind(); kind == reflect.Array || kind == reflect.Slice || kind == reflect.Map {
			t = t.Elem()
		}
	}
	for option := range strings.SplitSeq(field.Tag.Get("net"), ",") {
		if name, list, _ := strings.Cut(option, "="); strings.TrimSpace(name) == "enum" && isInteger(t) {
			names := strings.Split(list, "|")
			for i := range names {
				names[i] = strings.TrimSpace(names[i])
			}
			return names
		}
	}
	return nil
}

func isInteger(t reflect.Type) bool { return reflect.Int <= t.Kind() && t.Kind() <= reflect.Uint64 }

// Extends reports whether an enum has another's values at the same numbers, and perhaps more after them.
func Extends(enum, other []string) bool {
	return len(enum) >= len(other) && slices.Equal(enum[:len(other)], other)
}

// storedEnum returns the name under which a field's enum is stored, or "".
func storedEnum(field reflect.StructField) string {
	if names := EnumOf(field); names != nil {
		return enumPrefix + strings.Join(names, "|")
	}
	return ""
}

// zeroHasName reports whether the zero value of a type holds the value of an enum. inEnum says that its integers are one's.
func zeroHasName(t reflect.Type, inEnum bool) bool {
	switch t.Kind() {
	case reflect.Array:
		return zeroHasName(t.Elem(), inEnum)
	case reflect.Struct:
		return fieldsOf(t).zeroHasName
	}
	return inEnum && isInteger(t)
}

// A renumbering takes the values of a stored enum to those of the field that is read.
type renumbering struct {
	stored, own []string
	numbers     map[string]int64 // of own
	// appended says that stored extends own, and extended that own extends stored.
	appended, extended bool
}

// renumbering takes two results of storedEnum. It returns nil if the numbers stay as they are.
func (r *Reader) renumbering(stored, own string) *renumbering {
	if stored == own || stored == "" || own == "" {
		return nil
	}
	if known := r.renumberings[[2]string{stored, own}]; known != nil {
		return known
	}
	split := func(enum string) []string { return strings.Split(strings.TrimPrefix(enum, enumPrefix), "|") }
	e := &renumbering{stored: split(stored), own: split(own), numbers: map[string]int64{}}
	e.appended, e.extended = Extends(e.stored, e.own), Extends(e.own, e.stored)
	for number, name := range e.own {
		e.numbers[name] = int64(number)
	}
	if r.renumberings == nil {
		r.renumberings = map[[2]string]*renumbering{}
	}
	r.renumberings[[2]string{stored, own}] = e
	return e
}

// renumber returns what a stored integer is now. One with no name keeps its number, unless that would give it a wrong one.
func renumber[N int64 | uint64](r *Reader, n N) N {
	e := r.enum
	if e == nil {
		return n
	}
	if n < 0 || n >= N(len(e.stored)) {
		if n >= 0 && n < N(len(e.own)) && !e.extended {
			r.in.Fail(fmt.Errorf("it holds %d, which had no name in its enum and would now be %q; add new values at the end", n, e.own[n]))
		}
		return n
	}
	if n < N(len(e.own)) && e.own[n] == e.stored[n] { // a name may be repeated, as for values that are out of use
		return n
	}
	if number, has := e.numbers[e.stored[n]]; has {
		return N(number)
	}
	if !e.appended || !r.KeepAppended {
		r.in.Fail(fmt.Errorf("it holds %q, which its enum lacks; list the value again, and change what holds it first", e.stored[n]))
	}
	return n
}

// renumberZero sets the integers of a zero value to the stored enum's first.
func (r *Reader) renumberZero(v reflect.Value) {
	if v.Kind() == reflect.Array {
		for i := range v.Len() {
			r.renumberZero(v.Index(i))
		}
	} else if v.CanInt() || v.CanUint() {
		setNumber(r, v, renumber(r, int64(0)))
	}
}
