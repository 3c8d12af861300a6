package wire

import (
	"encoding/binary"

	"github.com/afterimage/afterimage/internal/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// An Intro opens a Whole record.
type Intro struct {
	Type   int
	Viewer schema.Viewer
	// Floor is the oldest frame that later records may build on: that of the appearance, or of the last change of
	// Viewer, since rows from before it have another layout.
	Floor int64
}

// Code codes the Intro of a record in a given frame, for an appearance that began at born.
func (in *Intro) Code(p *entropy.Phrase, types int, born, frame int64) {
	in.Type = int(p.Uniform(uint32(in.Type), uint32(types-1)))
	if !p.Flag(in.Viewer != 0 || in.Floor != born, entropy.Certain/16) {
		in.Viewer, in.Floor = 0, born
		return
	}
	in.Viewer = schema.Viewer(p.Uniform(uint32(in.Viewer), uint32(schema.Teammate)))
	age := uint64(frame - in.Floor)
	age = uint64(p.Natural(uint32(age>>31)))<<31 | uint64(p.Natural(uint32(age&longCount)))
	if age > uint64(frame-born) {
		p.Fail()
	}
	in.Floor = frame - int64(age)
}

// ChanceOfNewRefs goes with the flag that says whether a record holds its references.
const ChanceOfNewRefs = entropy.Certain / 16

// CodeRefs codes a list of references. Each is its target's slot plus one, or 0 if the client sees no target.
func CodeRefs(p *entropy.Phrase, refs []uint32, most int) []uint32 {
	count := p.Bounded(len(refs), most)
	for i := 0; i < count && !p.Failed(); i++ {
		if p.Reading() {
			refs = append(refs, 0)
		}
		refs[i] = uint32(p.Bounded(int(refs[i]), MaxSlots))
	}
	return refs
}

// TransferStream is the stream that carries records too large for a packet.
const TransferStream = 0

// A Transfer heads such a record.
type Transfer struct {
	Slot, Born, Frame int64
	// Base is the frame of the one sample that the record is a Delta against, or 0 if it is Whole.
	Base int64
}

// TransferLag is the most frames by which a Transfer's Base may trail what was sent since. A client keeps that many
// samples of any entity that can be large.
const TransferLag = 64

// InlineBytes is the size up to which a record always travels in a packet.
const InlineBytes = 200

// MaxRecordBytes bounds the size of a layout's records, a Transfer included.
func MaxRecordBytes(l *schema.Layout) int {
	const fixed, perLane, perRef, perBlob = 64, 10, 4, 32
	size := fixed + perLane*l.Width() + perRef*l.MaxRefs
	if l.MaxInitialBytes > 0 {
		size += perBlob + 2*l.MaxInitialBytes
	}
	for _, blob := range l.Blobs {
		size += perBlob + 2*blob.MaxBytes
	}
	return size
}

// Append appends the Transfer's wire form.
func (t Transfer) Append(dst []byte) []byte {
	for _, v := range [...]int64{t.Slot, t.Born, t.Frame, t.Base} {
		dst = binary.AppendUvarint(dst, uint64(v))
	}
	return dst
}

// Parse reads a Transfer from the front of a parcel and returns the record.
func (t *Transfer) Parse(parcel []byte) (record []byte, ok bool) {
	for _, field := range [...]*int64{&t.Slot, &t.Born, &t.Frame, &t.Base} {
		v, n := binary.Uvarint(parcel)
		if n <= 0 || v > maxFrame {
			return nil, false
		}
		*field, parcel = int64(v), parcel[n:]
	}
	return parcel, t.Slot < MaxSlots && 0 < t.Born && t.Born <= t.Frame && t.Base < t.Frame
}
