package input

import (
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// heard is what a server reads in the packets of one update.
type heard struct {
	uplink.Handler
	ticks     [2][]int64 // by type
	presses   []uint8
	refs      []wire.NetID // of the presses, and then of the inputs
	misplaced int          // inputs whose value is another tick's
}

func (h *heard) Input(kind int, in *uplink.Input) {
	h.ticks[kind] = append(h.ticks[kind], in.Tick)
	h.note(in)
}

func (h *heard) Press(number uint8, _ int, in *uplink.Input) {
	h.presses = append(h.presses, number)
	h.note(in)
}

func (h *heard) note(in *uplink.Input) {
	h.refs = append(h.refs, in.Refs...)
	if in.Packed[0] != byte(in.Tick) {
		h.misplaced++
	}
}

func hear(t *testing.T, send func(*uplink.Sender)) *heard {
	t.Helper()
	h, sender := new(heard), uplink.NewSender(0, wire.MaxDatagram, 60, 0)
	header := len(wire.AppendClientHeader(nil, new(link.Ack)))
	sender.Send = func(packet []byte) {
		if err := new(uplink.Reader).Read(packet[header:], time.Time{}, &uplink.Limits{InputTypes: 2}, h); err != nil {
			t.Fatal(err)
		}
	}
	sender.Begin(new(link.Ack), false)
	send(sender)
	sender.End(time.Time{})
	if h.misplaced > 0 {
		t.Fatalf("%d inputs have the value of another tick", h.misplaced)
	}
	return h
}

func sent(t *testing.T, r *Recorder, tick int64) *heard {
	t.Helper()
	return hear(t, func(to *uplink.Sender) { r.Send(to, tick, RunLength(1, 1)) })
}

// record overwrites the input afterwards, as a caller that reuses its buffers does.
func record(r *Recorder, kind int, tick int64, pressed bool, refs ...wire.NetID) {
	in := &uplink.Input{Tick: tick, View: float64(tick), Packed: []byte{byte(tick)}, Refs: slices.Clone(refs)}
	r.Record(kind, in, pressed)
	in.Packed[0]++
	clear(in.Refs)
}

func expect[T comparable](t *testing.T, what string, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func TestEachInputTravelsInSixPackets(t *testing.T) {
	for _, ticksPerPacket := range []int{1, 3} {
		r, copies := NewRecorder(2), map[int64]int{}
		for tick := int64(1); tick <= 300; tick++ {
			record(r, 0, tick, false)
			if tick%int64(ticksPerPacket) == 0 {
				for _, carried := range hear(t, func(to *uplink.Sender) { r.Send(to, tick, RunLength(int64(ticksPerPacket), int64(ticksPerPacket))) }).ticks[0] {
					copies[carried]++
				}
			}
		}
		for tick := int64(1); tick <= 250; tick++ {
			if copies[tick] != 6 {
				t.Fatalf("with %d ticks to a packet, tick %d travels %d times", ticksPerPacket, tick, copies[tick])
			}
		}
	}
}

func TestATickWithNoInputEndsTheRepeats(t *testing.T) {
	r := NewRecorder(2)
	for tick := int64(1); tick <= 100; tick++ {
		record(r, 0, tick, false)
		if tick != 98 { // its place still holds the input of a much earlier tick
			record(r, 1, tick, false)
		}
	}
	h := sent(t, r, 100)
	expect(t, "unbroken", h.ticks[0], 100, 99, 98, 97, 96, 95)
	expect(t, "with a gap", h.ticks[1], 100, 99)
}

func TestAPressTravelsUntilItIsConfirmed(t *testing.T) {
	r := NewRecorder(2)
	for tick := int64(1); tick <= 200; tick++ {
		record(r, 0, tick, tick == 3 || tick == 4)
	}
	r.Confirm(0, 150)
	expect(t, "none run", sent(t, r, 200).presses, 1, 2)
	r.Confirm(1, 151)
	expect(t, "one run", sent(t, r, 200).presses, 2)
	expect(t, "awaited", []bool{r.Awaits(3, 150), r.Awaits(3, 151), r.Awaits(4, 151), r.Awaits(5, 1)}, true, false, true, false)
	r.Confirm(2, 152)
	expect(t, "both run", sent(t, r, 200).presses)
}

func TestPressNumbersWrap(t *testing.T) {
	r := NewRecorder(2)
	record(r, 0, 1, true)
	r.Restart(253)
	for tick := int64(2); tick <= 5; tick++ {
		record(r, 0, tick, true)
	}
	r.Confirm(253, 1)
	expect(t, "none run", sent(t, r, 5).presses, 254, 255, 0, 1)
	r.Confirm(0, 2)
	expect(t, "three run", sent(t, r, 5).presses, 1)
}

func TestPendingPressesAreBoundedAndGoOldestFirst(t *testing.T) {
	r := NewRecorder(2)
	for tick := int64(1); tick <= uplink.MaxPresses; tick++ {
		if !r.CanPress() {
			t.Fatalf("there is no room for press %d", tick)
		}
		record(r, 0, tick, true)
	}
	if r.CanPress() {
		t.Error("there is room for more presses than a server takes")
	}
	r.Confirm(10, 1)
	if got := sent(t, r, uplink.MaxPresses).presses; !r.CanPress() || len(got) != 54 || got[0] != 11 {
		t.Errorf("after ten have run, presses %v are sent", got)
	}
}

func TestReferencesAreTranslatedForAnotherServer(t *testing.T) {
	here, there := wire.NetID{Slot: 1, Born: 5}, wire.NetID{Slot: 7, Born: 9}
	translate := func(id wire.NetID) wire.NetID { return map[wire.NetID]wire.NetID{here: there}[id] }
	r := NewRecorder(2)
	record(r, 0, 1, true)
	record(r, 0, 2, true, here)
	record(r, 0, 3, true)

	h := hear(t, func(to *uplink.Sender) { r.SendTranslated(to, 3, repeats, nil) })
	expect(t, "presses before the first reference", h.presses, 1)
	expect(t, "inputs after the last reference", h.ticks[0], 3)

	h = hear(t, func(to *uplink.Sender) { r.SendTranslated(to, 3, repeats, translate) })
	expect(t, "to the next server", h.refs, there, there)
	expect(t, "to the present server", sent(t, r, 3).refs, here, here)

	r.TranslateRefs(translate)
	expect(t, "after the move", sent(t, r, 3).refs, there, there)
}
