package snapshot

import (
	"math"
	"slices"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/server/history"
	"github.com/afterimage/afterimage/internal/server/world"
)

// This file tells lag compensation what it needs to work out a client's picture.

// recordDelivery follows the writing of a packet.
func (s *Sender) recordDelivery(w *Worker, seq int64, packet *packetMeta) {
	d := s.Deliveries.Add(seq, w.Frame, w.Frame-int64(w.World.Config().HistoryFrames), len(s.groups))
	for n, in := range packet.groups {
		p := &w.plans[n]
		d.Groups[n] = history.DeliveredGroup{Sent: in.sent, OnCourse: p.onCourse &^ p.whole & s.groups[n].known}
		if packet == w.firstPacket {
			d.Groups[n].Sent |= p.transferred
		}
	}
}

// NoteView takes the Ack of a client's packet, with the newest view time in that. Deliveries are kept from the first on.
func (s *Sender) NoteView(cadence clock.Cadence, ack *link.Ack, view float64) {
	if s.Deliveries == nil {
		s.Deliveries = new(history.Deliveries)
	}
	seq, _ := s.packets.Expand(ack)
	s.Deliveries.Acknowledge(cadence, ack, seq, view)
}

// Allowance returns how far the game lets this client's picture of an entity stray, and for how many frames beyond that.
// The entity may have been further off than it is now, by what it has moved.
func (s *Sender) Allowance(src *Source, e *world.Entity, moved float64) (distance float64, frames int64) {
	farthest := float32(math.Sqrt(float64(s.Distance2(src.World, e))) + moved)
	distance, distance2 := s.Tolerance.Distance, farthest*farthest
	if s.Tolerance.GrowsEvery > 0 {
		distance *= float64(s.Tolerance.scaleAt(distance2))
	}
	frames = int64(src.Policy.interval(e.Interval, distance2)) * int64(src.Policy.factor(s.inView, src.World.Len()))
	return distance, max(frames, int64(src.Shed.FullPeriod), 1) - 1
}

// AppearanceOf returns an entity's last stay in the view that had begun by a frame. Deliveries must be set.
func (s *Sender) AppearanceOf(e *world.Entity, frame int64) (a history.Appearance, found bool) {
	if slot := slices.Index(s.Indexes, e.Index); slot >= 0 && s.details[slot].id == e.ID && s.details[slot].born <= frame {
		return history.Appearance{ID: e.ID, Slot: slot, Born: s.details[slot].born, Left: math.MaxInt64}, true
	}
	for _, a := range slices.Backward(s.Deliveries.Departures()) {
		if a.ID == e.ID && a.Born <= frame {
			return a, true
		}
	}
	return a, false
}
