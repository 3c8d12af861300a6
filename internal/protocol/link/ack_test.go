package link

import (
	"bytes"
	"math"
	"slices"
	"testing"
	"time"
)

const ms = time.Millisecond

var start = time.Unix(1000, 0)

func accept(r *Receiver, seqs ...int64) {
	for _, seq := range seqs {
		r.Accept(seq, 0, start)
	}
}

func ackOf(r *Receiver, now time.Time) *Ack {
	var a Ack
	r.Ack(&a, now)
	return &a
}

func TestAckHasTheDocumentedBytes(t *testing.T) {
	var r Receiver
	accept(&r, 1, 3, 4, 5, 6, 7, 8, 9, 10, 12)
	want := []byte{12, 0, 30, 2, 0b1, 0b10} // 11 and 2 are missing
	if got := ackOf(&r, start.Add(30*ms)).Append(nil); !bytes.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	if held := ackOf(&r, start.Add(time.Hour)).Append(nil)[2]; held != 255 {
		t.Errorf("an hour's hold is written as %d", held)
	}
	var parsed Ack
	if rest, ok := parsed.Parse(append(want, 99)); !ok || !bytes.Equal(rest, []byte{99}) || !bytes.Equal(parsed.Append(nil), want) {
		t.Errorf("parsed %v, and left %v", parsed.Append(nil), rest)
	}
}

func TestAckThatIsCutShortOrTooLongIsRefused(t *testing.T) {
	tooLong := append([]byte{1, 0, 0, maxMissingBytes + 1}, make([]byte, 100)...)
	for _, data := range [][]byte{nil, {1, 0, 0}, {1, 0, 0, 2, 0}, tooLong} {
		if _, ok := new(Ack).Parse(data); ok {
			t.Errorf("accepted %v", data)
		}
	}
}

func TestAcksThatNameOnePacketSayTheSame(t *testing.T) {
	var r Receiver
	accept(&r, 1, 3)
	before := *ackOf(&r, start)
	accept(&r, 2)
	if after := ackOf(&r, start); *after != before || after.Has(1) {
		t.Error("a late packet changed the Ack of an earlier arrival")
	}
	accept(&r, 4)
	if !ackOf(&r, start).Has(2) {
		t.Error("the next Ack leaves the late packet out")
	}
}

func TestReceiverRefusesDuplicatesAndVeryLatePackets(t *testing.T) {
	var r Receiver
	accept(&r, 99, 100)
	for seq, want := range map[int64]bool{0: false, 36: false, 37: true, 99: false, 100: false, 101: true} {
		if r.Wants(seq) != want {
			t.Errorf("packet %d: wanted is not %v", seq, want)
		}
	}
	accept(&r, 99+ReceiveWindow)
	if _, ok := r.ArrivalOf(99); ok {
		t.Error("a packet is taken for the one that replaced it")
	}
}

func TestReceiverMeasuresLossAndNotReordering(t *testing.T) {
	var lossy, reordered Receiver
	for seq := int64(2); seq < 4000; seq += 2 {
		accept(&reordered, seq, seq-1)
		accept(&lossy, seq-1)
		if seq%20 != 0 {
			accept(&lossy, seq)
		}
	}
	if math.Abs(lossy.Loss()-0.05) > 0.01 || reordered.Loss() > 0.01 {
		t.Errorf("5%% of loss measures %.3f, and none %.3f", lossy.Loss(), reordered.Loss())
	}
}

// A pair is a Sender whose meta is each packet's number, its Receiver, and what its listener was told.
type pair struct {
	Sender[int64]
	receiver    Receiver
	now         time.Time
	acked, lost []int64
}

func newPair(first int64) *pair {
	p := &pair{now: start}
	p.Start(first, first)
	p.receiver.Start(first)
	return p
}

func (p *pair) Acked(seq *int64) { p.acked = append(p.acked, *seq) }
func (p *pair) Lost(seq *int64)  { p.lost = append(p.lost, *seq) }

