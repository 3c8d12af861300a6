package persist

import (
	"fmt"
	"reflect"
	"slices"
	"time"
	"unsafe"
)

// blockBytes is how much a Copier allocates at a time for each type.
const blockBytes = 32 << 10

// A Copier copies all that a Writer would keep of values, many times faster than it could write them. The copies share
// no memory that can change, so another goroutine can write them later. The zero value works.
type Copier struct {
	plans map[reflect.Type]*Plan
	maps  [][]flatMap // inner ones first, in blocks so that none is moved
	err   error
}

// A Plan copies values of one type for one Copier.
type Plan struct {
	copier *Copier
	of     reflect.Type
	size   uintptr
	parts  []part
	flat   bool // it is all plain bytes

	block        unsafe.Pointer
	used, length uintptr // of the block, in values
	total        uintptr // in all blocks
}

// A part is a run of plain bytes if its kind is Invalid, and a time.Time if it is Struct.
type part struct {
	kind         reflect.Kind
	offset, size uintptr
	length       int // of an array
	element      *Plan
	mapType      *mapType
}

type mapType struct {
	key, element *Plan
	// These are addressable scratch values.
	whole, oneKey, oneElement reflect.Value
	inUse                     bool
}

func (c *Copier) newMapType(t reflect.Type) *mapType {
	return &mapType{
		key: c.Plan(t.Key()), element: c.Plan(t.Elem()),
		whole: reflect.New(t).Elem(), oneKey: reflect.New(t.Key()).Elem(), oneElement: reflect.New(t.Elem()).Elem(),
	}
}

// A flatMap has a map's entries in two arrays, which are far cheaper to fill than another map.
type flatMap struct {
	of                 *mapType
	to, keys, elements unsafe.Pointer
	count              int
}

type sliceHeader struct {
	data             unsafe.Pointer
	length, capacity int
}

// Plan returns the Plan for a type.
func (c *Copier) Plan(t reflect.Type) *Plan {
	if p := c.plans[t]; p != nil {
		return p
	}
	if c.plans == nil {
		c.plans = map[reflect.Type]*Plan{}
	}
	p := &Plan{copier: c, of: t, size: t.Size()}
	c.plans[t] = p
	p.addParts(t, 0)
	p.flat = len(p.parts) == 1 && p.parts[0].kind == reflect.Invalid && p.parts[0].size == p.size
	return p
}

func (p *Plan) addParts(t reflect.Type, offset uintptr) {
	next := part{kind: t.Kind(), offset: offset}
	switch last := len(p.parts) - 1; {
	case isPlain(t) && last >= 0 && p.parts[last].kind == reflect.Invalid && p.parts[last].offset+p.parts[last].size == offset:
		p.parts[last].size += t.Size()
		return
	case isPlain(t):
		next.kind, next.size = reflect.Invalid, t.Size()
	case t.Kind() == reflect.String || isTime(t):
	case t.Kind() == reflect.Slice:
		next.element = p.copier.Plan(t.Elem())
	case t.Kind() == reflect.Array:
		next.element, next.length = p.copier.Plan(t.Elem()), t.Len()
	case t.Kind() == reflect.Map:
		next.mapType = p.copier.newMapType(t)
	case t.Kind() == reflect.Struct:
		for field := range t.Fields() {
			p.addParts(field.Type, offset+field.Offset)
		}
		return
	default:
		return // it would read back as zero
	}
	p.parts = append(p.parts, next)
}

// isPlain reports whether a type holds no pointer.
func isPlain(t reflect.Type) bool {
	switch t.Kind() {
	case reflect.Array:
		return isPlain(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if !isPlain(field.Type) {
				return false
			}
		}
		return true
	}
	return t.Kind() <= reflect.Complex128
}

// Copy returns a copy of a value. Its maps are nil until the Copier's Finish.
func (p *Plan) Copy(from unsafe.Pointer) unsafe.Pointer {
	to := p.allocate(1)
	p.copy(to, from, 1, 0)
	return to
}

func (p *Plan) allocate(count int) unsafe.Pointer {
	if p.used+uintptr(count) > p.length {
		p.newBlock(max(uintptr(count), min(2*p.length+1, blockBytes/max(p.size, 1))))
	}
	p.used, p.total = p.used+uintptr(count), p.total+uintptr(count)
	return p.at(p.block, int(p.used)-count)
}

// Reserve allocates for a little more than so many values, and touches the pages.
func (p *Plan) Reserve(count int) { p.newBlock(uintptr(count + count/8)).Clear() }

