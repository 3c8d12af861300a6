package persist

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"slices"
	"time"
)

// A Writer appends values to Bytes. The zero value works.
type Writer struct {
	Bytes []byte
	// Err is the first fault. What was too deep is written as zero.
	Err error

	numbers map[string]uint64 // of the names written so far
}

// Reset starts afresh, and keeps the memory.
func (w *Writer) Reset() {
	w.Bytes, w.Err = w.Bytes[:0], nil
	clear(w.numbers)
}

// Put appends an addressable value.
func (w *Writer) Put(v reflect.Value) { w.put(v, 0) }

// PutFields appends a struct with only some of its fields.
func (w *Writer) PutFields(v reflect.Value, indexes []int) { w.putStruct(v, indexes, 0) }

func (w *Writer) tag(tag byte, number uint64) {
	w.Bytes = binary.AppendUvarint(append(w.Bytes, tag), number)
}

func (w *Writer) put(v reflect.Value, depth int) {
	if depth > maxDepth && w.Err == nil {
		w.Err = fmt.Errorf("a %v is nested over %d deep, or contains itself", v.Type(), maxDepth)
	}
	switch kind := v.Kind(); {
	case w.Err != nil && depth > 1 || isBlank(v) && !zeroHasName(v.Type(), false):
		w.Bytes = append(w.Bytes, tagZero)
	case kind == reflect.Bool:
		w.Bytes = append(w.Bytes, tagTrue)
	case v.CanInt():
		w.Bytes = binary.AppendVarint(append(w.Bytes, tagInt), v.Int())
	case v.CanUint():
		w.tag(tagUint, v.Uint())
	case kind == reflect.Float32:
		w.Bytes = binary.LittleEndian.AppendUint32(append(w.Bytes, tagFloat32), math.Float32bits(float32(v.Float())))
	case kind == reflect.Float64:
		w.putFloat(v.Float())
	case v.CanComplex():
		w.tag(tagList, 2)
		w.putFloat(real(v.Complex()))
		w.putFloat(imag(v.Complex()))
	case kind == reflect.String:
		w.tag(tagBytes, uint64(v.Len()))
		w.Bytes = append(w.Bytes, v.String()...)
	case kind == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8:
		w.tag(tagBytes, uint64(v.Len()))
		w.Bytes = append(w.Bytes, v.Bytes()...)
	case kind == reflect.Slice || kind == reflect.Array:
		w.tag(tagList, uint64(v.Len()))
		for i := range v.Len() {
			w.put(v.Index(i), depth+1)
		}
	case kind == reflect.Map:
		w.putMap(v, depth)
	case isTime(v.Type()):
		t := (*time.Time)(v.Addr().UnsafePointer())
		w.Bytes = binary.AppendVarint(append(w.Bytes, tagTime), t.Unix())
		w.Bytes = binary.AppendUvarint(w.Bytes, uint64(t.Nanosecond()))
	default:
		w.putStruct(v, fieldsOf(v.Type()).all, depth)
	}
}

// isBlank reports whether a value would read back as zero.
func isBlank(v reflect.Value) bool {
	switch v.Kind() {
	case reflect.Pointer, reflect.UnsafePointer, reflect.Interface, reflect.Func, reflect.Chan:
		return true
	case reflect.Float32, reflect.Float64:
		return math.Float64bits(v.Float()) == 0
	}
	return v.IsZero()
}

func (w *Writer) putFloat(f float64) {
	w.Bytes = binary.LittleEndian.AppendUint64(append(w.Bytes, tagFloat64), math.Float64bits(f))
}

// putMap sorts the keys, so that equal maps give equal bytes.
func (w *Writer) putMap(v reflect.Value, depth int) {
	type entry struct {
		order      string
		key, value reflect.Value
	}
	var keys Writer
	entries := make([]entry, 0, v.Len())
	for each := v.MapRange(); each.Next(); {
		e := entry{key: reflect.New(v.Type().Key()).Elem(), value: reflect.New(v.Type().Elem()).Elem()}
		e.key.SetIterKey(each)
		e.value.SetIterValue(each)
		keys.Reset()
		keys.Put(e.key)
		e.order = string(keys.Bytes)
		entries = append(entries, e)
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(a.order, b.order) })
	w.tag(tagMap, uint64(len(entries)))
	for _, e := range entries {
		w.put(e.key, depth+1)
		w.put(e.value, depth+1)
	}
}

func (w *Writer) putStruct(v reflect.Value, indexes []int, depth int) {
	w.Bytes = append(w.Bytes, tagStruct)
	fields := fieldsOf(v.Type())
	for _, i := range indexes {
		if fields.names[i] == "_" || !fields.keptIfZero[i] && isBlank(v.Field(i)) {
			continue
		}
		if enum := fields.enums[i]; enum != "" {
			w.putName(enum)
			w.Bytes = append(w.Bytes, tagZero)
		}
		w.putName(fields.names[i])
		w.put(settableField(v, i), depth+1)
	}
	w.Bytes = append(w.Bytes, 0)
}

func (w *Writer) putName(name string) {
	if number, known := w.numbers[name]; known {
		w.Bytes = binary.AppendUvarint(w.Bytes, number)
		return
	}
	if w.numbers == nil {
		w.numbers = map[string]uint64{}
	}
	w.numbers[name] = uint64(len(w.numbers) + 1)
	w.Bytes = binary.AppendUvarint(binary.AppendUvarint(w.Bytes, w.numbers[name]), uint64(len(name)))
	w.Bytes = append(w.Bytes, name...)
}
