package history

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

// Deliveries remember which slots each of a client's recent packets held, and what was on its screen when that arrived.
// With the tracks, that says which samples the client had when it drew any picture.
//
// The client reports nothing for this. Each of its packets has an Ack beside the view time of its last picture.
type Deliveries struct {
	// packets is a ring of count, from first on, with consecutive sequence numbers.
	packets      []Delivery
	first, count int
	newestSeq    int64
	departures   []Appearance
}

// A Delivery is one packet.
type Delivery struct {
	Frame  int64
	Groups []DeliveredGroup
	// Arrived is the view time of the last picture without it, or +Inf until it is acknowledged.
	Arrived float64
	// Acks bound Arrived. likely is where it would be with the delay of the packet that first told of it.
	earliest, latest, likely float64
	overtaken                bool
}

// A DeliveredGroup has the sets of 64 slots that had a record, and a record that was on course.
type DeliveredGroup struct{ Sent, OnCourse uint64 }

// Holds reports whether the packet had a record of a slot.
func (p *Delivery) Holds(slot int) (sent, onCourse bool) {
	if slot/64 >= len(p.Groups) {
		return false, false
	}
	g := &p.Groups[slot/64]
	return g.Sent>>(slot%64)&1 != 0, g.OnCourse>>(slot%64)&1 != 0
}

// An Appearance is an entity's stay in a slot, up to the frame Left.
type Appearance struct {
	ID         uint64
	Slot       int
	Born, Left int64
}

// Len counts the packets.
func (d *Deliveries) Len() int { return d.count }

// Back returns the packet so many before the newest.
func (d *Deliveries) Back(steps int) *Delivery {
	return &d.packets[(d.first+d.count-1-steps)&(len(d.packets)-1)]
}

// Add notes the next packet, for the caller to fill in its groups, and forgets what is before a frame.
func (d *Deliveries) Add(seq, frame, oldest int64, groups int) *Delivery {
	for d.count > 0 && d.packets[d.first].Frame < oldest {
		d.first, d.count = (d.first+1)&(len(d.packets)-1), d.count-1
	}
	for len(d.departures) > 0 && d.departures[0].Left < oldest {
		d.departures = d.departures[1:]
	}
	if d.count == len(d.packets) {
		d.packets, d.first = slices.Concat(d.packets[d.first:], d.packets[:d.first], make([]Delivery, max(d.count, 1))), 0
	}
	d.count, d.newestSeq = d.count+1, seq
	p := d.Back(0)
	*p = Delivery{Frame: frame, Groups: slices.Grow(p.Groups[:0], groups)[:groups]}
	p.Arrived, p.earliest, p.latest = math.Inf(1), math.Inf(-1), math.Inf(1)
	return p
}

// Depart notes the end of an appearance.
func (d *Deliveries) Depart(a Appearance) { d.departures = append(d.departures, a) }

// Departures lists the appearances that have lately ended, oldest first.
func (d *Deliveries) Departures() []Appearance { return d.departures }

// Acknowledge takes an Ack that names a packet, and the view time that was last drawn before it was sent.
func (d *Deliveries) Acknowledge(cadence clock.Cadence, ack *link.Ack, seq int64, view float64) {
	newest := int(d.newestSeq - seq)
	if newest < 0 || newest >= d.count {
		return
	}
	// The Ack tells of the moment when its newest packet came. A client is taken to draw once a tick.
	then, newestTick := view-math.Floor(cadence.Ticks(ack.Held)), cadence.Tick(d.Back(newest).Frame)
	for steps := max(newest-link.LateLimit, 0); steps < min(newest+link.LateLimit, d.count); steps++ {
		p := d.Back(steps)
		switch {
		case steps < newest:
			p.earliest = max(p.earliest, view+1)
		case !ack.Has(int64(steps - newest)):
			p.earliest, p.overtaken = max(p.earliest, then), true
		case then < p.latest:
			p.latest, p.likely = then, then-float64(newestTick-cadence.Tick(p.Frame))
		default:
			continue
		}
		p.estimate()
	}
}

func (p *Delivery) estimate() {
	if math.IsInf(p.latest, 1) {
		return
	}
	guess := p.likely
	if p.overtaken { // no Ack tells of it until a newer packet comes, and short delays are likelier than long ones
		guess = p.earliest + (p.latest-p.earliest)/3
	}
	p.Arrived = min(max(guess, p.earliest), p.latest)
}
