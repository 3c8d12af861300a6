package persist

import (
	"reflect"
	"slices"
	"strings"
)

// Unknown holds the fields of a value that its reader had no place for, so that a later reader can have them. It leaves
// out those within the elements of a list or a map.
type Unknown []UnknownField

// An UnknownField has the names that lead to it, and its value as Marshal writes it.
type UnknownField struct {
	Path  []string
	Value []byte
	Enum  string // see storedEnum
}

// GetKeeping is Get, for a value that an earlier reader may have left fields of. It returns those that are still unknown.
func (r *Reader) GetKeeping(v reflect.Value, earlier Unknown) (Unknown, error) {
	r.keeping, r.unknown = true, nil
	err := r.Get(v)
	r.keeping = false
	for _, f := range earlier {
		switch field, enum := fieldAt(v, f.Path); {
		case slices.ContainsFunc(f.Path, func(name string) bool { return strings.HasPrefix(name, enumPrefix) }):
			// A release that knows nothing of enums' names has taken them for a field.
		case !field.IsValid():
			r.unknown = append(r.unknown, f)
		case err == nil:
			carried := NewReader(f.Value)
			carried.KeepAppended, carried.enum = r.KeepAppended, r.renumbering(f.Enum, enum)
			err = carried.Get(field)
		}
	}
	return r.unknown, err
}

func fieldAt(v reflect.Value, path []string) (field reflect.Value, enum string) {
	for _, name := range path {
		if v.Kind() != reflect.Struct {
			return reflect.Value{}, ""
		}
		fields := fieldsOf(v.Type())
		i, has := fields.indexes[name]
		if !has {
			return reflect.Value{}, ""
		}
		v, enum = settableField(v, i), fields.enums[i]
	}
	return v, enum
}

func (r *Reader) keep(enum string, depth int) {
	var w Writer
	r.copyTo(&w, depth)
	r.unknown = append(r.unknown, UnknownField{slices.Clone(r.path), w.Bytes, enum})
}

// copyTo passes the next value on, with its names numbered afresh.
func (r *Reader) copyTo(w *Writer, depth int) {
	start := r.in.Rest
	if !r.in.Require(depth <= maxDepth+1 && len(start) > 0) {
		return
	}
	switch tag := start[0]; tag {
	case tagList, tagMap:
		r.in.Take(1)
		count := r.in.Count()
		if w.tag(tag, uint64(count)); tag == tagMap {
			count *= 2
		}
		for i := 0; i < count && r.in.Err == nil; i++ {
			r.copyTo(w, depth+1)
		}
	case tagStruct:
		w.Bytes = append(w.Bytes, r.in.Take(1)...)
		for name, ok := r.name(); ok; name, ok = r.name() {
			w.putName(name)
			r.copyTo(w, depth+1)
		}
		w.Bytes = append(w.Bytes, 0)
	default:
		r.get(reflect.Value{}, depth)
		w.Bytes = append(w.Bytes, start[:len(start)-len(r.in.Rest)]...)
	}
}
