package wire

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

var cadence = clock.Cadence{TickRate: 30, SendRate: 30}

// write returns a server's packet, and the Model that it ends with. parts may be nil.
func write(model Model, basis, seq, frame int64, parts func(*Writer)) ([]byte, Model) {
	var w Writer
	w.Reset(MaxDatagram)
	w.Header(&model, basis, seq, frame)
	if parts != nil {
		parts(&w)
	}
	return w.Finish(), model
}

func open(t *testing.T, r *PacketReader, packet []byte) Header {
	t.Helper()
	h, ok, err := r.Open(packet, time.Time{})
	if !ok || err != nil {
		t.Fatalf("the packet was refused: %v", err)
	}
	return h
}

// reading returns a reader that is past the header of a first packet with the given parts.
func reading(t *testing.T, frame int64, parts func(*Writer)) *PacketReader {
	t.Helper()
	r := NewPacketReader(cadence, 0)
	packet, _ := write(NewModel(), 0, 1, frame, parts)
	open(t, r, packet)
	return r
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func TestPacketsDecodeWhateverIsLostAcrossTheWrapsOfTheBasisAndTheModels(t *testing.T) {
	for _, first := range []int64{0, basisCodes - 3} {
		random, r := rand.New(rand.NewPCG(1, 1)), NewPacketReader(cadence, first)
		model, basis, frame := NewModel(), first, int64(1)
		for seq := first + 1; seq < first+3*basisCodes; seq++ {
			frame += random.Int64N(3)
			status := Status{PressesRun: uint8(seq / 50)}
			packet, next := write(model, basis, seq, frame, func(w *Writer) { w.Extras(status, nil) })
			if random.IntN(4) == 0 {
				continue
			}
			h := open(t, r, packet)
			if got, _ := r.Extras(nil); got != status || h.Frame != frame || h.BasisFrame != model.Frame || r.Newest() != seq {
				t.Fatalf("packet %d of frame %d was read as %d, with %+v and %+v", seq, frame, r.Newest(), h, got)
			}
			if random.IntN(10) == 0 {
				model, basis = next, seq
			}
		}
	}
}

func TestDuplicatesAndUnknownOrOutdatedBasesAreDropped(t *testing.T) {
	r := NewPacketReader(cadence, 0)
	first, model := write(NewModel(), 0, 1, 100, nil)
	second, _ := write(NewModel(), 0, 2, 100, nil)
	outdated, _ := write(NewModel(), 0, 3, 100, nil)
	fourth, _ := write(model, 1, 4, 101, nil)
	unknown, _ := write(model, 3, 5, 102, nil)
	equal(t, "the first of a frame is fresh", open(t, r, first).Fresh, true)
	equal(t, "the second is fresh", open(t, r, second).Fresh, false)
	equal(t, "header", open(t, r, fourth), Header{Frame: 101, BasisFrame: 100, Arrival: 3, Known: 1, Fresh: true})
	for i, packet := range [][]byte{fourth, outdated, unknown} {
		if _, ok, err := r.Open(packet, time.Time{}); ok || err != nil {
			t.Errorf("case %d: admitted is %v, with error %v", i, ok, err)
		}
	}
}

func TestHeaderOutOfBoundsIsDamaged(t *testing.T) {
	for _, c := range [][2]int64{{link.Window + 1, 1}, {1, 0}, {1, maxFrame + 1}} {
		packet, _ := write(NewModel(), 0, c[0], c[1], nil)
		if _, _, err := NewPacketReader(cadence, 0).Open(packet, time.Time{}); !errors.Is(err, ErrDamaged) {
			t.Errorf("packet %d of frame %d: got %v", c[0], c[1], err)
		}
	}
}

func TestStatusAndAckRoundTrip(t *testing.T) {
	want := Status{65535, 200, 255, 77, 40_000, 9, 130, true, false, true}
	r := reading(t, 1, func(w *Writer) {
		w.Extras(want, []byte{1, 2, 3})
		w.Extras(want, nil)
	})
	for _, wantAck := range [][]byte{{1, 2, 3}, nil} {
		status, ack := r.Extras(nil)
		equal(t, "status", status, want)
		equal(t, "ack", ack, wantAck)
	}
}

func TestSegmentsAndUnreliableMessagesRoundTrip(t *testing.T) {
	long, message := bytes.Repeat([]byte{7}, link.SegmentBytes), bytes.Repeat([]byte{8}, 700)
	r := reading(t, 1, func(w *Writer) {
		before := w.Len()
		w.Segment(300, link.Segment{Seq: 1<<link.SegmentSeqBits + 5, Ending: link.Last, Data: long})
		equal(t, "within MaxSegmentCost", w.Len()-before <= MaxSegmentCost, true)
		w.Unreliable(message)
		w.EndSegments()
		w.Segment(0, link.Segment{Ending: link.Withdrawn + 1})
	})
	var buf [link.SegmentBytes]byte
	next := func() []any {
		stream, s, ok := r.Segment(&buf)
		return []any{stream, s, ok}
	}
	equal(t, "segment", next(), []any{300, link.Segment{Seq: 5, Ending: link.Last, Data: long}, true})
	equal(t, "message", next(), []any{Unreliable, link.Segment{Data: message}, true})
	equal(t, "the end", []any{next()[2], r.Failed()}, []any{false, false})
	equal(t, "an unknown ending", []any{next()[2], r.Failed()}, []any{false, true})
}

func TestArrivalsExceptionsAndOpsRoundTrip(t *testing.T) {
	const frame = 1 << 40
	slots, known := []int{7, 8, 500, MaxSlots - 1}, Known{From: 7, Periodic: true}
	r := reading(t, frame, func(w *Writer) {
		for i, slot := range slots {
			w.Arrival(slot, 1<<(13*i))
		}
		w.EndArrivals()
		w.Known(known)
		for _, slot := range slots {
			w.Exception(slot)
		}
		w.EndExceptions()
		for n := range int(situations) * int(opCount) {
			w.Op(Situation(n%int(situations)), Op(n/int(situations)))
		}
		w.NoKnown()
	})
	var arrived, exceptions []int
	for slot, born, ok := r.Arrival(); ok; slot, born, ok = r.Arrival() {
		equal(t, "born", born, 1<<(13*len(arrived)))
		arrived = append(arrived, slot)
	}
	got, _ := r.Known()
	for slot, ok := r.Exception(); ok; slot, ok = r.Exception() {
		exceptions = append(exceptions, slot)
	}
	equal(t, "slots", []any{arrived, got, exceptions}, []any{slots, known, slots})
	for n := range int(situations) * int(opCount) {
		equal(t, "op", r.Op(Situation(n%int(situations))), Op(n/int(situations)))
	}
	_, more := r.Known()
	equal(t, "more, or failed", more || r.Failed(), false)
}

func TestArrivalOutOfBoundsFails(t *testing.T) {
	for _, id := range []NetID{{MaxSlots, 5}, {2, 0}} {
		r := reading(t, 10, func(w *Writer) {
			w.Arrival(1, 5)
			w.Arrival(id.Slot, id.Born)
		})
		r.Arrival()
		if _, _, ok := r.Arrival(); ok || !r.Failed() {
			t.Errorf("read %+v", id)
		}
	}
}

func TestGarbageEndsWithinItsBounds(t *testing.T) {
	random, r := rand.New(rand.NewPCG(2, 2)), new(Reader)
	var buf [link.SegmentBytes]byte
	for range 3000 {
		model, packet := NewModel(), make([]byte, random.IntN(60))
		for i := range packet {
			packet[i] = byte(random.Uint32() >> (random.IntN(2) * 30))
		}
		*r, model.Frame = Reader{Model: &model}, 1000
		r.Reset(packet)
		r.Extras(nil)
		for _, _, ok := r.Segment(&buf); ok; {
			_, _, ok = r.Segment(&buf)
		}
		for slot, born, ok := r.Arrival(); ok; slot, born, ok = r.Arrival() {
			if slot >= MaxSlots || born < 1 || born > 1000 {
				t.Fatalf("%v gave slot %d, born in %d", packet, slot, born)
			}
		}
		for _, ok := r.Known(); ok; {
			_, ok = r.Exception()
		}
	}
}

func TestDisconnectCarriesATrimmedReasonEitherWay(t *testing.T) {
	reason, want := strings.Repeat("é", 200), &DisconnectError{strings.Repeat("é", 127)}
	_, _, err := NewPacketReader(cadence, 0).Open(AppendServerDisconnect(nil, reason), time.Time{})
	equal[error](t, "from the server", err, want)
	_, err = ParseClientHeader(AppendClientDisconnect(nil, reason), new(link.Ack))
	equal[error](t, "from the client", err, want)
	equal(t, "reasons", []string{ReasonOf(errors.Join(err)), ReasonOf(ErrDamaged)}, []string{want.Reason, ErrDamaged.Error()})
}

func TestClientHeaderRoundTripsAndRefusesDamage(t *testing.T) {
	var ack link.Ack
	header := AppendClientHeader(nil, &link.Ack{Newest: 700})
	body, err := ParseClientHeader(append(slices.Clone(header), 9), &ack)
	equal(t, "packet", []any{ack.Newest, body, err}, []any{uint16(700), []byte{9}, nil})
	for _, packet := range [][]byte{nil, header[:len(header)-1], {2, 0, 0, 0, 0}} {
		_, err = ParseClientHeader(packet, &ack)
		equal(t, "error", err, ErrDamaged)
	}
}
