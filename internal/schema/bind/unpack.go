package bind

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/internal/schema"
)

// unpack undoes pack, on input that may be hostile. After an error the value is valid but partly written.
func (n *node) unpack(base unsafe.Pointer, packed []byte) error {
	in := bitpack.NewReader(packed)
	if err := n.read(in, base); err != nil {
		return err
	}
	if in.BitLen() >= 8 {
		return fmt.Errorf("%d bytes follow the value", in.BitLen()/8)
	}
	return nil
}

func (n *node) read(in *bitpack.Reader, base unsafe.Pointer) error {
	if n.scratch != nil {
		base = n.scratch.values.Get().(unsafe.Pointer)
		defer n.scratch.values.Put(base)
	}
	if n.number != nil {
		return n.number.read(in, base)
	}
	if n.size.Variable {
		in.Align()
		defer in.Align()
	}
	switch n.kind {
	case schema.KindStruct:
		for _, member := range n.members {
			if err := member.read(in, base); err != nil {
				return err
			}
		}
	case schema.KindString:
		*(*string)(unsafe.Add(base, n.offset)) = in.String(n.limit)
	case schema.KindBytes:
		*(*[]byte)(unsafe.Add(base, n.offset)) = bytes.Clone(in.Bytes(n.limit))
	case schema.KindArray:
		return n.readElements(in, base)
	case schema.KindSlice:
		return n.readSlice(in, base)
	case schema.KindMap:
		return n.readMap(in, base)
	}
	return in.Err()
}

func (n *number) readLanes(in *bitpack.Reader) (lanes [maxLanes]int32) {
	for i, lane := range n.lanes {
		lanes[i] = int32(in.Int(int64(lane.Min), int64(lane.Max)))
	}
	return lanes
}

func (n *number) read(in *bitpack.Reader, base unsafe.Pointer) error {
	lanes := n.readLanes(in)
	if in.Err() == nil {
		n.store(base, lanes[:])
	}
	return in.Err()
}

func (n *node) readElements(in *bitpack.Reader, base unsafe.Pointer) error {
	elements, _ := n.elements(base)
	for i := range elements.len {
		if err := n.elem.read(in, elements.at(i, n.stride)); err != nil {
			return err
		}
	}
	return nil
}

// readLength refuses a length that the remaining input could not fill, before anything is allocated for it.
func (n *node) readLength(in *bitpack.Reader, bitsEach int64) (int, error) {
	length := int64(in.Bits(n.lengthBits))
	switch {
	case length > int64(n.limit):
		return 0, fmt.Errorf("a length of %d is over the bound of %d", length, n.limit)
	case length*bitsEach > int64(in.BitLen()):
		return 0, bitpack.ErrShort
	}
	return int(length), in.Err()
}

func (n *node) readSlice(in *bitpack.Reader, base unsafe.Pointer) error {
	slice := n.value(base)
	slice.SetZero()
	length, err := n.readLength(in, n.elem.size.MinBits)
	if err != nil {
		return err
	}
	slice.Grow(length)
	slice.SetLen(length)
	slice.SetCap(length)
	return n.readElements(in, base)
}

func (n *node) readMap(in *bitpack.Reader, base unsafe.Pointer) error {
	m := n.value(base)
	m.SetZero()
	length, err := n.readLength(in, n.key.size.MinBits+n.elem.size.MinBits)
	if err != nil || length == 0 {
		return err
	}
	m.Set(reflect.MakeMapWithSize(n.typ, length))
	key, value := reflect.New(n.key.typ), reflect.New(n.elem.typ)
	for i := range length {
		if err := n.key.read(in, key.UnsafePointer()); err != nil {
			return err
		}
		if err := n.elem.read(in, value.UnsafePointer()); err != nil {
			return err
		}
		if m.SetMapIndex(key.Elem(), value.Elem()); m.Len() == i {
			return errors.New("a map repeats a key")
		}
		if n.key.size.Variable {
			in.Align()
		}
	}
	return nil
}
