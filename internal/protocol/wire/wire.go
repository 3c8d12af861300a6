// Package wire is the packet format, as docs/protocol.md describes it. Each part's writer stands beside its reader.
//
// A server's packet is coded only against what the client has acknowledged, so it decodes whatever else was lost.
// Start reading at Model, and then at Writer.Header and PacketReader.Open.
//
// An acknowledgement describes the client as it was when its newest packet arrived, and never changes. So a slot that
// does as expected need not be named at all. Each packet's Model starts from the one that its basis ended with, and
// learns only from that client's packets, so it survives loss and can leak nothing. Rest and teleports are a lane of
// the row, and survive loss as any change does.
package wire

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// Version changes with anything that a peer could notice in the format or its models.
const Version = 4

// IdleInterval is how often a server sends with nothing to say, for the client's clock and the round trip.
const IdleInterval = 250 * time.Millisecond

// The most entities that a client can see at once: across a network, and in playing a recording.
const (
	LiveSlots = 1 << 16
	MaxSlots  = 1 << 22
)

// A Model is the state that a packet is coded with. Each packet starts from the Model that its basis ended with,
// which both ends have whatever was lost. It learns only from this client's own packets, so it can leak nothing.
type Model struct {
	Frame  int64
	Status Status

	ops                      [situations][opCount - 1]entropy.Prob
	seq, frame, age, id      entropy.CountModel
	arrivalSkip, skip        entropy.Mean
	extras, segment, arrival entropy.Prob
	known, resumes, period   entropy.Prob
	exception                [2]entropy.Prob // the first in a packet, and the later ones
}

// NewModel returns the Model of packet 0.
func NewModel() Model {
	const seldom, mostly = entropy.Even / 8, entropy.Even / 8 * 15
	counts := entropy.NewCountModel()
	m := Model{
		seq: counts, frame: counts, age: counts, id: counts, arrivalSkip: 8, skip: 32,
		extras: seldom, segment: seldom, arrival: seldom, known: mostly, resumes: seldom, period: entropy.Even,
		exception: [...]entropy.Prob{entropy.Even, entropy.Even},
	}
	for s := range m.ops {
		for rank := range m.ops[s] {
			m.ops[s][rank] = entropy.Even
		}
	}
	return m
}

// A Writer writes a server's packet. The order is Header, Extras, segments, arrivals, then the known slots.
type Writer struct {
	entropy.Encoder
	Model *Model
	next  int   // the slot after the last arrival, or the last exception
	later uint8 // 1 after the first exception
}

// A Reader reads what a Writer wrote.
type Reader struct {
	entropy.Decoder
	Model *Model
	next  int
	later uint8
}

// longCount is the Count that says a 62-bit number follows, in two halves.
const longCount = 1<<31 - 1

func (w *Writer) long(t *entropy.CountModel, v uint64) {
	w.Count(t, uint32(min(v, longCount)))
	if v >= longCount {
		w.Count(t, uint32(v>>31))
		w.Count(t, uint32(v&longCount))
	}
}

func (r *Reader) long(t *entropy.CountModel) uint64 {
	if v := r.Count(t); v != longCount {
		return uint64(v)
	}
	return uint64(r.Count(t)&longCount)<<31 | uint64(r.Count(t)&longCount)
}
