package link

import "time"

// ReceiveWindow is how many packets a Receiver remembers: enough for any that a sender may still name.
const ReceiveWindow = 2 * Window

// An Arrival counts the packets accepted so far. "Arrived no later than the basis" is what both ends agree is known.
type Arrival int64

// A Receiver records which packets have come. Sequence numbers start at 1.
type Receiver struct {
	seen     [ReceiveWindow]struct{ seq, arrival int64 }
	count    Arrival
	newest   int64
	newestAt time.Time
	// confirmed is the newest packet whose Ack the sender is known to have.
	confirmed int64
	loss      float64
}

// Start matches the Sender's. The zero Receiver starts at 0.
func (r *Receiver) Start(first int64) {
	r.seen[first%ReceiveWindow].seq, r.newest, r.confirmed = first, first, first
}

// Newest returns the highest sequence number accepted.
func (r *Receiver) Newest() int64 { return r.newest }

// Loss returns the recent share of packets that never came.
func (r *Receiver) Loss() float64 { return max(r.loss, 0) }

// ArrivalOf returns when a packet was accepted. Packet 0 stands for the start.
func (r *Receiver) ArrivalOf(seq int64) (Arrival, bool) {
	if seq <= 0 {
		return 0, seq == 0
	}
	entry := r.seen[seq%ReceiveWindow]
	return Arrival(entry.arrival), entry.seq == seq
}

// Wants reports whether a packet is neither a duplicate nor too late.
func (r *Receiver) Wants(seq int64) bool {
	_, seen := r.ArrivalOf(seq)
	return !seen && seq > max(r.newest-LateLimit, 0)
}

// Accept records a wanted packet, whose sender had the Ack of basis.
func (r *Receiver) Accept(seq, basis int64, at time.Time) Arrival {
	const weight = 1.0 / 200
	r.count++
	r.seen[seq%ReceiveWindow].seq, r.seen[seq%ReceiveWindow].arrival = seq, int64(r.count)
	r.confirmed = max(r.confirmed, basis)
	if seq < r.newest {
		r.loss -= weight // it was counted as lost
		return r.count
	}
	// An outage is not the kind of loss that more delay would bridge.
	r.loss += weight * (float64(min(seq-r.newest-1, 8)) - r.loss)
	r.newest, r.newestAt = seq, at
	return r.count
}

// Ack describes what has arrived, back to the oldest packet that the sender may be waiting to hear of.
func (r *Receiver) Ack(a *Ack, now time.Time) {
	*a = Ack{Newest: uint16(r.newest), Held: now.Sub(r.newestAt)}
	asOf, _ := r.ArrivalOf(r.newest)
	oldest := max(r.confirmed-LateLimit+1, r.newest-8*maxMissingBytes, 1)
	for seq := r.newest - 1; seq >= oldest; seq-- {
		if arrival, ok := r.ArrivalOf(seq); !ok || arrival > asOf {
			i := r.newest - 1 - seq
			a.missing[i/8] |= 1 << (i % 8)
			a.length = int(i/8) + 1
		}
	}
}
