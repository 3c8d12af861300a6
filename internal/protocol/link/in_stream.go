package link

import (
	"errors"
	"fmt"
	"slices"
)

// An InStream puts an OutStream's messages together again.
type InStream struct {
	early   map[int64]Segment
	next    int64
	partial []byte
}

// NewInStreams returns the receiving end of some streams, whose segments are numbered from first.
func NewInStreams(count int, first int64) []InStream {
	return slices.Repeat([]InStream{{next: first}}, count)
}

// Add takes a copy of a segment, of whose Seq only the low SegmentSeqBits count. It calls deliver for each message
// that is now complete, which may keep the bytes.
func (s *InStream) Add(segment Segment, maxMessageBytes int, deliver func([]byte) error) error {
	const spare = 64 - SegmentSeqBits
	ahead := (segment.Seq - s.next) << spare >> spare
	switch {
	case ahead < 0:
		return nil
	case ahead >= streamWindow:
		return errors.New("a segment is beyond its stream's window")
	case ahead > 0:
		if s.early == nil {
			s.early = map[int64]Segment{}
		}
		segment.Data = slices.Clone(segment.Data)
		s.early[s.next+ahead] = segment
		return nil
	}
	for ok := true; ok; segment, ok = s.early[s.next] {
		delete(s.early, s.next)
		s.next++
		if len(s.partial)+len(segment.Data) > maxMessageBytes {
			return fmt.Errorf("a message is over the limit of %d bytes", maxMessageBytes)
		}
		s.partial = append(s.partial, segment.Data...)
		if segment.Ending == More {
			continue
		}
		whole := s.partial
		s.partial = nil
		if segment.Ending == Last {
			if err := deliver(whole); err != nil {
				return err
			}
		}
	}
	return nil
}
