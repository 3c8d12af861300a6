package wire

import (
	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/link"
)

// Status is what the server tells a client about the connection. It is part of the Model, so it is sent exactly
// while it differs from the basis's, and needs no resending of its own.
type Status struct {
	RoundTripMillis uint16
	// Loaded is set once the client has everything that it could see when it joined.
	Loaded bool
}

// Extras writes the status, if it is news.
func (w *Writer) Extras(status Status) {
	if w.Flag(&w.Model.extras, status != w.Model.Status); status == w.Model.Status {
		return
	}
	w.Model.Status = status
	w.Bits(uint32(status.RoundTripMillis), 16)
	w.Bits(bit(status.Loaded), 1)
}

// Extras reads the status.
func (r *Reader) Extras() Status {
	if r.Flag(&r.Model.extras) {
		r.Model.Status = Status{RoundTripMillis: uint16(r.Bits(16)), Loaded: r.Bits(1) != 0}
	}
	return r.Model.Status
}

func bit(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// MaxSegmentCost bounds the bytes that one segment takes in a packet.
const MaxSegmentCost = link.SegmentBytes + 6 + 18*entropy.MaxFlagBits/8

// Segment writes a piece of a stream.
func (w *Writer) Segment(stream int, s link.Segment) {
	w.Flag(&w.Model.segment, true)
	w.Count(&w.Model.id, uint32(stream))
	w.Bits(uint32(s.Seq), link.SegmentSeqBits)
	w.Bits(uint32(s.Ending)<<8|uint32(len(s.Data)), 10)
	w.Bytes(s.Data)
}

// EndSegments follows the last segment.
func (w *Writer) EndSegments() { w.Flag(&w.Model.segment, false) }

// Segment reads the next segment, if there is one, with its data in buf.
func (r *Reader) Segment(buf *[link.SegmentBytes]byte) (stream int, s link.Segment, ok bool) {
	if !r.Flag(&r.Model.segment) {
		return 0, s, false
	}
	stream, s.Seq = int(r.Count(&r.Model.id)&longCount), int64(r.Bits(link.SegmentSeqBits))
	form := r.Bits(10)
	if s.Ending = link.Ending(form >> 8); s.Ending > link.Withdrawn {
		r.Fail()
	}
	s.Data = r.Bytes(buf[:0], int(form&0xff))
	return stream, s, !r.Failed()
}
