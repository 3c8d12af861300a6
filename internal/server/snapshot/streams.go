package snapshot

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

func (s *Sender) hasMessages() bool { return len(s.unreliable) > 0 || s.streams.Ready() }

// reserveForStreams returns the part of an allowance that entities must leave. While both have more to send than
// there is room for, each gets half.
func (s *Sender) reserveForStreams(allowance int, interval time.Duration) int {
	if !s.hasMessages() {
		s.streamCredit = min(s.streamCredit, 0)
		return 0
	}
	// The credit goes by the rate, since the allowance is 0 while the budget is overdrawn.
	earned := int(float64(s.Budget.Rate())*interval.Seconds()+2) / 2
	s.streamCredit = min(s.streamCredit+earned, (allowance+1)/2)
	return max(s.streamCredit, 0)
}

// writeSegments fills a packet up to limit with about want bytes of messages and transfers, and returns how many it took.
func (s *Sender) writeSegments(w *Worker, n *packetMeta, limit, want int) (taken int) {
	const unreliableCost = wire.MaxSegmentCost - link.SegmentBytes
	out, start, last := &w.writer, w.writer.Len(), 0
	for ; out.Len()-start < want; last = out.Len() - start - taken {
		taken = out.Len() - start
		// While both wait, unreliable messages and segments get equal bytes.
		if len(s.unreliable) > 0 && (s.unreliableLead <= 0 || !s.streams.Ready()) {
			if out.Len()+len(s.unreliable[0])+unreliableCost > limit {
				break
			}
			out.Unreliable(s.unreliable[0])
			s.unreliableLead, s.unreliable = min(s.unreliableLead, 0)+len(s.unreliable[0]), s.unreliable[1:]
			continue
		}
		if !s.streams.Ready() || out.Len()+wire.MaxSegmentCost > limit {
			break
		}
		id, segment := s.streams.Next()
		out.Segment(id.Stream, segment)
		s.unreliableLead = max(s.unreliableLead-len(segment.Data), -link.SegmentBytes)
		n.segments, n.needsAck = append(n.segments, id), true
	}
	taken = out.Len() - start
	out.EndSegments()
	// Only the piece that overdrew the credit counts against later frames. The rest was room that entities left.
	s.streamCredit = max(s.streamCredit-taken, min(s.streamCredit, -link.SegmentBytes, -last))
	return taken
}

// Backlogged reports whether the last frame had no room for all that was due.
func (s *Sender) Backlogged() bool {
	for i := range s.streams.Out {
		if s.streams.Out[i].Unsent() > 0 {
			return true
		}
	}
	return s.wantsMore || s.packets.Room() <= 1
}
