package feed

// SkipTo starts the numbers of packets, segments and rounds at seq, for a simulation.
func (f *Feed) SkipTo(seq int64) {
	f.sender.SkipTo(seq)
	f.streams.SkipTo(seq)
	f.Status.Round = uint8(seq)
}
