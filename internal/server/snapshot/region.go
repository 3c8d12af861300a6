package snapshot

import (
	"maps"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// SendRegionStatus queues a notice.
func (s *Sender) SendRegionStatus(n *wire.RegionStatus) {
	s.streams.Out[len(s.streams.Out)-1].Push(0, n.Marshal())
}

// RegionStatusPending reports whether the client has yet to acknowledge more than a few notices.
func (s *Sender) RegionStatusPending() bool {
	return s.streams.Held(len(s.streams.Out)-1) > wire.MaxRegionStatusBytes
}

// MessagesDelivered reports whether the client has every reliable message and notice.
func (s *Sender) MessagesDelivered() bool {
	return s.postedBytes == 0 && s.streams.Held(wire.FirstChannel) == 0
}

// Relevance returns a copy of what SetRelevance was told.
func (s *Sender) Relevance() map[uint64]float32 { return maps.Clone(s.relevance) }
