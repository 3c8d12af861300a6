package wire

import (
	"errors"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

const (
	// The header names its basis modulo basisCodes, and spends the one code left over on disconnects.
	basisBits  = 11
	basisCodes = 1<<basisBits - 1

	// A packet whose basis is this much older than one already seen is dropped. That bounds what a client must keep.
	lateBasis = 500 * time.Millisecond
	maxFrame  = 1 << 45
)

// ErrDamaged reports a packet that no peer of this version writes.
var ErrDamaged = errors.New("the peer sent a packet that cannot be decoded")

// Header starts a packet. model is a copy of the basis's, and becomes this packet's.
func (w *Writer) Header(model *Model, basis, seq, frame int64) {
	w.Model, w.next = model, 0
	w.Bits(uint32(basis%basisCodes), basisBits)
	w.Count(&model.seq, uint32(seq-basis-1))
	// With one packet to a frame, frames advance as packets do.
	slip := frame - model.Frame - (seq - basis)
	w.long(&model.frame, uint64(slip<<1^slip>>63))
	model.Frame = frame
}

// A Header is the start of a packet, as read.
type Header struct {
	Frame, BasisFrame int64
	// Arrival is this packet's, and Known that of its basis: what arrived no later is what the server built on.
	Arrival, Known link.Arrival
	// Fresh is set for the first packet to arrive of a frame.
	Fresh bool
}

// A PacketReader admits a server's packets on the client and acknowledges them.
type PacketReader struct {
	link.Receiver
	Reader

	models      [link.ReceiveWindow]Model
	scratch     Model
	horizon     link.Arrival
	lateFrames  int64
	oldestBasis int64
	frames      [64]int64 // those seen lately
}

// NewPacketReader returns a PacketReader that has seen nothing.
func NewPacketReader(cadence clock.Cadence, firstSeq int64) *PacketReader {
	r := &PacketReader{lateFrames: int64(cadence.Frames(lateBasis)) + 1, oldestBasis: firstSeq}
	r.Start(firstSeq)
	*r.modelOf(firstSeq) = NewModel()
	return r
}

// Open reads a packet's header, and leaves the Reader after it. It returns false for a duplicate or a packet that
// comes too late, and a DisconnectError for a disconnect.
func (r *PacketReader) Open(packet []byte, at time.Time) (Header, bool, error) {
	r.Reset(packet)
	r.next = 0
	code := int64(r.Bits(basisBits))
	if code == basisCodes {
		return Header{}, false, &DisconnectError{TrimReason(string(r.Bytes(nil, int(r.Bits(8)))))}
	}
	basis := r.Newest() - ((r.Newest()-code)%basisCodes+basisCodes)%basisCodes
	known, ok := r.ArrivalOf(basis)
	if !ok || basis < r.oldestBasis {
		return Header{}, false, nil
	}

	r.scratch = *r.modelOf(basis)
	basisFrame := r.scratch.Frame
	ahead := int64(r.Count(&r.scratch.seq)) + 1
	slip := r.long(&r.scratch.frame)
	seq, frame := basis+ahead, basisFrame+ahead+(int64(slip>>1)^-int64(slip&1))
	if r.Failed() || ahead > link.Window || frame < max(basisFrame, 1) || frame > maxFrame {
		return Header{}, false, ErrDamaged
	}
	if !r.Wants(seq) {
		return Header{}, false, nil
	}

	r.Model = r.modelOf(seq)
	*r.Model = r.scratch
	r.Model.Frame = frame
	r.forgetBases(basis, basisFrame)
	seen := &r.frames[frame%int64(len(r.frames))]
	header := Header{frame, basisFrame, r.Accept(seq, basis, at), known, *seen != frame}
	*seen = frame
	return header, true, nil
}

// Horizon returns the earliest Known that a future packet can have.
func (r *PacketReader) Horizon() link.Arrival { return r.horizon }

func (r *PacketReader) forgetBases(basis, basisFrame int64) {
	for ; r.oldestBasis < basis; r.oldestBasis++ {
		_, ok := r.ArrivalOf(r.oldestBasis)
		if ok && r.modelOf(r.oldestBasis).Frame >= basisFrame-r.lateFrames && basis-r.oldestBasis < link.Window/2 {
			break
		}
	}
	// A packet that was overtaken never becomes a basis, and arrived after some that may.
	r.horizon, _ = r.ArrivalOf(basis)
	for seq := r.oldestBasis; seq < basis; seq++ {
		if arrival, ok := r.ArrivalOf(seq); ok {
			r.horizon = min(r.horizon, arrival)
		}
	}
}

func (r *PacketReader) modelOf(seq int64) *Model { return &r.models[seq%link.ReceiveWindow] }
