package link

import "slices"

// Streams is a set of reliable streams that share one link, and take turns on it so that none holds up another.
type Streams struct {
	Out  []OutStream
	turn int
}

// NewStreams returns the sending end of some streams, whose segments are numbered from first.
func NewStreams(count int, first int64) Streams {
	return Streams{Out: slices.Repeat([]OutStream{{first: first}}, count)}
}

// NewInStreams returns their receiving end.
func NewInStreams(count int, first int64) []InStream {
	return slices.Repeat([]InStream{{next: first}}, count)
}

// A SegmentID is what a packet's note keeps of a segment.
type SegmentID struct {
	Stream int
	Seq    int64
}

// Ready reports whether Next has a segment.
func (s *Streams) Ready() bool {
	for range s.Out {
		if s.turn >= len(s.Out) {
			s.turn = 0
		}
		if s.Out[s.turn].Ready() {
			return true
		}
		s.turn++
	}
	return false
}

// Next returns a segment of the stream whose turn it is. It must follow a Ready that returned true.
func (s *Streams) Next() (SegmentID, Segment) {
	stream := s.turn
	s.turn++
	segment := s.Out[stream].Next()
	return SegmentID{stream, segment.Seq}, segment
}

// Lost has segments sent again.
func (s *Streams) Lost(ids []SegmentID) {
	for _, id := range ids {
		s.Out[id.Stream].Lost(id.Seq)
	}
}

// Acked notes that segments have arrived, and calls delivered, if set, for each tagged parcel that the peer now holds.
func (s *Streams) Acked(ids []SegmentID, delivered func(tag uint64)) {
	for _, id := range ids {
		s.Out[id.Stream].Acked(id.Seq, delivered)
	}
}

// Held returns the memory that all streams from the given one on still hold.
func (s *Streams) Held(from int) (bytes int) {
	for i := from; i < len(s.Out); i++ {
		bytes += s.Out[i].Held()
	}
	return bytes
}
