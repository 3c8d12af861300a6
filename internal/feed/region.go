package feed

import (
	"maps"

	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

// AddNoticeStream gives the feed of a region's client its last stream.
func (f *Feed) AddNoticeStream() { f.streams.Out = append(f.streams.Out, link.OutStream{}) }

// Notify queues a notice.
func (f *Feed) Notify(n *wire.Notice) { f.streams.Out[len(f.streams.Out)-1].Push(0, n.Marshal()) }

// NoticesWait reports whether the client has yet to acknowledge more than a few notices.
func (f *Feed) NoticesWait() bool { return f.streams.Held(len(f.streams.Out)-1) > wire.MaxNoticeBytes }

// MailDelivered reports whether the client has every reliable message and notice.
func (f *Feed) MailDelivered() bool {
	return f.postedBytes == 0 && f.streams.Held(wire.FirstChannel) == 0
}

// Relevance returns a copy of what SetRelevance was told.
func (f *Feed) Relevance() map[uint64]float32 { return maps.Clone(f.relevance) }
