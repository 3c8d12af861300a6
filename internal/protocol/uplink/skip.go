package uplink

import "github.com/afterimage/afterimage/internal/protocol/link"

// SkipTo starts the numbers of packets and segments at seq, at both ends, for a simulation.
func SkipTo(s *Sender, r *Reader, seq int64) {
	s.sender.SkipTo(seq)
	s.SkipTo(seq)
	r.receiver, r.streams = new(link.Receiver), make([]link.InStream, len(s.Out))
	r.receiver.SkipTo(seq)
	link.SkipStreams(r.streams, seq)
}
