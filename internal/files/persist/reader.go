package persist

import (
	"encoding/binary"
	"fmt"
	"math"
	"reflect"
	"strings"
	"time"

	"github.com/afterimage/afterimage/internal/files/varint"
)

// A Reader reads what one Writer wrote, in the same order.
type Reader struct {
	in    varint.Reader
	names []string
	// Dropped has each field, as "Struct.Field", that held a value and has no place now.
	Dropped map[string]bool
	// KeepAppended has a value that was added at the end of an enum keep its number, for a later reader that knows it.
	KeepAppended bool

	enum         *renumbering // of the field being read
	renumberings map[[2]string]*renumbering

	// path leads to the field being read. It has an entry for each level only if those are all structs.
	path    []string
	keeping bool
	unknown Unknown
}

// NewReader returns a Reader at the start of data.
func NewReader(data []byte) *Reader { return &Reader{in: varint.Reader{Rest: data}} }

// More reports whether another value follows.
func (r *Reader) More() bool { return len(r.in.Rest) > 0 }

// Get replaces an addressable value with the next. Fields that it lacks are dropped, and those that the data lacks are
// zero. A number may have changed its type, if it still fits. After an error the Reader is of no more use.
func (r *Reader) Get(v reflect.Value) error {
	v.SetZero()
	r.get(v, 0)
	return r.in.Err
}

// GetFields undoes PutFields.
func (r *Reader) GetFields(v reflect.Value, indexes []int) error {
	for _, i := range indexes {
		settableField(v, i).SetZero()
	}
	r.get(v, 0)
	return r.in.Err
}

// get skips the value if v is not valid.
func (r *Reader) get(v reflect.Value, depth int) {
	r.in.Require(depth <= maxDepth+1)
	switch tag := r.in.Take(1)[0]; tag {
	case tagZero:
		if r.enum != nil {
			r.renumberZero(v)
		}
	case tagTrue:
		if r.expect(v, v.Kind() == reflect.Bool, "a bool") {
			v.SetBool(true)
		}
	case tagInt:
		setNumber(r, v, renumber(r, r.in.Int()))
	case tagUint:
		setNumber(r, v, renumber(r, r.in.Uint()))
	case tagFloat32:
		setNumber(r, v, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.in.Take(4)))))
	case tagFloat64:
		setNumber(r, v, math.Float64frombits(binary.LittleEndian.Uint64(r.in.Take(8))))
	case tagBytes:
		r.setBytes(v, r.in.Take(r.in.Count()))
	case tagTime:
		t := time.Unix(r.in.Int(), int64(r.in.Uint())).UTC()
		if r.expect(v, v.IsValid() && isTime(v.Type()), "a time") {
			*(*time.Time)(v.Addr().UnsafePointer()) = t
		}
	case tagList:
		r.getList(v, r.in.Count(), depth+1)
	case tagMap:
		r.getMap(v, r.in.Count(), depth+1)
	case tagStruct:
		r.getStruct(v, depth+1)
	default:
		r.in.Require(false)
	}
}

// expect reports whether to store what was found, and fails if there is a place for it of the wrong type.
func (r *Reader) expect(v reflect.Value, fits bool, found any) bool {
	if v.IsValid() && !fits {
		r.in.Fail(fmt.Errorf("it holds %v, which is no %v", found, v.Type()))
	}
	return fits && r.in.Err == nil
}

func setNumber[N int64 | uint64 | float64](r *Reader, v reflect.Value, n N) {
	signed, unsigned := int64(n), uint64(n)
	switch {
	case !v.IsValid():
	case v.CanFloat() && !v.OverflowFloat(float64(n)):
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
	switch {
	case v.Kind() == reflect.String:
		v.SetString(string(data))
	case !r.expect(v, v.Kind() == reflect.Slice && isInteger(v.Type().Elem()), "text or bytes"):
	case v.Type().Elem().Kind() == reflect.Uint8 && r.enum == nil:
		v.SetBytes(append([]byte{}, data...))
	default:
		v.Set(reflect.MakeSlice(v.Type(), len(data), len(data)))
		for i, b := range data {
			setNumber(r, v.Index(i), renumber(r, uint64(b)))
		}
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
	for i := 0; i < count && r.in.Err == nil; i++ {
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
	for i := 0; i < count && r.in.Err == nil; i++ {
		var key, value reflect.Value
		if fits {
			key, value = reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
		}
		r.getAs(nil, key, depth)
		r.get(value, depth)
		if fits {
			v.SetMapIndex(key, value)
		}
	}
}

// getAs is get for a value whose integers are of an enum, or of none.
func (r *Reader) getAs(enum *renumbering, v reflect.Value, depth int) {
	outer := r.enum
	r.enum = enum
	r.get(v, depth)
	r.enum = outer
}

func (r *Reader) getStruct(v reflect.Value, depth int) {
	var fields fieldTable
	if r.expect(v, v.Kind() == reflect.Struct && !isTime(v.Type()), "a struct") {
		fields = *fieldsOf(v.Type())
	}
	for name, storedEnum, ok := r.field(); ok; name, storedEnum, ok = r.field() {
		var field reflect.Value
		var enum *renumbering
		if i, has := fields.indexes[name]; has {
			field, enum = settableField(v, i), r.renumbering(storedEnum, fields.enums[i])
		} else if fields.indexes != nil {
			r.drop(v.Type().Name() + "." + name)
		}
		if r.path = append(r.path, name); r.keeping && fields.indexes != nil && !field.IsValid() && len(r.path) == depth {
			r.keep(storedEnum, depth)
		} else {
			r.getAs(enum, field, depth)
		}
		if r.path = r.path[:len(r.path)-1]; r.in.Err != nil {
			r.in.Err = fmt.Errorf("%s: %w", name, r.in.Err)
		}
	}
}

func (r *Reader) drop(field string) {
	if r.Dropped == nil {
		r.Dropped = map[string]bool{}
	}
	r.Dropped[field] = true
}

// field reads the name of a struct's next field, and that of its enum if it has one.
func (r *Reader) field() (name, enum string, ok bool) {
	if name, ok = r.name(); strings.HasPrefix(name, enumPrefix) {
		enum = name
		r.in.Require(r.in.Take(1)[0] == tagZero)
		name, ok = r.name()
	}
	return name, enum, ok
}

func (r *Reader) name() (name string, ok bool) {
	number := r.in.Uint()
	if number == uint64(len(r.names))+1 {
		r.names = append(r.names, r.in.Text())
	}
	if number == 0 || !r.in.Require(number <= uint64(len(r.names))) {
		return "", false
	}
	return r.names[number-1], true
}
