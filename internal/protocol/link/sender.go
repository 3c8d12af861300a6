package link

import "time"

// A Packet is the sender's record of one it sent. Meta is what its user needs once it is acknowledged or lost.
type Packet[M any] struct {
	Meta   M
	Seq    int64
	sentAt time.Time
	bytes  int
	lost   bool
	// repeated packets give no round trip, as it is unknown which copy arrived.
	repeated  bool
	nextSpare *Packet[M]
}

// A DeliveryListener is told what became of packets. One reported lost may still be acknowledged later.
type DeliveryListener[M any] interface {
	Acked(meta *M)
	Lost(meta *M)
}

// A Sender tracks packets until each is acknowledged, or lost for good.
type Sender[M any] struct {
	Path Path
	// Pool is optional.
	Pool *Pool[M]

	basis   *Packet[M]
	pending []*Packet[M]
	spare   *Packet[M] // a list
	spares  int
	last    int64
	// inFlight is the bytes that are neither acknowledged nor thought lost.
	inFlight int
	acked    int64 // the basis's Seq, without a cache miss
}

// Start readies the sender. Packet first is never sent: it is the first basis, and has the given meta.
func (s *Sender[M]) Start(first int64, meta M) {
	s.basis, s.pending = &Packet[M]{Meta: meta, Seq: first}, make([]*Packet[M], 0, 40)
	s.acked, s.last = first, first
}

// Basis returns the newest acknowledged packet.
func (s *Sender[M]) Basis() *Packet[M] { return s.basis }

// Room returns how many more packets may be sent before an acknowledgement must come.
func (s *Sender[M]) Room() int { return int(s.basis.Seq + Window - s.last) }

// InFlight returns the bytes that are thought to be under way.
func (s *Sender[M]) InFlight() int { return s.inFlight }

// Pending returns the packets that may still be acknowledged, oldest first.
func (s *Sender[M]) Pending() []*Packet[M] { return s.pending }

// Lost reports whether the packet is thought lost.
func (p *Packet[M]) Lost() bool { return p.lost }

// Begin numbers a new packet. Its meta is left from an old one, so that slices can be reused.
func (s *Sender[M]) Begin(now time.Time) *Packet[M] {
	p := s.take()
	s.last++
	p.Seq, p.sentAt, p.bytes, p.lost, p.repeated = s.last, now, 0, false, false
	s.pending = append(s.pending, p)
	return p
}

// Sent notes the size of the packet from Begin.
func (s *Sender[M]) Sent(p *Packet[M], bytes int) {
	p.bytes = bytes
	s.inFlight += bytes
}

// Repeat notes that the last packet was sent again, to draw an Ack from a peer when there is no Room.
func (s *Sender[M]) Repeat() { s.pending[len(s.pending)-1].repeated = true }

// Expand returns the sequence number that an Ack names, or false if it is not newer than the basis.
func (s *Sender[M]) Expand(a *Ack) (int64, bool) {
	seq := s.last - int64(uint16(s.last)-a.Newest)
	return seq, seq > s.acked
}

// Apply settles every packet that the Ack covers.
func (s *Sender[M]) Apply(a *Ack, arrived time.Time, listener DeliveryListener[M]) {
	seq, isNew := s.Expand(a)
	if !isNew {
		return
	}
	// Packets after the basis are all pending, in order.
	newest := s.pending[len(s.pending)-1-int(s.last-seq)]
	if !newest.repeated && a.Held < heldTooLong {
		s.Path.measure(newest.sentAt, arrived.Add(-a.Held))
	}

	// The listener may look through Pending, so nothing goes to the Pool, and to another goroutine, until it is done.
	open, done := s.pending[:0], s.basis
	done.nextSpare = nil
	for _, p := range s.pending {
		behind := seq - p.Seq
		switch {
		case behind < 0:
			open = append(open, p)
			continue
		case a.Has(behind):
			s.settle(p, true)
			s.Path.delivered += p.bytes
			s.Path.Bunched = max(s.Path.Bunched, newest.sentAt.Sub(p.sentAt))
			listener.Acked(&p.Meta)
		case !p.lost && (behind >= LateLimit || newest.sentAt.Sub(p.sentAt) >= s.Path.reordering()):
			s.settle(p, false)
			listener.Lost(&p.Meta)
		}
		if !a.Has(behind) && behind < LateLimit {
			open = append(open, p)
		} else if p != newest {
			p.nextSpare, done = done, p
		}
	}
	for done != nil {
		p := done
		done = p.nextSpare
		s.recycle(p)
	}
	s.pending, s.basis, s.acked = open, newest, seq
}

func (s *Sender[M]) settle(p *Packet[M], acked bool) {
	if p.lost {
		s.Path.undoLoss(p.bytes)
		return
	}
	s.inFlight -= p.bytes
	s.Path.count(p.bytes, !acked)
	p.lost = !acked
}
