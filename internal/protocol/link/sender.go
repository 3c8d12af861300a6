package link

import "time"

// A Packet is the sender's record of one it sent. Note is whatever its user must recall when its fate is known.
type Packet[N any] struct {
	Meta   N
	Seq    int64
	sentAt time.Time
	bytes  int
	lost   bool
	// repeated packets give no round trip, as it is unknown which copy arrived.
	repeated  bool
	nextSpare *Packet[N]
}

// DeliveryListener hears what became of packets. One reported lost may still be acknowledged later.
type DeliveryListener[N any] interface {
	Acked(note *N)
	Lost(note *N)
}

// A Sender tracks packets until their fate is known.
type Sender[N any] struct {
	Path Path
	// Pool is optional.
	Pool *Pool[N]

	basis   *Packet[N]
	pending []*Packet[N]
	spare   *Packet[N] // a list
	spares  int
	last    int64
	// inFlight is the bytes that are neither acknowledged nor thought lost.
	inFlight int
	acked    int64 // the basis's Seq, without a cache miss
}

// Start readies the sender. Packet first is never sent: it is the first basis, and has the given meta.
func (s *Sender[N]) Start(first int64, meta N) {
	s.basis, s.pending = &Packet[N]{Meta: meta, Seq: first}, make([]*Packet[N], 0, 40)
	s.acked, s.last = first, first
}

// Basis returns the newest acknowledged packet.
func (s *Sender[N]) Basis() *Packet[N] { return s.basis }

// Room returns how many more packets may be sent before an acknowledgement must come.
func (s *Sender[N]) Room() int { return int(s.basis.Seq + Window - s.last) }

// InFlight returns the bytes that are thought to be under way.
func (s *Sender[N]) InFlight() int { return s.inFlight }

// Pending returns the packets whose fate is open, oldest first.
func (s *Sender[N]) Pending() []*Packet[N] { return s.pending }

// Lost reports whether the packet is thought lost.
func (p *Packet[N]) Lost() bool { return p.lost }

// Begin numbers a new packet. Its note is left from an old one, so that slices can be reused.
func (s *Sender[N]) Begin(now time.Time) *Packet[N] {
	p := s.take()
	if s.last == s.basis.Seq {
		s.Path.waitingSince = now
	}
	s.last++
	p.Seq, p.sentAt, p.bytes, p.lost, p.repeated = s.last, now, 0, false, false
	s.pending = append(s.pending, p)
	return p
}

// Sent notes the size of the packet from Begin.
func (s *Sender[N]) Sent(p *Packet[N], bytes int) {
	p.bytes = bytes
	s.inFlight += bytes
}

// Repeat notes that the last packet was sent again, to draw an Ack from a peer when there is no Room.
func (s *Sender[N]) Repeat() { s.pending[len(s.pending)-1].repeated = true }

// Expand returns the sequence number that an Ack names, or false if it is no news.
func (s *Sender[N]) Expand(a *Ack) (int64, bool) {
	seq := s.last - int64(uint16(s.last)-a.Newest)
	return seq, seq > s.acked
}

// Apply settles every packet that the Ack speaks of.
func (s *Sender[N]) Apply(a *Ack, arrived time.Time, fates DeliveryListener[N]) {
	seq, news := s.Expand(a)
	if !news {
		return
	}
	// Packets after the basis are all pending, in order.
	newest := s.pending[len(s.pending)-1-int(s.last-seq)]
	if !newest.repeated && a.Held < heldTooLong {
		s.Path.measure(newest.sentAt, arrived.Add(-a.Held))
	}

	if s.Path.waitingSince = (time.Time{}); seq < s.last {
		s.Path.waitingSince = s.pending[len(s.pending)-int(s.last-seq)].sentAt
	}

	open := s.pending[:0]
	for _, p := range s.pending {
		behind := seq - p.Seq
		switch {
		case behind < 0:
			open = append(open, p)
			continue
		case a.has(behind):
			s.settle(p, true)
			s.Path.delivered += p.bytes
			fates.Acked(&p.Meta)
		case !p.lost && (behind >= lateLimit || newest.sentAt.Sub(p.sentAt) >= s.Path.reordering()):
			s.settle(p, false)
			fates.Lost(&p.Meta)
		}
		if !a.has(behind) && behind < lateLimit {
			open = append(open, p)
		} else if p != newest {
			s.recycle(p)
		}
	}
	s.recycle(s.basis)
	s.pending, s.basis, s.acked = open, newest, seq
}

func (s *Sender[N]) settle(p *Packet[N], acked bool) {
	if p.lost {
		s.Path.pardon(p.bytes)
		return
	}
	s.inFlight -= p.bytes
	s.Path.count(p.bytes, !acked)
	p.lost = !acked
}