func (p *Plan) newBlock(length uintptr) reflect.Value {
	block := reflect.MakeSlice(reflect.SliceOf(p.of), int(length), int(length))
	p.block, p.used, p.length = block.UnsafePointer(), 0, length
	return block
}

func (p *Plan) at(first unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(first, uintptr(i)*p.size)
}

func copyBytes(to, from unsafe.Pointer, size uintptr) {
	copy(unsafe.Slice((*byte)(to), size), unsafe.Slice((*byte)(from), size))
}

// copy fills an array of zero values.
func (p *Plan) copy(to, from unsafe.Pointer, count, depth int) {
	if p.flat {
		copyBytes(to, from, uintptr(count)*p.size)
		return
	}
	if depth > maxDepth && p.copier.err == nil {
		p.copier.err = fmt.Errorf("a %v is nested over %d deep, or contains itself", p.of, maxDepth)
	}
	for i := 0; i < count && p.copier.err == nil; i++ {
		for j := range p.parts {
			part := &p.parts[j]
			to, from := unsafe.Add(p.at(to, i), part.offset), unsafe.Add(p.at(from, i), part.offset)
			switch part.kind {
			case reflect.String:
				*(*string)(to) = *(*string)(from)
			case reflect.Struct:
				*(*time.Time)(to) = *(*time.Time)(from)
			case reflect.Array:
				part.element.copy(to, from, part.length, depth+1)
			case reflect.Slice:
				part.element.copySlice((*sliceHeader)(to), (*sliceHeader)(from), depth+1)
			case reflect.Map:
				p.copier.flatten(part.mapType, to, from, depth+1)
			default:
				copyBytes(to, from, part.size)
			}
		}
	}
}

func (p *Plan) copySlice(to, from *sliceHeader, depth int) {
	if from.length > 0 {
		*to = sliceHeader{p.allocate(from.length), from.length, from.length}
		p.copy(to.data, from.data, from.length, depth)
	} else if from.data != nil {
		to.data = unsafe.Pointer(&struct{}{}) // empty is not nil
	}
}

func (c *Copier) flatten(m *mapType, to, from unsafe.Pointer, depth int) {
	if *(*unsafe.Pointer)(from) == nil {
		return
	}
	if m.inUse { // by a map that this one is within
		m = c.newMapType(m.whole.Type())
	}
	*(*unsafe.Pointer)(addressOf(m.whole)) = *(*unsafe.Pointer)(from)
	flat := flatMap{of: m, to: to, count: m.whole.Len()}
	if flat.count > 0 {
		flat.keys, flat.elements = m.key.allocate(flat.count), m.element.allocate(flat.count)
	}
	var each reflect.MapIter
	each.Reset(m.whole)
	m.inUse = true
	for i := 0; i < flat.count && each.Next(); i++ {
		m.oneKey.SetIterKey(&each)
		m.oneElement.SetIterValue(&each)
		m.key.copy(m.key.at(flat.keys, i), addressOf(m.oneKey), 1, depth)
		m.element.copy(m.element.at(flat.elements, i), addressOf(m.oneElement), 1, depth)
	}
	m.inUse = false
	if last := len(c.maps) - 1; last < 0 || len(c.maps[last]) == cap(c.maps[last]) {
		c.maps = append(c.maps, make([]flatMap, 0, 512))
	}
	c.maps[len(c.maps)-1] = append(c.maps[len(c.maps)-1], flat)
}

func addressOf(v reflect.Value) unsafe.Pointer { return unsafe.Pointer(v.UnsafeAddr()) }

// Finish makes the copies whole. It reads none of the originals, so any goroutine may call it.
func (c *Copier) Finish() error {
	for _, flat := range slices.Concat(c.maps...) {
		m := flat.of
		made := reflect.MakeMapWithSize(m.whole.Type(), flat.count)
		for i := range flat.count {
			made.SetMapIndex(reflect.NewAt(m.key.of, m.key.at(flat.keys, i)).Elem(),
				reflect.NewAt(m.element.of, m.element.at(flat.elements, i)).Elem())
		}
		reflect.NewAt(made.Type(), flat.to).Elem().Set(made)
	}
	return c.err
}

// Next returns a Copier with memory ready for a little more than this one has copied. It then allocates nothing, and so
// waits neither for the garbage collector nor for fresh pages.
func (c *Copier) Next() *Copier {
	next, count := new(Copier), 0
	for t, p := range c.plans {
		next.Plan(t).Reserve(int(p.total))
	}
	for _, block := range c.maps {
		count += len(block)
	}
	maps := make([]flatMap, count+count/8)
	for i := range maps {
		maps[i].count = 0 // touches the page
	}
	next.maps = append(next.maps, maps[:0])
	return next
}
