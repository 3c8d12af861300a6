package snapshot

import (
	"maps"

	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

// AddNoticeStream gives a region's client its last stream.
func (s *Sender) AddNoticeStream() { s.streams.Out = append(s.streams.Out, link.OutStream{}) }

// Notify queues a notice.
func (s *Sender) Notify(n *wire.Notice) { s.streams.Out[len(s.streams.Out)-1].Push(0, n.Marshal()) }

// NoticesWait reports whether the client has yet to acknowledge more than a few notices.
func (s *Sender) NoticesWait() bool {
	return s.streams.Held(len(s.streams.Out)-1) > wire.MaxNoticeBytes
}

// MailDelivered reports whether the client has every reliable message and notice.
func (s *Sender) MailDelivered() bool {
	return s.postedBytes == 0 && s.streams.Held(wire.FirstChannel) == 0
}

// Relevance returns a copy of what SetRelevance was told.
func (s *Sender) Relevance() map[uint64]float32 { return maps.Clone(s.relevance) }
