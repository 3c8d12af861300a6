package feed

import (
	"time"

	"github.com/afterimage/afterimage/internal/link"
	"github.com/afterimage/afterimage/internal/wire"
)

func (f *Feed) hasMail() bool { return len(f.loose) > 0 || f.streams.Ready() }

// reserveForStreams returns the part of an allowance that entities must leave. While both have more to send than
// there is room for, each gets half.
func (f *Feed) reserveForStreams(allowance int, interval time.Duration) int {
	if !f.hasMail() {
		f.streamCredit = min(f.streamCredit, 0)
		return 0
	}
	// The credit goes by the rate, since the allowance is nothing while a large piece is being paid off.
	earned := int(float64(f.Budget.Rate())*interval.Seconds()+2) / 2
	f.streamCredit = min(f.streamCredit+earned, (allowance+1)/2)
	return max(f.streamCredit, 0)
}

// writeSegments fills a packet up to limit with about want bytes of mail and transfers, and returns how many it took.
func (f *Feed) writeSegments(w *Worker, n *note, limit, want int) (taken int) {
	const looseCost = wire.MaxSegmentCost - link.SegmentBytes
	out, start, last := &w.writer, w.writer.Len(), 0
	for ; out.Len()-start < want; last = out.Len() - start - taken {
		taken = out.Len() - start
		// While both wait, loose letters and segments get equal bytes.
		if len(f.loose) > 0 && (f.looseLead <= 0 || !f.streams.Ready()) {
			if out.Len()+len(f.loose[0])+looseCost > limit {
				break
			}
			out.Loose(f.loose[0])
			f.looseLead, f.loose = min(f.looseLead, 0)+len(f.loose[0]), f.loose[1:]
			continue
		}
		if !f.streams.Ready() || out.Len()+wire.MaxSegmentCost > limit {
			break
		}
		id, segment := f.streams.Next()
		out.Segment(id.Stream, segment)
		f.looseLead = max(f.looseLead-len(segment.Data), -link.SegmentBytes)
		n.segments, n.matters = append(n.segments, id), true
	}
	taken = out.Len() - start
	out.EndSegments()
	// Only the piece that overdrew the credit counts against later frames. The rest was room that entities left.
	f.streamCredit = max(f.streamCredit-taken, min(f.streamCredit, -link.SegmentBytes, -last))
	return taken
}
