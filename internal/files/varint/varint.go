// Package varint reads the varints, counts and bytes that the stored formats are made of. Stored data may be damaged,
// so a Reader never reads past its end, and gives zeros once it has failed: check Err after a whole value.
package varint

import (
	"encoding/binary"
	"errors"
)

var errDamaged = errors.New("the data is damaged")

// A Reader reads from the front of Rest.
type Reader struct {
	Rest []byte
	Err  error
}

// Fail ends the reading, and keeps the first error.
func (r *Reader) Fail(err error) {
	r.Rest = nil
	if r.Err == nil {
		r.Err = err
	}
}

// Require fails unless the data is as it must be, and reports whether the Reader is still sound.
func (r *Reader) Require(ok bool) bool {
	if !ok {
		r.Fail(errDamaged)
	}
	return r.Err == nil
}

// Uint reads a uvarint.
func (r *Reader) Uint() uint64 {
	v, n := binary.Uvarint(r.Rest)
	if r.Require(n > 0) {
		r.Rest = r.Rest[n:]
	}
	return v
}

// Int reads a zigzag varint.
func (r *Reader) Int() int64 {
	v := r.Uint()
	return int64(v>>1) ^ -int64(v&1)
}

// UpTo reads a uvarint that must not exceed most.
func (r *Reader) UpTo(most int64) int64 {
	if v := r.Uint(); r.Require(most >= 0 && v <= uint64(most)) {
		return int64(v)
	}
	return 0
}

// Count reads how many things follow, of a byte or more each.
func (r *Reader) Count() int {
	if n := r.Uint(); r.Require(n <= uint64(len(r.Rest))) {
		return int(n)
	}
	return 0
}

// Take reads n bytes, which share the data.
func (r *Reader) Take(n int) (taken []byte) {
	if !r.Require(n <= len(r.Rest)) {
		return make([]byte, n)
	}
	taken, r.Rest = r.Rest[:n], r.Rest[n:]
	return taken
}

// Text reads a length and that many bytes.
func (r *Reader) Text() string { return string(r.Take(r.Count())) }
