package wire

import (
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

// MaxSegmentCost bounds the bytes that one segment takes in a packet.
const MaxSegmentCost = link.SegmentBytes + 6 + 18*entropy.MaxFlagBits/8

const unreliableLengthBits = 11

// Segment writes a piece of a stream.
func (w *Writer) Segment(stream int, s link.Segment) {
	w.Flag(&w.Model.segment, true)
	w.Count(&w.Model.id, uint32(stream+1))
	w.Bits(uint32(s.Seq), link.SegmentSeqBits)
	w.Bits(uint32(s.Ending)<<8|uint32(len(s.Data)), 10)
	w.Bytes(s.Data)
}

// Unreliable writes a whole message among the segments.
func (w *Writer) Unreliable(message []byte) {
	w.Flag(&w.Model.segment, true)
	w.Count(&w.Model.id, Unreliable+1)
	w.Bits(uint32(len(message)), unreliableLengthBits)
	w.Bytes(message)
}

// EndSegments follows the last segment.
func (w *Writer) EndSegments() { w.Flag(&w.Model.segment, false) }

// Segment reads the next segment, if there is one, with its data in buf. An unreliable message's data is its own.
func (r *Reader) Segment(buf *[link.SegmentBytes]byte) (stream int, s link.Segment, ok bool) {
	if !r.Flag(&r.Model.segment) {
		return 0, s, false
	}
	if stream = int(r.Count(&r.Model.id)&longCount) - 1; stream == Unreliable {
		s.Data = r.Bytes(nil, int(r.Bits(unreliableLengthBits)))
		return stream, s, !r.Failed()
	}
	s.Seq = int64(r.Bits(link.SegmentSeqBits))
	form := r.Bits(10)
	if s.Ending = link.Ending(form >> 8); s.Ending > link.Withdrawn {
		r.Fail()
	}
	s.Data = r.Bytes(buf[:0], int(form&0xff))
	return stream, s, !r.Failed()
}
