// Package deflate deflates data when that makes it smaller, and inflates it within a limit.
//
// The data may come from a peer, so Decompress never holds more than its limit. Start reading at Compress.
package deflate

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/klauspost/compress/flate"
)

// Below this, deflate's own framing outweighs what it saves.
const minBytes = 24

var (
	writers = sync.Pool{New: func() any {
		w, _ := flate.NewWriter(nil, 5) // fails only for an unknown level
		return w
	}}
	readers = sync.Pool{New: func() any { return flate.NewReader(nil) }}
)

// Compress returns the compressed form of data, or false if that is no smaller.
func Compress(data []byte) ([]byte, bool) {
	if len(data) < minBytes {
		return nil, false
	}
	var out bytes.Buffer
	w := writers.Get().(*flate.Writer)
	defer writers.Put(w)
	w.Reset(&out)
	_, err := w.Write(data)
	if errors.Join(err, w.Close()) != nil || out.Len() >= len(data) {
		return nil, false
	}
	return out.Bytes(), true
}

// Decompress undoes Compress. It stops with an error as soon as the result passes maxBytes.
func Decompress(data []byte, maxBytes int) ([]byte, error) {
	r := readers.Get().(io.Reader)
	defer readers.Put(r)
	if err := r.(flate.Resetter).Reset(bytes.NewReader(data), nil); err != nil {
		return nil, err
	}
	out, err := io.ReadAll(io.LimitReader(r, int64(maxBytes)+1))
	if len(out) > maxBytes {
		return nil, fmt.Errorf("compressed data inflates past the limit of %d bytes", maxBytes)
	}
	return out, err
}
