// Package persist writes Go values exactly, unexported fields included, so that another build of the game can read them.
// The format describes itself and matches fields and the values of enums by name. A value that no longer fits is refused,
// never changed. It is stored, so what it writes must stay readable for good.
//
// Only plain data is kept: pointers, interfaces, functions and channels read back as zero. Start reading at the tags.
//
// gob and JSON would drop unexported fields. Recordings also match by name, but share no code with this: they round,
// clamp and convert where this refuses.
package persist

import (
	"reflect"
	"sync"
	"time"
	"unsafe"
)

// Every value starts with one of these bytes. Counts, lengths and integers are varints.
const (
	tagZero    = iota
	tagTrue    //
	tagInt     // zigzag
	tagUint    //
	tagFloat32 // little-endian
	tagFloat64 //
	tagBytes   // a length, then a string's or a byte slice's bytes
	tagTime    // seconds since 1970, then nanoseconds
	tagList    // a count, then the elements of a slice or an array, or the parts of a complex number
	tagMap     // a count, then keys and values in turn
	tagStruct  // pairs of a name and a value, then 0. A name is its number from 1, followed by itself at its first use
)

// maxDepth stops a slice that contains itself.
const maxDepth = 100

var timeType = reflect.TypeFor[time.Time]()

func isTime(t reflect.Type) bool { return t.Kind() == reflect.Struct && t.ConvertibleTo(timeType) }

// A fieldTable holds a struct's field names, which reflection is slow to give.
type fieldTable struct {
	names   []string
	indexes map[string]int
	all     []int    // every index, in order
	enums   []string // see storedEnum
	// keptIfZero says for each field whether its zero value holds an enum's, and zeroHasName whether any does.
	keptIfZero  []bool
	zeroHasName bool
}

var fieldTables sync.Map // by reflect.Type

func fieldsOf(t reflect.Type) *fieldTable {
	if known, ok := fieldTables.Load(t); ok {
		return known.(*fieldTable)
	}
	table := &fieldTable{indexes: map[string]int{}}
	for field := range t.Fields() {
		table.names, table.indexes[field.Name] = append(table.names, field.Name), field.Index[0]
		table.all = append(table.all, field.Index[0])
		enum := storedEnum(field)
		kept := zeroHasName(field.Type, enum != "")
		table.enums, table.keptIfZero = append(table.enums, enum), append(table.keptIfZero, kept)
		table.zeroHasName = table.zeroHasName || kept
	}
	fieldTables.Store(t, table)
	return table
}

// settableField returns the i-th field of an addressable struct, ready to read and set even if it is unexported.
func settableField(v reflect.Value, i int) reflect.Value {
	field := v.Field(i)
	if field.CanSet() {
		return field
	}
	return reflect.NewAt(field.Type(), unsafe.Pointer(field.UnsafeAddr())).Elem()
}

// Marshal encodes the value that a pointer points to.
func Marshal(pointer any) ([]byte, error) {
	var w Writer
	w.Put(reflect.ValueOf(pointer).Elem())
	return w.Bytes, w.Err
}

// Unmarshal undoes Marshal.
func Unmarshal(data []byte, pointer any) error {
	return NewReader(data).Get(reflect.ValueOf(pointer).Elem())
}
