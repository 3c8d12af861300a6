package schema

import (
	"cmp"
	"fmt"
	"math"
	"slices"
)

// A place is where a field is.
type place struct {
	path string
	// sent is set in what the client sends, and inElement within an array, a slice or a map.
	sent, inElement bool
}

func (c *comparison) members(at place, server, client []Field) {
	own := map[string]bool{}
	for _, f := range client {
		own[f.Name] = true
		if path := join(at.path, f.Name); f.Audience == ToServer {
			c.excused[path] = true // it never had a value
		}
	}
	for i := range server {
		switch f := &server[i]; {
		case own[f.Name] || f.Audience == ToServer:
		case f.Role == Parent:
			c.note(join(at.path, f.Name), true, "the client lacks this parent, so it would misread the position")
		case at.inElement && f.listsRefs():
			c.note(join(at.path, f.Name), true, "the client cannot skip a list of references within an element")
		}
	}
	matchByName(c, at.path, server, client, func(f Field) string { return f.Name }, true, func(path string, s, own Field) {
		c.field(place{path, at.sent, at.inElement}, &s, &own)
	})
}

func (c *comparison) field(at place, s, own *Field) {
	if s.Audience == ToServer && (own.Audience == ToServer || c.excused[at.path]) { // the client binds none of it
		c.note(at.path, false, fieldDifference(s, own, 0))
		return
	}
	if why := misfit(s, own); why != "" {
		c.note(at.path, true, why)
		return
	}
	for v := range Viewer(Viewers) {
		if own.Audience.Includes(v) && !s.Audience.Includes(v) && !c.excused[at.path] {
			c.note(at.path, true, differ("the audience", cmp.Or(s.Audience, "everyone"), cmp.Or(own.Audience, "everyone")))
			return
		}
	}
	c.note(at.path, false, fieldDifference(s.withoutParts(), own.withoutParts(), 0))
	if s.Kind == own.Kind {
		c.choices(at, s, own)
	}
	c.members(at, s.Fields, own.Fields)
	if at.inElement = true; s.Key != nil {
		c.field(at, s.Key, own.Key)
	}
	if s.Elem != nil {
		c.field(at, s.Elem, own.Elem)
	}
}

// listsRefs reports whether the number of references in a field can vary.
func (f *Field) listsRefs() bool {
	if f.Kind == KindSlice || f.Kind == KindMap {
		return f.Size().Refs > 0
	}
	return f.Elem != nil && f.Elem.listsRefs() || slices.ContainsFunc(f.Fields, func(member Field) bool { return member.listsRefs() })
}

// withoutParts leaves out what is compared by itself.
func (f *Field) withoutParts() *Field {
	plain := *f
	if f.Kind == KindChoice || len(f.Names) > 0 {
		plain.Max = 0
	}
	plain.Names, plain.Fields, plain.Key, plain.Elem = nil, nil, nil, nil
	return &plain
}

// misfit says why the client's field cannot hold the server's, or returns "".
func misfit(s, own *Field) string {
	isText := func(f *Field) bool { return f.Kind == KindString || f.Kind == KindChoice }
	switch {
	case isText(s) && isText(own):
		return ""
	case s.Kind != own.Kind:
		return differ("the kind", s.Kind, own.Kind)
	case s.Kind == KindArray && s.Len != own.Len:
		return differ("the length", s.Len, own.Len)
	case s.Precision > own.Precision:
		return differ("the float size", s.Precision, own.Precision)
	case s.Role != own.Role && (own.Role != "" || s.Role == Parent):
		return differ("the role", s.Role, own.Role)
	case s.Key != nil && (s.Key.Min != own.Key.Min || s.Key.Max != own.Key.Max): // clamping would merge entries
		return "its keys are of another type"
	case s.Kind == KindInt:
		return intMisfit(s, own)
	}
	return cmp.Or(differ("the number of components", s.Dims, own.Dims), differ("press", s.Press, own.Press))
}

func intMisfit(s, own *Field) string {
	needed := *s
	if len(own.Names) > 0 && len(s.Names) == 0 {
		return "it is an enum only on the client"
	} else if len(own.Names) > 0 {
		needed.Max = slices.Max(Renumber(s.Names, own.Names))
	}
	// A description does not name the type in memory, so go by the narrowest that it can be.
	bits := own.IntBits()
	low, high := int64(math.MinInt64)>>(64-bits), uint64(math.MaxInt64)>>(64-bits)
	if own.Unsigned {
		low, high = 0, 2*high+1
	}
	if !needed.Unsigned && needed.Min < low || (needed.Unsigned || needed.Max > 0) && uint64(needed.Max) > high {
		return fmt.Sprintf("the server's values do not fit the %d bits that the client's need", bits)
	}
	return ""
}

// IntBits returns the size of the narrowest integer that holds an int's range.
func (f *Field) IntBits() int {
	for _, bits := range [...]int{8, 16, 32} {
		if f.Unsigned && uint64(f.Max)>>bits == 0 || !f.Unsigned && f.Min >= -1<<(bits-1) && f.Max < 1<<(bits-1) {
			return bits
		}
	}
	return 64
}

// Renumber returns the client's number for each of the server's enum values. Those that it lacks follow its own.
func Renumber(server, client []string) []int64 {
	own := map[string]int64{}
	for i, name := range client {
		own[name] = int64(i)
	}
	numbers, next := make([]int64, len(server)), int64(len(client))
	for i, name := range server {
		var known bool
		if numbers[i], known = own[name]; !known {
			numbers[i], next = next, next+1
		}
	}
	return numbers
}

func (c *comparison) choices(at place, s, own *Field) {
	c.values(at.path, s.Names, own.Names, at.sent)
	served := setOf(s.Tables)
	for _, table := range own.Tables {
		c.sentTables[table] = c.sentTables[table] || at.sent
		if at.sent && !served[table] && !c.excused[table] {
			c.note(at.path, true, "only the client chooses it from the table "+show(table))
		}
	}
}

// values compares those of an enum or a table. One that only the client has does no harm, unless it may send that.
func (c *comparison) values(path string, server, client []string, sent bool) {
	matchByName(c, path, server, client, func(name string) string { return name }, sent, func(string, string, string) {})
}
