package snapshot

// SkipTo starts the numbers of packets, segments and rounds at seq, for a simulation.
func (s *Sender) SkipTo(seq int64) {
	s.packets.SkipTo(seq)
	s.streams.SkipTo(seq)
	s.Status.Round = uint8(seq)
}
