package courier_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/courier"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// The outage outlasts the window of packets, so the sender must also get going again with no room for a new one.
func TestParcelsArriveOnceAndInOrderThroughLossAndALongOutage(t *testing.T) {
	const step, outageFrom, outageTo = 20 * time.Millisecond, 50, 4000
	awful, err := netsim.Named("awful")
	if err != nil {
		t.Fatal(err)
	}
	now, random := time.Unix(0, 0), rand.New(rand.NewPCG(1, 1))
	links := [2]*netsim.Link{netsim.NewLink(awful, 1), netsim.NewLink(awful, 2)}
	var ends [2]*courier.Courier
	var sent, got [2][][]byte
	for i, l := range links {
		ends[i] = courier.New(func(packet []byte) { l.Send(now, packet) }, 1<<20)
		for n := range 100 {
			sent[i] = append(sent[i], bytes.Repeat([]byte{byte(n)}, 1+random.IntN(3000)))
			if err := ends[i].Post(sent[i][n]); err != nil {
				t.Fatal(err)
			}
		}
	}
	for n := range 2 * outageTo {
		now = now.Add(step)
		for i, l := range links {
			l.SetBlackout(n > outageFrom && n < outageTo)
			ends[i].Flush(now, step)
			keep := func(parcel []byte) error { got[i] = append(got[i], parcel); return nil }
			for d, ok := l.Receive(now); ok; d, ok = l.Receive(now) {
				if err := ends[1-i].Receive(d.Payload, d.Arrived, 3000, keep); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	for i := range ends {
		if !slices.EqualFunc(sent[i], got[i], bytes.Equal) {
			t.Errorf("end %d sent %d parcels, and the %d that came differ", i, len(sent[i]), len(got[i]))
		}
	}
}

func TestBacklogIsBounded(t *testing.T) {
	c := courier.New(func([]byte) {}, 10)
	if c.Post(make([]byte, 10)) != nil || c.Post(make([]byte, 1)) == nil {
		t.Error("the limit is not 10 bytes")
	}
}
