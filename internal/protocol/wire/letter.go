package wire

import (
	"encoding/binary"

	"github.com/afterimage/afterimage/internal/schema"
)

// The streams of a connection. Those from FirstChannel on are the schema's channels, in order.
const (
	// TransferStream carries records too large for a packet.
	TransferStream = iota
	// FieldStream carries the changes of reliable fields.
	FieldStream
	FirstChannel
	// Unreliable stands for no stream: the letter travels once, whole, in a packet.
	Unreliable = -1
)

// The types of letter. Those from FirstMessage on are the schema's messages, in order.
const (
	// FieldsChanged names an entity, and holds its Viewer and its reliable lanes.
	FieldsChanged = iota
	// FieldsClosed names an entity whose reliable fields have no more changes to come.
	FieldsClosed
	FirstMessage
)

// UnreliableMargin is the part of a datagram that a loose letter cannot use.
const UnreliableMargin = 256

// A NetID is one appearance of an entity on one client. The zero NetID is none.
type NetID struct {
	Slot int
	Born int64
}

// MaxNetIDBytes bounds a Name's wire form.
const MaxNetIDBytes = schema.RefBytes

// A Message is a message, a request, a reply or a change of fields, in either direction.
type Message struct {
	Type  int
	Frame int64  // in which the server sent it
	Call  uint32 // pairs a reply with its request
	// Deflated says that Body is compressed, and Failed that it is the text of an error.
	Deflated, Failed bool
	// Refs are the references in Body. The client waits until they are on screen, and until Needs are as of Frame.
	Refs, Needs []NetID
	Body        []byte
}

// AppendHead appends all but the Body, which follows and takes the rest.
func (l *Message) AppendHead(dst []byte) []byte {
	dst = binary.AppendUvarint(dst, uint64(l.Type)<<2|uint64(bit(l.Failed))<<1|uint64(bit(l.Deflated)))
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(l.Frame)), uint64(l.Call))
	return AppendNetIDs(AppendNetIDs(dst, l.Refs), l.Needs)
}

// MaxHeadBytes bounds the head of a letter with a number of names.
func MaxHeadBytes(names int) int { return 24 + names*MaxNetIDBytes }

// MaxNeeds bounds a Letter's Needs.
const MaxNeeds = 64

// ParseMessage reads a letter, whose Body is part of data.
func ParseMessage(data []byte) (l Message, err error) {
	s := Scanner{Rest: data}
	form := s.Number(1 << 20)
	l.Type, l.Failed, l.Deflated = int(form>>2), form&2 != 0, form&1 != 0
	l.Frame, l.Call = s.Frame(), uint32(s.Number(1<<32-1))
	l.Refs, l.Needs, l.Body = s.NetIDs(nil, MaxSlots), s.NetIDs(nil, MaxNeeds), s.Rest
	return l, s.Err()
}

// AppendNetID appends a Name.
func AppendNetID(dst []byte, n NetID) []byte {
	if dst = binary.AppendUvarint(dst, uint64(n.Born)); n.Born != 0 {
		dst = binary.AppendUvarint(dst, uint64(n.Slot))
	}
	return dst
}

// AppendNetIDs appends a count and the names.
func AppendNetIDs(dst []byte, names []NetID) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(names)))
	for _, n := range names {
		dst = AppendNetID(dst, n)
	}
	return dst
}

// AppendNumbers appends a varint for each.
func AppendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

// AppendBytes appends a length and the bytes.
func AppendBytes(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// AppendLanes appends lanes, whose count the reader knows.
func AppendLanes(dst []byte, lanes []int32) []byte {
	for _, lane := range lanes {
		dst = binary.AppendVarint(dst, int64(lane))
	}
	return dst
}

// StreamLimits returns the largest parcel of each stream, in one direction. It is 0 for a stream that has no use.
func StreamLimits(s *schema.Schema, fromClient bool) []int {
	limits := make([]int, FirstChannel+len(s.Channels))
	for _, t := range s.Entities {
		for v := range schema.Teammate + 1 {
			if l := t.Layout(v); !fromClient {
				limits[TransferStream] = max(limits[TransferStream], MaxRecordBytes(l))
				limits[FieldStream] = max(limits[FieldStream], MaxHeadBytes(1)+1+binary.MaxVarintLen32*len(l.Reliable))
			}
		}
	}
	for _, m := range s.Messages {
		if m.Delivery == schema.Reliable && (!fromClient || m.Sender != schema.ServerOnly) {
			limit := &limits[FirstChannel+m.Channel]
			*limit = max(*limit, max(m.MaxBytes, MaxReasonBytes)+MaxHeadBytes(MaxNeeds))
		}
	}
	return limits
}
