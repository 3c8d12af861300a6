package wire

// SkipTo is link.Receiver.SkipTo for a server's packets.
func (in *PacketReader) SkipTo(seq int64) {
	in.Receiver.SkipTo(seq)
	*in.modelOf(seq), in.oldestBasis = in.start, seq
}
