package untyped

import (
	"math"
	"slices"
	"unicode/utf8"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/quantize"
)

// Pack returns a value in the form that schema.Size describes, and its references.
func Pack(f *schema.Field, tables []schema.Table, v Value) (packed []byte, refs []uint64) {
	p := packer{tables: tables}
	p.value(f, v)
	packed, _ = p.out.Finish() // everything was made to fit
	return packed, p.refs
}

// IsVariable is Size().Variable, without the cost of the rest.
func IsVariable(f *schema.Field) bool {
	switch f.Kind {
	case schema.KindString, schema.KindBytes, schema.KindSlice, schema.KindMap:
		return true
	case schema.KindArray:
		return IsVariable(f.Elem)
	}
	for i := range f.Fields {
		if IsVariable(&f.Fields[i]) {
			return true
		}
	}
	return false
}

type packer struct {
	out    bitpack.Writer
	refs   []uint64
	tables []schema.Table
}

func (p *packer) value(f *schema.Field, v Value) {
	if IsVariable(f) {
		p.out.Align()
		defer p.out.Align()
	}
	switch f.Kind {
	case schema.KindRef:
		ref, _ := v.(Ref)
		p.refs = append(p.refs, uint64(ref))
	case schema.KindStruct:
		members, _ := v.(Struct)
		for i := range f.Fields {
			p.value(&f.Fields[i], members[f.Fields[i].Name])
		}
	case schema.KindString, schema.KindBytes:
		p.out.String(cut(f, text(v)), f.Len)
	case schema.KindArray, schema.KindSlice:
		p.elements(f, list(v, f.Len))
	case schema.KindMap:
		entries, _ := v.(Map)
		p.entries(f, entries)
	default:
		lanes := p.lanes(f, v)
		for i, lane := range f.Lanes() {
			p.out.Bits(uint64(uint32(min(max(lanes[i], lane.Min), lane.Max)-lane.Min)), lane.Bits())
		}
	}
}

func cut(f *schema.Field, s string) string {
	end := min(len(s), f.Len)
	for f.Kind == schema.KindString && 0 < end && end < len(s) && !utf8.RuneStart(s[end]) {
		end--
	}
	return s[:end]
}

func (p *packer) elements(f *schema.Field, elements []Value) {
	if f.Kind == schema.KindSlice {
		p.out.Bits(uint64(len(elements)), f.LengthBits())
	}
	for _, element := range elements {
		p.value(f.Elem, element)
	}
	for i := len(elements); f.Kind == schema.KindArray && i < f.Len; i++ {
		p.value(f.Elem, nil)
	}
}

// entries keeps the first of those whose keys have become the same.
func (p *packer) entries(f *schema.Field, entries Map) {
	var kept Map
	seen := map[string]bool{}
	for _, e := range entries {
		if key, _ := Pack(f.Key, p.tables, e.Key); !seen[string(key)] && len(kept) < f.Len {
			seen[string(key)], kept = true, append(kept, e)
		}
	}
	p.out.Bits(uint64(len(kept)), f.LengthBits())
	for _, e := range kept {
		p.value(f.Key, e.Key)
		if p.value(f.Elem, e.Value); IsVariable(f.Key) {
			p.out.Align()
		}
	}
}

func (p *packer) lanes(f *schema.Field, v Value) (lanes [8]int32) {
	if f.IsFloat() {
		return floatLanes(f, floats(v))
	}
	n := p.number(f, v)
	if lanes[0] = int32(n); len(f.Lanes()) == 2 {
		lanes[0], lanes[1] = quantize.Split(n)
	}
	return lanes
}

func (p *packer) number(f *schema.Field, v Value) int64 {
	switch name := text(v); {
	case f.Kind == schema.KindTime:
		if t, ok := v.(Time); ok {
			return int64(t)
		}
		return int64(ZeroTime)
	case f.Kind == schema.KindChoice && name != "":
		choices, _ := f.Choices(p.tables)
		return int64(max(slices.Index(choices, name), 0))
	case len(f.Names) > 0 && name != "":
		return int64(max(slices.Index(f.Names, name), 0))
	}
	switch n, huge := integer(v); {
	case f.Unsigned && n < 0 && !huge:
		return f.Min
	case f.Unsigned:
		return int64(min(max(uint64(n), uint64(f.Min)), uint64(f.Max)))
	case huge:
		return f.Max
	default:
		return min(max(n, f.Min), f.Max)
	}
}

func floatLanes(f *schema.Field, components [4]float64) (lanes [8]int32) {
	if f.Kind == schema.KindRotation && components == [4]float64{} {
		components[3] = 1
	}
	if f.Kind == schema.KindRotation && f.Bits != 0 {
		quantize.Rotation(&components, f.Bits, lanes[:])
		return lanes
	}
	for i, v := range components[:f.Dims] {
		switch {
		case f.Scale != nil:
			lanes[i], _ = f.Scale.Lane(v)
		case f.Bits != 0:
			lanes[i] = quantize.Angle(v, f.Bits)
		case f.Precision == 32:
			lanes[i] = quantize.Float32(float32(min(max(v, -math.MaxFloat32), math.MaxFloat32)))
		default:
			lanes[2*i], lanes[2*i+1] = quantize.Float64(v)
		}
	}
	return lanes
}
