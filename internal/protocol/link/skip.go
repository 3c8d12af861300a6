package link

// The methods in this file are for simulations, which start both ends of an unused link near a wrap of its counters.

// SkipTo has packet seq stand for the start, in place of packet 0.
func (s *Sender[N]) SkipTo(seq int64) { s.acked = seq; s.basis.Seq, s.last = seq, seq }

// SkipTo matches the Sender's.
func (r *Receiver) SkipTo(seq int64) {
	r.seen[seq%ReceiveWindow].seq, r.newest, r.confirmed = seq, seq, seq
}

// SkipTo gives each stream's first segment a number.
func (s *Streams) SkipTo(seq int64) {
	for i := range s.Out {
		s.Out[i].first = seq
	}
}

// SkipStreams matches Streams.SkipTo.
func SkipStreams(streams []InStream, seq int64) {
	for i := range streams {
		streams[i].next = seq
	}
}
