package persist

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"reflect"
	"sync"
	"time"
)

var errDamaged = errors.New("the data is damaged")

// A Reader reads what one Writer wrote, in the same order.
type Reader struct {
	rest  []byte
	err   error
	names []string
}

// NewReader returns a Reader at the start of data.
func NewReader(data []byte) *Reader { return &Reader{rest: data} }

// More reports whether another value follows.
func (r *Reader) More() bool { return len(r.rest) > 0 }

// Get replaces an addressable value with the next. Fields that it lacks are dropped, and those that the data lacks are
// zero. A number may have changed its type, if it still fits. After an error the Reader is of no more use.
func (r *Reader) Get(v reflect.Value) error {
	v.SetZero()
	r.get(v, 0)
	return r.err
}

// GetFields undoes PutFields.
func (r *Reader) GetFields(v reflect.Value, indexes []int) error {
	for _, i := range indexes {
		Field(v, i).SetZero()
	}
	r.get(v, 0)
	return r.err
}

func (r *Reader) fail(err error) {
	if r.rest = nil; r.err == nil {
		r.err = err
	}
}

func (r *Reader) number() uint64 {
	v, n := binary.Uvarint(r.rest)
	if n <= 0 {
		r.fail(errDamaged)
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *Reader) signed() int64 {
	v := r.number()
	return int64(v>>1) ^ -int64(v&1)
}

// count reads a number of things that each take a byte at least.
func (r *Reader) count() int {
	if n := r.number(); n <= uint64(len(r.rest)) {
		return int(n)
	}
	r.fail(errDamaged)
	return 0
}

func (r *Reader) take(n int) []byte {
	if n > len(r.rest) {
		r.fail(errDamaged)
		return make([]byte, n)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// get skips the value if v is not valid.
func (r *Reader) get(v reflect.Value, depth int) {
	if depth > maxDepth+1 {
		r.fail(errDamaged)
	}
	switch tag := r.take(1)[0]; tag {
	case tagZero:
	case tagTrue:
		if r.expect(v, v.Kind() == reflect.Bool, "a bool") {
			v.SetBool(true)
		}
	case tagInt:
		setNumber(r, v, r.signed())
	case tagUint:
		setNumber(r, v, r.number())
	case tagFloat32:
		setNumber(r, v, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))))
	case tagFloat64:
		setNumber(r, v, math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))))
	case tagBytes:
		r.setBytes(v, r.take(r.count()))
	case tagTime:
		t := time.Unix(r.signed(), int64(r.number())).UTC()
		if r.expect(v, v.IsValid() && isTime(v.Type()), "a time") {
			*(*time.Time)(v.Addr().UnsafePointer()) = t
		}
	case tagList:
		r.getList(v, r.count(), depth+1)
	case tagMap:
		r.getMap(v, r.count(), depth+1)
	case tagStruct:
		r.getStruct(v, depth+1)
	default:
		r.fail(errDamaged)
	}
}

// expect reports whether to store what was found, and fails if there is a place for it of the wrong type.
func (r *Reader) expect(v reflect.Value, fits bool, found any) bool {
	if v.IsValid() && !fits {
		r.fail(fmt.Errorf("it holds %v, which is no %v", found, v.Type()))
	}
	return fits && r.err == nil
}

func setNumber[N int64 | uint64 | float64](r *Reader, v reflect.Value, n N) {
	signed, unsigned := int64(n), uint64(n)
	switch {
	case !v.IsValid():
	case v.CanFloat():
		v.SetFloat(float64(n))
	case v.CanInt() && N(signed) == n && signed < 0 == (n < 0) && !v.OverflowInt(signed):
		v.SetInt(signed)
	case v.CanUint() && n >= 0 && N(unsigned) == n && !v.OverflowUint(unsigned):
		v.SetUint(unsigned)
	default:
		r.expect(v, false, n)
	}
}

func (r *Reader) setBytes(v reflect.Value, data []byte) {
	if v.Kind() == reflect.String {
		v.SetString(string(data))
	} else if r.expect(v, v.Kind() == reflect.Slice && v.Type().Elem().Kind() == reflect.Uint8, "text or bytes") {
		v.SetBytes(append([]byte{}, data...))
	}
}

func (r *Reader) getList(v reflect.Value, count, depth int) {
	if v.CanComplex() && count == 2 {
		var parts [2]float64
		r.getList(reflect.ValueOf(&parts).Elem(), count, depth)
		v.SetComplex(complex(parts[0], parts[1]))
		return
	}
	if v.Kind() == reflect.Slice {
		v.Set(reflect.MakeSlice(v.Type(), count, count))
	}
	fits := (v.Kind() == reflect.Slice || v.Kind() == reflect.Array) && count <= v.Len()
	if !fits {
		r.expect(v, false, fmt.Sprint("a list of ", count))
	}
	for i := 0; i < count && r.err == nil; i++ {
		var element reflect.Value
		if fits {
			element = v.Index(i)
		}
		r.get(element, depth)
	}
}

func (r *Reader) getMap(v reflect.Value, count, depth int) {
	fits := r.expect(v, v.Kind() == reflect.Map, "a map")
	if fits {
		v.Set(reflect.MakeMap(v.Type()))
	}
	for i := 0; i < count && r.err == nil; i++ {
		var key, value reflect.Value
		if fits {
			key, value = reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		}
		r.get(key, depth)
		if r.get(value, depth); fits {
			v.SetMapIndex(key, value)
		}
	}
}

func (r *Reader) getStruct(v reflect.Value, depth int) {
	var indexes map[string]int
	if r.expect(v, v.Kind() == reflect.Struct && !isTime(v.Type()), "a struct") {
		indexes = indexesOf(v.Type())
	}
	for name, ok := r.name(); ok; name, ok = r.name() {
		var field reflect.Value
		if i, has := indexes[name]; has {
			field = Field(v, i)
		}
		if r.get(field, depth); r.err != nil {
			r.err = fmt.Errorf("%s: %w", name, r.err)
		}
	}
}

// fieldIndexes keeps what indexesOf has returned. Most Readers read one small value.
var fieldIndexes sync.Map

func indexesOf(t reflect.Type) map[string]int {
	if known, ok := fieldIndexes.Load(t); ok {
		return known.(map[string]int)
	}
	indexes := map[string]int{}
	for field := range t.Fields() {
		indexes[field.Name] = field.Index[0]
	}
	fieldIndexes.Store(t, indexes)
	return indexes
}

func (r *Reader) name() (name string, ok bool) {
	number := r.number()
	if number == uint64(len(r.names))+1 {
		r.names = append(r.names, string(r.take(r.count())))
	} else if number > uint64(len(r.names)) {
		r.fail(errDamaged)
	}
	if number == 0 || r.err != nil {
		return "", false
	}
	return r.names[number-1], true
}
