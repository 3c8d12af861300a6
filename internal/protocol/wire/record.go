package wire

import (
	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

// A RecordHeader opens a Whole record.
type RecordHeader struct {
	Type   int
	Viewer schema.Viewer
	// OldestBaseline is the oldest frame that later records may build on: that of the appearance, or of the last
	// change of Viewer, since rows from before it have another layout.
	OldestBaseline int64
	// Delegated says that the client has authority over the entity, under a grant that OldestBaseline identifies.
	Delegated bool
	// Asleep says that the server's steps skip an entity which the client predicts. A change raises OldestBaseline.
	Asleep bool
	// Origin is the OriginKey of an entity that this client's own step spawned, or 0.
	Origin int64
}

const originOrdinals = 64

// OriginKey names the n-th entity of a type that a client's input of a tick spawned. It is 0 if there are too many.
func OriginKey(tick int64, n int) int64 {
	if n >= originOrdinals {
		return 0
	}
	return tick*originOrdinals + int64(n)
}

// OriginTick returns the tick of an OriginKey.
func OriginTick(key int64) int64 { return key / originOrdinals }

func codeLong(c *entropy.SymbolCoder, v uint64) uint64 {
	return uint64(c.Natural(uint32(v>>31))&longCount)<<31 | uint64(c.Natural(uint32(v&longCount))&longCount)
}

// Code codes the RecordHeader of a record in a given frame, for an appearance that began at born.
func (h *RecordHeader) Code(c *entropy.SymbolCoder, types int, born, frame int64) {
	h.Type = int(c.Uniform(uint32(h.Type), uint32(types-1)))
	if !c.Flag(h.Viewer != 0 || h.OldestBaseline != born || h.Delegated || h.Asleep || h.Origin != 0, entropy.Certain/16) {
		*h = RecordHeader{Type: h.Type, OldestBaseline: born}
		return
	}
	h.Viewer = schema.Viewer(c.Uniform(uint32(h.Viewer), schema.Viewers-1))
	age := codeLong(c, uint64(frame-h.OldestBaseline))
	if age > uint64(frame-born) {
		c.Fail()
	}
	h.OldestBaseline, h.Delegated = frame-int64(age), c.Flag(h.Delegated, entropy.Certain/4)
	h.Asleep = c.Flag(h.Asleep, entropy.Certain/4)
	if c.Flag(h.Origin != 0, entropy.Certain/2) {
		h.Origin = int64(codeLong(c, uint64(h.Origin)))
	}
}

// CodeRefs codes a list of references. Each is its target's slot plus one, or 0 if the client sees no target.
func CodeRefs(c *entropy.SymbolCoder, refs []uint32, most int) []uint32 {
	count := c.Bounded(len(refs), most)
	for i := 0; i < count && !c.Failed(); i++ {
		if c.Reading() {
			refs = append(refs, 0)
		}
		refs[i] = uint32(c.Bounded(int(refs[i]), MaxSlots))
	}
	return refs
}

// A Transfer heads a record that is too large for a packet.
type Transfer struct {
	Slot, Born, Frame int64
	// Base is the frame of the one sample that the record is a Delta against, or 0 if it is Whole.
	Base int64
	// HasRefs is 1 if a Delta is followed by the references.
	HasRefs int64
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
	return AppendNumbers(dst, t.Slot, t.Born, t.Frame, t.Base, t.HasRefs)
}

// Parse reads a Transfer from the front of a message and returns the record.
func (t *Transfer) Parse(message []byte) (record []byte, ok bool) {
	s := Scanner{Rest: message}
	*t = Transfer{s.Number(MaxSlots - 1), s.Frame(), s.Frame(), s.Frame(), s.Frame()}
	return s.Rest, s.Err() == nil && 0 < t.Born && t.Born <= t.Frame && t.Base < t.Frame
}
