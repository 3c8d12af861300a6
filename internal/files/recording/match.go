package recording

import (
	"cmp"
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// A recorded value always plays in today's game, however its type has changed. Members go by name. What does not fit is
// converted, or else clamped or cut and reported. What the file lacks is the value nearest zero. Package persist refuses instead.

// Compare calls unmatched with the path of each part of a recorded field that has no place in today's.
func (f *Field) Compare(path string, today *schema.Field, unmatched func(path string)) {
	if !f.convertsTo(today) {
		unmatched(path)
		return
	}
	if (f.Kind.isSequence() || f.Kind == Map) && today.Elem != nil {
		f.Elem.Compare(path, today.Elem, unmatched)
	}
	if f.Key != nil && today.Key != nil {
		f.Key.Compare(path, today.Key, unmatched)
	}
	for _, member := range f.Fields {
		if i := member.indexIn(today); i >= 0 {
			member.Compare(path+"."+member.Name, &today.Fields[i], unmatched)
		} else {
			unmatched(path + "." + member.Name)
		}
	}
}

// unnamed is the value that an integer enum gains for what was recorded as something else, and is none of its own.
const unnamed = ""

// Widen takes one of today's fields, as declared and at its widest. In the latter it puts back what the recording lacks,
// and gives enums and choices the recorded values that are gone, after their own. It calls added with the path of each.
func (f *Field) Widen(today, declared *schema.Field, tables []schema.Table, added func(path string), path string) {
	if f.Elem != nil && today.Elem != nil {
		f.Elem.Widen(today.Elem, declared.Elem, tables, added, path)
	}
	for i, member := range declared.Fields {
		if j := slices.IndexFunc(f.Fields, func(recorded Field) bool { return recorded.Name == member.Name }); j >= 0 {
			f.Fields[j].Widen(&today.Fields[i], &member, tables, added, path+"."+member.Name)
		} else {
			today.Fields[i] = member
		}
	}
	if today.Kind != schema.KindChoice && len(today.Names) == 0 {
		return
	}
	choices, _ := today.Choices(tables) // the description is valid
	known, bits := map[string]bool{}, today.IntBits()
	for _, name := range choices {
		known[name] = true
	}
	recorded := f.Names
	if today.Kind != schema.KindChoice {
		known[unnamed] = false
		if len(recorded) == 0 {
			recorded = []string{unnamed}
		}
	}
	today.Names = slices.Clone(today.Names)
	for _, name := range recorded {
		longer := *today
		if longer.Max++; !known[name] && (today.Kind == schema.KindChoice || longer.IntBits() == bits) {
			today.Names, today.Max, known[name] = append(today.Names, name), longer.Max, true
			if name != unnamed {
				added(path + "." + name)
			}
		}
	}
}

func (f *Field) indexIn(today *schema.Field) int {
	return slices.IndexFunc(today.Fields, func(member schema.Field) bool { return member.Name == f.Name })
}

func (f *Field) convertsTo(today *schema.Field) bool {
	switch to := kinds[today.Kind]; {
	case f.Kind == Text || len(f.Names) > 0 && (to == Text || to == Choice):
		return to == Text || to == Choice || to.isSequence() || len(today.Names) > 0
	case f.Kind == Choice:
		return len(today.Names) > 0
	case f.Kind.isNumber():
		return to.isNumber() || to.isSequence() && f.Count > 0
	case f.Kind.isSequence():
		return to.isSequence() || f.Elem.Kind.isNumber() && (to == Text || to.isFloat())
	default:
		return f.Kind == to
	}
}

// Integer implements bind.Source. An enum or a choice goes by name if it can.
func (v Value) Integer(today *schema.Field, names []string) int64 {
	n := v.nearestInteger(today, names)
	if name := v.text(); name != "" && len(names) > 0 {
		v.alteredIf(names[n] != name)
	} else if v.Kind.isNumber() && kinds[today.Kind].isNumber() {
		v.alteredIf(n != v.rounded() || n < 0 && today.Unsigned != (v.Kind == Uint))
	}
	return n
}

func (v Value) alteredIf(altered bool) {
	if altered && v.member != nil {
		v.Altered(v.member.Name)
	}
}

func (v Value) nearestInteger(today *schema.Field, names []string) int64 {
	n := v.rounded()
	beyondInt64 := v.Kind == Uint && n < 0
	switch to, name := kinds[today.Kind], v.text(); {
	case to == Ref && v.Kind == Ref:
		return int64(v.LiveID(uint64(v.integers[0])))
	case to == Time && v.Kind == Time:
		return v.integers[0]
	case to == Ref || to == Time:
		return today.Min // no entity, or the zero time
	case len(names) > 0 && (name != "" || v.Kind == Text || v.Kind == Choice):
		if i := slices.Index(names, name); i >= 0 {
			return int64(i)
		}
		return int64(max(slices.Index(names, unnamed), 0))
	case n < 0 && !beyondInt64 && slices.Contains(names, unnamed):
		return int64(slices.Index(names, unnamed))
	case today.Unsigned && (n >= 0 || beyondInt64):
		return int64(min(max(uint64(n), uint64(today.Min)), uint64(today.Max)))
	case today.Unsigned:
		return today.Min
	case beyondInt64:
		return today.Max
	}
	return min(max(n, today.Min), today.Max)
}

// rounded returns an integer's bits, or the integer nearest to a float's first component.
func (v Value) rounded() int64 {
	const edge = 1<<63 - 1024 // the last float64 that is an int64
	switch {
	case v.Kind.isFloat():
		return int64(min(max(math.Round(v.float(v.integers[0])), -edge), edge))
	case v.Kind.isInteger():
		return v.integers[0]
	}
	return 0
}

// Floats implements bind.Source. A sequence gives a component for each element.
func (v Value) Floats(*schema.Field) (components [4]float64) {
	switch {
	case v.Kind.isFloat():
		for i, n := range v.integers {
			components[i] = v.float(n)
		}
	case v.Kind.isSequence():
		for i, element := range v.parts(len(components)) {
			components[i] = element.Floats(nil)[0]
		}
	case v.Kind == Uint:
		components[0] = float64(uint64(v.rounded()))
	default:
		components[0] = float64(v.rounded())
	}
	return components
}

// Text implements bind.Source.
func (v Value) Text(today *schema.Field) string {
	text := v.text()
	v.alteredIf(len(text) > today.Len)
	return text
}

// text is an enum's name, or a byte for each element of a sequence.
func (v Value) text() string {
	var text []byte
	if v.Kind == Text || v.Kind.isSequence() {
		v.walk(func(part Value) { text = append(text, byte(min(max(part.rounded(), 0), math.MaxUint8))) })
	} else if v.Kind.isInteger() && len(v.Names) > 0 {
		return v.Names[v.integers[0]]
	}
	return string(text)
}

// Parts implements bind.Source. Text and vectors count as sequences.
func (v Value) Parts(today *schema.Field) (parts []bind.Source) {
	switch to := kinds[today.Kind]; {
	case to == Struct:
		parts = slices.Repeat([]bind.Source{missing}, len(today.Fields))
		if v.Kind == Struct {
			v.walk(func(member Value) {
				if i := member.indexIn(today); i >= 0 {
					member.member = cmp.Or(v.member, member.Field)
					parts[i] = member
				}
			})
		}
	case to == Map && v.Kind == Map:
		parts = v.parts(math.MaxInt)
		v.alteredIf(len(parts) > 2*today.Len)
	case to != Map && (v.Kind == Text || v.Kind.isSequence()):
		parts = v.parts(today.Len + 1)
		v.alteredIf(len(parts) > today.Len)
		parts = parts[:min(len(parts), today.Len)]
	case to != Map && v.Kind.isFloat():
		for i := range min(len(v.integers), today.Len) {
			parts = append(parts, Value{Field: v.Field, integers: v.integers[i : i+1]})
		}
	}
	for today.Kind == schema.KindArray && len(parts) < today.Len {
		parts = append(parts, missing)
	}
	return parts
}

func (v Value) parts(limit int) (parts []bind.Source) {
	v.walk(func(part Value) {
		if len(parts) < limit {
			parts = append(parts, part)
		}
	})
	return parts
}
