package recording

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"syscall"

	"github.com/klauspost/compress/flate"
)

const (
	magic = "AFTERIMG"
	// version is that of the format that this release writes. It reads all up to it.
	version      = 1
	preambleSize = len(magic) + 4

	headSize, sumSize = 21, 4
	// maxBody bounds a block's body, before and after inflating, and so the size of a world.
	maxBody       = 128 << 20
	maxHeaderBody = 16 << 20
	maxTick       = 1 << 38
)

// The kinds of block.
const (
	headerBlock   = 'H'
	framesBlock   = 'F'
	snapshotBlock = 'S'
	playerBlock   = 'P'
	gapBlock      = 'G'
	endBlock      = 'E'
)

// A Span is the ticks from First to Last.
type Span struct{ First, Last int64 }

type block struct {
	kind byte
	Span
	offset, size int64 // of the whole block
	sumBefore    uint32
}

var le = binary.LittleEndian

// A blockWriter keeps the checksum that runs through a file, so that a block is valid only in its place.
// It writes nothing after its first error.
type blockWriter struct {
	to       io.Writer
	err      error
	sum      uint32
	deflater *flate.Writer
	buffer   bytes.Buffer
}

func (w *blockWriter) begin() {
	preamble := le.AppendUint32([]byte(magic), version)
	w.sum = crc32.ChecksumIEEE(preamble)
	w.deflater, _ = flate.NewWriter(nil, flate.DefaultCompression) // the level is valid
	w.write(preamble)
}

func (w *blockWriter) block(kind byte, span Span, body []byte) {
	w.buffer.Reset()
	w.buffer.Write(make([]byte, headSize))
	w.deflater.Reset(&w.buffer)
	_, _ = w.deflater.Write(body) // a bytes.Buffer does not fail
	_ = w.deflater.Close()

	data := w.buffer.Bytes()
	if max(len(body), len(data)-headSize) > maxBody {
		w.err = cmp.Or(w.err, errTooLarge)
	}
	data[0] = kind
	le.PutUint32(data[1:], uint32(len(data)-headSize))
	le.PutUint64(data[5:], uint64(span.First))
	le.PutUint64(data[13:], uint64(span.Last))
	w.sum = crc32.Update(w.sum, crc32.IEEETable, data)
	w.write(le.AppendUint32(data, w.sum))
}

func (w *blockWriter) write(data []byte) {
	if w.err == nil {
		_, w.err = bytes.NewReader(data).WriteTo(w.to) // for which a short write is an error too
	}
}

// sync returns the first error, or else makes what was written durable if the file can be synced.
func (w *blockWriter) sync() error {
	if file, ok := w.to.(interface{ Sync() error }); ok && w.err == nil {
		if err := file.Sync(); !errors.Is(err, syscall.EINVAL) { // which a pipe answers
			w.err = err
		}
	}
	return w.err
}

// readBlock returns the block at an offset with its deflated body, and the checksum after it.
func (f *File) readBlock(offset int64, sumBefore uint32) (b block, body []byte, sum uint32, err error) {
	head, err := f.read(offset, headSize)
	if err != nil {
		return b, nil, 0, err
	}
	length, first, last := int64(le.Uint32(head[1:])), le.Uint64(head[5:]), le.Uint64(head[13:])
	if length > maxBody || first > last || last > maxTick {
		return b, nil, 0, damaged("the block at byte %d is malformed", offset)
	}
	rest, err := f.read(offset+headSize, length+sumSize)
	if err != nil {
		return b, nil, 0, err
	}
	body = rest[:length]
	sum = crc32.Update(crc32.Update(sumBefore, crc32.IEEETable, head), crc32.IEEETable, body)
	if sum != le.Uint32(rest[length:]) {
		return b, nil, 0, damaged("the block at byte %d fails its checksum", offset)
	}
	return block{head[0], Span{int64(first), int64(last)}, offset, headSize + length + sumSize, sumBefore}, body, sum, nil
}

func (f *File) read(offset, length int64) ([]byte, error) {
	if offset+length > f.size {
		return nil, damaged("it stops short after byte %d, as after a crash or on a full disk", offset)
	}
	data := make([]byte, length)
	if n, err := f.from.ReadAt(data, offset); n < len(data) {
		return nil, damaged("byte %d cannot be read: %v", offset+int64(n), err)
	}
	return data, nil
}

func inflate(b block, body []byte, limit int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(flate.NewReader(bytes.NewReader(body)), int64(limit)+1))
	if err != nil || len(data) > limit {
		return nil, damaged("the block at byte %d does not inflate to %d bytes or fewer", b.offset, limit)
	}
	return data, nil
}
