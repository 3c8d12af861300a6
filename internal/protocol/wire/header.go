package wire

import (
	"errors"
	"strings"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

const (
	// The header names its basis modulo basisCodes, and spends the one code left over on goodbyes.
	basisBits  = 11
	basisCodes = 1<<basisBits - 1

	// MaxReasonBytes bounds the text of a goodbye.
	MaxReasonBytes = 255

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

// AppendServerDisconnect appends a server's last packet.
func AppendServerDisconnect(dst []byte, reason string) []byte {
	reason = TrimReason(reason)
	var e entropy.Encoder
	e.Reset(len(reason) + 8)
	e.Bits(basisCodes, basisBits)
	e.Bits(uint32(len(reason)), 8)
	e.Bytes([]byte(reason))
	return append(dst, e.Finish()...)
}

// TrimReason makes a reason valid text of at most MaxReasonBytes.
func TrimReason(reason string) string {
	return strings.ToValidUTF8(reason[:min(len(reason), MaxReasonBytes)], "")
}

// A Header is the start of a packet, as read.
type Header struct {
	Frame, BasisFrame int64
	// Arrival is this packet's, and Known that of its basis: what arrived no later is what the server built on.
	Arrival, Known link.Arrival
	// Fresh is set for the first packet to arrive of a frame.
	Fresh bool
}

// An PacketReader admits a server's packets on the client and acknowledges them.
type PacketReader struct {
	link.Receiver
	Reader

	models      [link.ReceiveWindow]Model
	start       Model
	scratch     Model
	horizon     link.Arrival
	lateFrames  int64
	oldestBasis int64
	frames      [64]int64 // those seen lately
}

// NewPacketReader returns an Intake that has seen nothing.
func NewPacketReader(cadence clock.Cadence, firstSeq int64) *PacketReader {
	in := &PacketReader{start: NewModel(), lateFrames: int64(cadence.Frames(lateBasis)) + 1, oldestBasis: firstSeq}
	in.Receiver.Start(firstSeq)
	*in.modelOf(firstSeq) = in.start
	return in
}

// Open reads a packet's header, and leaves the Reader after it. It returns false for a duplicate or a packet that
// comes too late, and a Goodbye as an error.
func (in *PacketReader) Open(packet []byte, at time.Time) (Header, bool, error) {
	in.Reset(packet)
	in.next = 0
	code := int64(in.Bits(basisBits))
	if code == basisCodes {
		return Header{}, false, &DisconnectError{TrimReason(string(in.Bytes(nil, int(in.Bits(8)))))}
	}
	basis := in.Newest() - ((in.Newest()-code)%basisCodes+basisCodes)%basisCodes
	known, ok := in.ArrivalOf(basis)
	if !ok || basis < in.oldestBasis {
		return Header{}, false, nil
	}

	in.scratch = *in.modelOf(basis)
	basisFrame := in.scratch.Frame
	ahead := int64(in.Count(&in.scratch.seq)) + 1
	slip := in.long(&in.scratch.frame)
	seq, frame := basis+ahead, basisFrame+ahead+(int64(slip>>1)^-int64(slip&1))
	if in.Failed() || ahead > link.Window || frame < max(basisFrame, 1) || frame > maxFrame {
		return Header{}, false, ErrDamaged
	}
	if !in.Wants(seq) {
		return Header{}, false, nil
	}

	in.Model = &in.models[seq%link.ReceiveWindow]
	*in.Model = in.scratch
	in.Model.Frame = frame
	in.forgetBases(basis, basisFrame)
	seen := &in.frames[frame%int64(len(in.frames))]
	header := Header{frame, basisFrame, in.Accept(seq, basis, at), known, *seen != frame}
	*seen = frame
	return header, true, nil
}

// Horizon returns the earliest Known that a future packet can have.
func (in *PacketReader) Horizon() link.Arrival { return in.horizon }

func (in *PacketReader) forgetBases(basis, basisFrame int64) {
	for ; in.oldestBasis < basis; in.oldestBasis++ {
		_, ok := in.ArrivalOf(in.oldestBasis)
		if ok && in.modelOf(in.oldestBasis).Frame >= basisFrame-in.lateFrames && basis-in.oldestBasis < link.Window/2 {
			break
		}
	}
	// A packet that was overtaken never becomes a basis, and arrived after some that may.
	in.horizon, _ = in.ArrivalOf(basis)
	for seq := in.oldestBasis; seq < basis; seq++ {
		if arrival, ok := in.ArrivalOf(seq); ok {
			in.horizon = min(in.horizon, arrival)
		}
	}
}

func (in *PacketReader) modelOf(seq int64) *Model {
	if seq == 0 {
		return &in.start
	}
	return &in.models[seq%link.ReceiveWindow]
}
