package layout

import (
	"cmp"
	"math"
	"reflect"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// Memory holds what the spans of a record point to.
type Memory interface {
	// Alloc returns zeros, aligned for any field.
	Alloc(size uintptr) unsafe.Pointer
}

// Store copies a Go value into a record.
func (f *Field) Store(record, value unsafe.Pointer, memory Memory) {
	if f.same || f.Kind == Bool {
		copy(bytesAt(record, f.Size), bytesAt(value, f.Size))
		return
	}
	switch f.Kind {
	case Int, Uint:
		f.storeInt(record, value)
	case Struct:
		for _, m := range f.steps {
			m.Store(unsafe.Add(record, m.Offset), unsafe.Add(value, m.goOffset), memory)
		}
	case Array:
		f.Members[0].storeEach(record, value, f.Count, memory)
	case String:
		*(*span)(record) = storeText(*(*string)(value), memory)
	case Bytes:
		*(*span)(record) = storeText(*(*[]byte)(value), memory)
	default:
		*(*span)(record) = f.storeElements(reflect.NewAt(f.goType, value).Elem(), memory)
	}
}

func (f *Field) storeEach(records, values unsafe.Pointer, count int, memory Memory) {
	for i := range count {
		f.Store(f.At(records, i), unsafe.Add(values, uintptr(i)*f.goSize), memory)
	}
}

func (f *Field) storeInt(record, value unsafe.Pointer) {
	if f.Described.Kind != schema.KindTime {
		convertInt(record, f.Size, value, f.goSize, f.Kind == Int)
	} else if t := (*time.Time)(value); t.IsZero() {
		*(*int64)(record) = math.MinInt64
	} else {
		*(*int64)(record) = t.UnixNano()
	}
}

func storeText[T string | []byte](text T, memory Memory) span {
	size := uintptr(len(text))
	data := memory.Alloc(size + 1) // with its NUL
	copy(bytesAt(data, size), text)
	return span{uintptr(data), size}
}

func (f *Field) storeElements(container reflect.Value, memory Memory) span {
	elem, count := f.Members[0], container.Len()
	data := memory.Alloc(uintptr(count) * elem.Size)
	if f.Kind == List {
		elem.storeEach(data, container.UnsafePointer(), count, memory)
	} else {
		for i, key := range slices.SortedFunc(slices.Values(container.MapKeys()), compareKeys) {
			elem.Members[0].storeMember(elem.At(data, i), key, memory)
			elem.Members[1].storeMember(elem.At(data, i), container.MapIndex(key), memory)
		}
	}
	return span{uintptr(data), uintptr(count)}
}

func (f *Field) storeMember(within unsafe.Pointer, value reflect.Value, memory Memory) {
	addressable := reflect.New(f.goType)
	addressable.Elem().Set(value)
	f.Store(unsafe.Add(within, f.Offset), addressable.UnsafePointer(), memory)
}

// compareKeys gives a map one order, so that equal maps make equal records.
func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.Kind() == reflect.String:
		return cmp.Compare(a.String(), b.String())
	case b.Bool():
		return -1
	}
	return 1
}
