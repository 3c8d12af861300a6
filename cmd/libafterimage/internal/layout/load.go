package layout

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"reflect"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/internal/schema"
)

// ErrTooLong is for a span that is over its field's len.
var ErrTooLong = errors.New("it is over its len")

// Check reports a span that Load could not take. The path in the error is part of its text.
func (f *Field) Check(record unsafe.Pointer) error {
	if !f.hasSpans {
		return nil
	}
	err := f.checkWithin(record)
	if err != nil && f.Name != "" {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return err
}

func (f *Field) checkWithin(record unsafe.Pointer) error {
	count := f.Count
	if f.Kind != Struct && f.Kind != Array {
		s := (*span)(record)
		switch {
		case s.count > uintptr(f.Count):
			return fmt.Errorf("%w: %d, where %d may travel", ErrTooLong, s.count, f.Count)
		case s.data == 0 && s.count > 0:
			return fmt.Errorf("its data is NULL, and its count is %d", s.count)
		case f.Members == nil:
			return nil
		}
		record, count = s.pointer(), int(s.count)
	}
	for i := range count {
		var err error
		if f.Kind == Struct {
			err = f.Members[i].Check(unsafe.Add(record, f.Members[i].Offset))
		} else {
			err = f.Members[0].Check(f.Members[0].At(record, i))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Load copies a record that has passed Check into a Go value, which then shares no memory with it.
func (f *Field) Load(value, record unsafe.Pointer) {
	if f.same {
		copy(bytesAt(value, f.Size), bytesAt(record, f.Size))
		return
	}
	switch f.Kind {
	case Bool:
		*(*bool)(value) = *(*byte)(record) != 0
	case Int, Uint:
		f.loadInt(value, record)
	case Struct:
		for _, m := range f.steps {
			m.Load(unsafe.Add(value, m.goOffset), unsafe.Add(record, m.Offset))
		}
	case Array:
		f.Members[0].loadEach(value, record, f.Count)
	default:
		s := (*span)(record)
		f.loadSpan(value, s.pointer(), int(s.count))
	}
}

func (f *Field) loadEach(values, records unsafe.Pointer, count int) {
	for i := range count {
		f.Load(unsafe.Add(values, uintptr(i)*f.goSize), f.At(records, i))
	}
}

func (f *Field) loadInt(value, record unsafe.Pointer) {
	if f.Described.Kind != schema.KindTime {
		convertInt(value, f.goSize, record, f.Size, f.Kind == Int)
	} else if nanoseconds := *(*int64)(record); nanoseconds == math.MinInt64 {
		*(*time.Time)(value) = time.Time{}
	} else {
		*(*time.Time)(value) = time.Unix(0, nanoseconds).UTC()
	}
}

// loadSpan makes new memory, since the history may share the old. It spares text and bytes that have not changed.
func (f *Field) loadSpan(value, data unsafe.Pointer, count int) {
	switch f.Kind {
	case String:
		if text := bytesAt(data, uintptr(count)); *(*string)(value) != string(text) {
			*(*string)(value) = string(text)
		}
	case Bytes:
		if given := bytesAt(data, uintptr(count)); !bytes.Equal(*(*[]byte)(value), given) {
			*(*[]byte)(value) = bytes.Clone(given)
		}
	case List:
		list := reflect.MakeSlice(f.goType, count, count)
		f.Members[0].loadEach(list.UnsafePointer(), data, count)
		reflect.NewAt(f.goType, value).Elem().Set(list)
	default:
		entries, entry := reflect.MakeMapWithSize(f.goType, count), f.Members[0]
		for i := range count {
			entries.SetMapIndex(entry.Members[0].loadMember(entry.At(data, i)), entry.Members[1].loadMember(entry.At(data, i)))
		}
		reflect.NewAt(f.goType, value).Elem().Set(entries)
	}
}

func (f *Field) loadMember(within unsafe.Pointer) reflect.Value {
	value := reflect.New(f.goType)
	f.Load(value.UnsafePointer(), unsafe.Add(within, f.Offset))
	return value.Elem()
}

// convertInt gives the nearest value that the other size holds.
func convertInt(to unsafe.Pointer, toSize uintptr, from unsafe.Pointer, fromSize uintptr, signed bool) {
	var v uint64
	switch fromSize {
	case 1:
		v = uint64(*(*uint8)(from))
	case 2:
		v = uint64(*(*uint16)(from))
	case 4:
		v = uint64(*(*uint32)(from))
	default:
		v = *(*uint64)(from)
	}
	if unused := 64 - 8*fromSize; signed {
		most := int64(math.MaxInt64) >> (64 - 8*toSize)
		v = uint64(min(max(int64(v<<unused)>>unused, -most-1), most))
	} else {
		v = min(v, math.MaxUint64>>(64-8*toSize))
	}
	switch toSize {
	case 1:
		*(*uint8)(to) = uint8(v)
	case 2:
		*(*uint16)(to) = uint16(v)
	case 4:
		*(*uint32)(to) = uint32(v)
	default:
		*(*uint64)(to) = v
	}
}