// send sends a packet of 100 bytes, 10 ms after the last.
func (p *pair) send(arrives bool) int64 {
	p.now = p.now.Add(10 * ms)
	packet := p.Begin(p.now)
	packet.Meta = packet.Seq
	p.Sent(packet, 100)
	if arrives {
		p.receiver.Accept(packet.Seq, p.Basis().Seq, p.now)
	}
	return packet.Seq
}

func (p *pair) ack() { p.Apply(ackOf(&p.receiver, p.now), p.now, p) }

func (p *pair) want(t *testing.T, acked, lost []int64, inFlight int) {
	t.Helper()
	if !slices.Equal(p.acked, acked) || !slices.Equal(p.lost, lost) || p.InFlight() != inFlight {
		t.Errorf("acked %v and lost %v with %d bytes in flight, want %v and %v with %d",
			p.acked, p.lost, p.InFlight(), acked, lost, inFlight)
	}
}

func TestPacketThatWasThoughtLostIsAcknowledgedLate(t *testing.T) {
	p := newPair(0)
	p.send(true)
	late := p.send(false)
	p.send(true)
	p.send(false)
	p.ack()
	p.want(t, []int64{1, 3}, []int64{2}, 100)
	accept(&p.receiver, late, 4)
	p.ack()
	p.want(t, []int64{1, 3, 2, 4}, []int64{2}, 0)
	if p.Path.Loss != 0 || len(p.Pending()) != 0 {
		t.Errorf("the loss is %v, with %d packets pending", p.Path.Loss, len(p.Pending()))
	}
}

func TestLostPacketIsReportedOnceAndThenForgotten(t *testing.T) {
	p := newPair(0)
	p.send(false)
	for range LateLimit {
		if len(p.Pending()) != 1 {
			t.Fatal("a packet that may still arrive is forgotten")
		}
		p.send(true)
		p.ack()
	}
	if !slices.Equal(p.lost, []int64{1}) || len(p.Pending()) != 0 {
		t.Errorf("lost %v, with %d packets pending", p.lost, len(p.Pending()))
	}
}

func TestStaleRepeatedAndForgedAcksChangeNothing(t *testing.T) {
	p := newPair(0)
	p.send(true)
	stale := ackOf(&p.receiver, p.now)
	p.send(true)
	p.ack()
	p.send(false)
	p.ack()
	p.Apply(stale, p.now, p)
	p.Apply(&Ack{Newest: 4}, p.now, p)
	p.want(t, []int64{1, 2}, nil, 100)
}

func TestAcksWorkAcrossTheWrapOfTheirSixteenBits(t *testing.T) {
	const first = 3<<16 - 2
	p := newPair(first)
	for _, arrives := range []bool{true, false, true, true} {
		p.send(arrives)
	}
	p.ack()
	p.want(t, []int64{first + 1, first + 3, first + 4}, []int64{first + 2}, 0)
}

func TestOneAckSettlesAWholeWindow(t *testing.T) {
	p := newPair(0)
	for p.Room() > 0 {
		p.send(p.Room() == 1)
	}
	p.ack()
	if len(p.lost) != Window-1 || p.Room() != Window || p.InFlight() != 0 {
		t.Errorf("%d were lost, leaving room for %d and %d bytes in flight", len(p.lost), p.Room(), p.InFlight())
	}
}

func TestRoundTripLeavesOutTheHoldAndRepeatedPackets(t *testing.T) {
	p := newPair(0)
	p.send(true)
	p.Repeat()
	p.ack()
	p.send(true)
	p.Apply(ackOf(&p.receiver, p.now.Add(time.Second)), p.now.Add(time.Second), p)
	if p.Path.Measured() {
		t.Error("a repeated packet or a long hold gave a round trip")
	}
	p.send(true)
	p.Apply(ackOf(&p.receiver, p.now.Add(30*ms)), p.now.Add(130*ms), p)
	if p.Path.RoundTrip != 100*ms {
		t.Errorf("the round trip is %v", p.Path.RoundTrip)
	}
}
