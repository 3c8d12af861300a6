package feed

import (
	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

func (f *Feed) hasMail() bool { return len(f.loose) > 0 || f.streams.Ready() }

// reserveForStreams returns the part of an allowance that entities must leave. While both have more to send than
// there is room for, each gets half.
func (f *Feed) reserveForStreams(allowance int) int {
	if !f.hasMail() {
		f.streamCredit = min(f.streamCredit, 0)
		return 0
	}
	half := (allowance + 1) / 2
	f.streamCredit = min(f.streamCredit+half, half)
	return max(f.streamCredit, 0)
}

// writeSegments fills a packet up to limit with about want bytes of mail and transfers, and returns how many it took.
func (f *Feed) writeSegments(w *Worker, n *note, limit, want int) (taken int) {
	const looseCost = wire.MaxSegmentCost - link.SegmentBytes
	out, start := &w.writer, w.writer.Len()
	for len(f.loose) > 0 && out.Len()-start < want && out.Len()+len(f.loose[0])+looseCost <= limit {
		out.Loose(f.loose[0])
		f.loose = f.loose[1:]
	}
	for out.Len()-start < want && out.Len()+wire.MaxSegmentCost <= limit && f.streams.Ready() {
		id, segment := f.streams.Next()
		out.Segment(id.Stream, segment)
		n.segments, n.matters = append(n.segments, id), true
	}
	taken = out.Len() - start
	out.EndSegments()
	f.streamCredit = max(f.streamCredit-taken, -link.SegmentBytes)
	return taken
}
