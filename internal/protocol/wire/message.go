package wire

import (
	"encoding/binary"

	"github.com/afterimage/afterimage/internal/schema"
)

// The streams of a connection. Those from FirstChannel on are the schema's channels, in order.
const (
	// TransferStream carries records too large for a packet.
	TransferStream = iota
	// FieldStream carries the changes of reliable fields, and in both directions what prediction needs; see control.go.
	FieldStream
	FirstChannel
	// Unreliable stands for no stream: the message travels once, whole, in a packet.
	Unreliable = -1
)

// The types of message. Those from FirstMessage on are the schema's messages, in order.
const (
	// FieldsChanged names an entity, and holds its Viewer and its reliable lanes.
	FieldsChanged = iota
	// FieldsClosed names an entity whose reliable fields have no more changes to come.
	FieldsClosed
	FirstMessage
)

// UnreliableMargin is the part of a datagram that an unreliable message cannot use.
const UnreliableMargin = 256

// A NetID is one appearance of an entity on one client. The zero NetID is none.
type NetID struct {
	Slot int
	Born int64
}

// MaxNetIDBytes bounds a NetID's wire form, within LiveSlots.
const MaxNetIDBytes = schema.RefBytes

// A Message is a game's message, a request, a reply or a change of fields, in either direction.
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
func (m *Message) AppendHead(dst []byte) []byte {
	dst = AppendNumbers(dst, int64(m.Type)<<2|int64(bit(m.Failed)<<1|bit(m.Deflated)), m.Frame, int64(m.Call))
	return AppendNetIDs(AppendNetIDs(dst, m.Refs), m.Needs)
}

// MaxHeadBytes bounds the head of a message with a number of NetIDs.
func MaxHeadBytes(ids int) int { return 24 + ids*MaxNetIDBytes }

// MaxNeeds bounds a Message's Needs.
const MaxNeeds = 64

// ParseMessage reads a message, whose Body is part of data.
func ParseMessage(data []byte) (m Message, err error) {
	s := Scanner{Rest: data}
	form := s.Number(1 << 20)
	m.Type, m.Failed, m.Deflated = int(form>>2), form&2 != 0, form&1 != 0
	m.Frame, m.Call = s.Frame(), uint32(s.Number(1<<32-1))
	m.Refs, m.Needs, m.Body = s.NetIDs(nil, LiveSlots), s.NetIDs(nil, MaxNeeds), s.Rest
	return m, s.Err()
}

// StreamLimits returns the largest message of each stream, in one direction. It is 0 for a stream that has no use.
func StreamLimits(s *schema.Schema, fromClient bool) []int {
	limits := make([]int, FirstChannel+len(s.Channels))
	limits[FieldStream] = maxControlBytes
	for _, t := range s.Entities {
		for v := range schema.Viewer(schema.Viewers) {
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
