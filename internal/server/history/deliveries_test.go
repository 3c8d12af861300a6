package history

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

func TestArrivalsFollowFromAcks(t *testing.T) {
	const tick = 10 * time.Millisecond
	never := math.Inf(1)
	// An ack is sent in the client's frame after a view time.
	type ack struct {
		newest  int64
		missing byte
		held    time.Duration
		view    float64
	}
	for name, c := range map[string]struct {
		acks []ack
		want []float64 // for packets 1 to 4
	}{
		"each acknowledged":   {[]ack{{1, 0, 0, 10}, {2, 0, 0, 11}, {3, 0, 0, 12}}, []float64{10, 11, 12, never}},
		"acks out of order":   {[]ack{{3, 0, 0, 15}, {1, 0, 0, 10}, {2, 0, 0, 11}}, []float64{10, 11, 15, never}},
		"acks lost":           {[]ack{{1, 0, 0, 10}, {4, 0, 0, 15}}, []float64{10, 13, 14, 15}},
		"only a repeat heard": {[]ack{{1, 0, 2 * tick, 12}}, []float64{10, never, never, never}},
		"a bunch":             {[]ack{{1, 0, 0, 10}, {1, 0, 4 * tick, 14}, {4, 0, 0, 15}}, []float64{10, 15, 15, 15}},
		"one lost":            {[]ack{{1, 0, 0, 10}, {3, 1, 0, 12}, {4, 2, 0, 13}}, []float64{10, never, 12, 13}},
		"one overtaken":       {[]ack{{1, 0, 0, 10}, {3, 1, 0, 11}, {3, 1, 2 * tick, 13}, {4, 0, 0, 14}}, []float64{10, 12, 11, 14}},
		"no such packet":      {[]ack{{9, 0, 0, 10}, {-9, 0, 0, 10}}, []float64{never, never, never, never}},
	} {
		var d Deliveries
		for seq := int64(1); seq <= 4; seq++ {
			d.Add(seq, seq, 0, 1)
		}
		for _, a := range c.acks {
			var parsed link.Ack
			parsed.Parse([]byte{0, 0, byte(a.held.Milliseconds()), 1, a.missing})
			d.Acknowledge(clock.Cadence{TickRate: 100, SendRate: 100}, &parsed, a.newest, a.view)
		}
		got := []float64{d.Back(3).Arrived, d.Back(2).Arrived, d.Back(1).Arrived, d.Back(0).Arrived}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestDeliveriesKeepTheirSlotsAndForgetOldFrames(t *testing.T) {
	var d Deliveries
	for frame := int64(1); frame <= 100; frame++ {
		kept := frame / 3 // so that the ring grows while it wraps
		d.Add(frame, frame, frame-kept, 2).Groups[1] = DeliveredGroup{Sent: 1 << (frame % 64)}
		d.Depart(Appearance{Left: frame})
		if d.Len() != int(kept)+1 || len(d.Departures()) != d.Len() {
			t.Fatalf("frame %d: %d packets and %d departures, want %d", frame, d.Len(), len(d.Departures()), kept+1)
		}
		for steps := range d.Len() {
			p := d.Back(steps)
			sent, _ := p.Holds(64 + int(p.Frame%64))
			beyond, _ := p.Holds(128)
			if p.Frame != frame-int64(steps) || !sent || beyond {
				t.Fatalf("frame %d: %d back is %+v", frame, steps, p)
			}
		}
	}
}
