package link_test

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const (
	ms         = time.Millisecond
	step, idle = 20 * ms, 100 * ms
)

// A transfer is a ReliableSender and its receiver on a simulated path. Its packets hold up to four segments.
type transfer struct {
	link.ReliableSender
	t        *testing.T
	receiver *link.ReliableReceiver
	up, down *netsim.Link
	now      time.Time
	full     bool // the receiver has no room
	sent     [][]byte
	got      [2][][]byte
}

func newTransfer(t *testing.T, profile netsim.Profile, first int64) *transfer {
	x := &transfer{t: t, receiver: link.NewReliableReceiver(2, first), now: time.Unix(1000, 0)}
	x.up, x.down, x.MaxBurst = netsim.NewLink(profile, 1), netsim.NewLink(profile, 2), link.Window
	x.Start(x, 2, first)
	return x
}

func (x *transfer) HasData() bool { return x.Ready() }

func (x *transfer) AppendBody(body []byte, seq, lead int64, probe bool) []byte {
	body = wire.AppendNumbers(body, seq, lead)
	for n := 0; n < 4 && !probe && x.Ready(); n++ {
		stream, s := x.Next()
		body = wire.AppendNumbers(body, int64(stream), s.Seq%(1<<link.SegmentSeqBits), int64(s.Ending))
		body = wire.AppendBytes(body, s.Data)
	}
	return body
}

func (x *transfer) SendBody(body []byte) int {
	x.sent = append(x.sent, slices.Clone(body))
	x.up.Send(x.now, body)
	return len(body)
}

func (x *transfer) run(d time.Duration) {
	var ack link.Ack
	for range d / step {
		x.now = x.now.Add(step)
		for d, ok := x.down.Receive(x.now); ok; d, ok = x.down.Receive(x.now) {
			ack.Parse(d.Payload)
			x.Acknowledge(&ack, d.Arrived)
		}
		x.Flush(x.now, step, x.Ready())
		if x.Held(0) > 0 {
			x.Probe(x.now, idle)
		}
		for d, ok := x.up.Receive(x.now); ok; d, ok = x.up.Receive(x.now) {
			x.read(d)
		}
		if x.receiver.AckDue {
			x.receiver.Ack(&ack, x.now)
			x.down.Send(x.now, ack.Append(nil))
		}
	}
}

func (x *transfer) read(d netsim.Datagram) {
	s := wire.Scanner{Rest: d.Payload}
	if !x.receiver.Admit(s.Frame(), s.Frame(), d.Arrived, !x.full) {
		return
	}
	for len(s.Rest) > 0 {
		stream, segment := s.Index(2), link.Segment{Seq: s.Frame(), Ending: link.Ending(s.Frame()), Data: s.Bytes(255)}
		err := x.receiver.In[stream].Add(segment, 1<<20, func(message []byte) error {
			x.got[stream] = append(x.got[stream], message)
			return nil
		})
		if err != nil {
			x.t.Fatal(err)
		}
	}
}

func (x *transfer) wantDelivered(count int) {
	x.t.Helper()
	if len(x.got[0]) != count || x.Held(0) != 0 {
		x.t.Errorf("%d of %d messages came, and %d bytes are held", len(x.got[0]), count, x.Held(0))
	}
}

// The outage outlasts the window of packets, and the numbers start just short of where packets' and segments' wrap.
func TestMessagesArriveOnceAndInOrderThroughLossAndALongOutage(t *testing.T) {
	awful := netsim.Profile{RoundTrip: 600 * ms, Jitter: 100 * ms, Loss: 0.25, Duplicates: 0.1}
	x, r := newTransfer(t, awful, 1<<link.SegmentSeqBits-100), rand.New(rand.NewPCG(1, 1))
	var want [2][][]byte
	for n := range 200 {
		message := bytes.Repeat([]byte{byte(n)}, 1+r.IntN(3000))
		want[n%2] = append(want[n%2], message)
		x.Out[n%2].Push(0, message)
	}
	x.run(time.Second)
	x.up.SetBlackout(true)
	x.run(80 * time.Second)
	if x.Packets.Room() != 0 {
		t.Fatal("the outage left room in the window")
	}
	x.up.SetBlackout(false)
	x.run(80 * time.Second)
	for i := range want {
		if !slices.EqualFunc(want[i], x.got[i], bytes.Equal) {
			t.Errorf("stream %d: the %d messages that came differ from the %d sent", i, len(x.got[i]), len(want[i]))
		}
	}
}

func TestProbeRevealsTheLossOfTheLastPacket(t *testing.T) {
	x := newTransfer(t, netsim.Profile{}, 0)
	x.Out[0].Push(0, []byte("lost"))
	x.up.SetBlackout(true)
	x.run(idle)
	x.up.SetBlackout(false)
	x.run(time.Second)
	x.wantDelivered(1)
	if len(x.sent) != 3 || !bytes.Equal(x.sent[1], []byte{2, 2}) {
		t.Errorf("sent %v, want the message, an empty probe and the message again", x.sent)
	}
}

func TestFullWindowRepeatsItsLastPacketUntilAnAckGetsThrough(t *testing.T) {
	x := newTransfer(t, netsim.Profile{}, 0)
	x.Out[0].Push(0, []byte("kept"))
	x.down.SetBlackout(true)
	x.run((link.Window + 10) * idle)
	if len(x.sent) != link.Window+10 {
		t.Fatalf("sent %d packets, want one in each idle time", len(x.sent))
	}
	for _, repeat := range x.sent[link.Window:] {
		if !bytes.Equal(repeat, x.sent[link.Window-1]) {
			t.Fatalf("sent %v past the window", repeat)
		}
	}
	x.down.SetBlackout(false)
	x.run(time.Second)
	x.wantDelivered(1)
}

func TestFlushKeepsToItsBurstAndLeavesTheReserveToProbes(t *testing.T) {
	x := newTransfer(t, netsim.Profile{}, 0)
	x.Reserve, x.MaxBurst = link.Window-5, 3
	x.Out[0].Push(0, make([]byte, 1<<20))
	for _, want := range []int{3, 5, 5} {
		x.now = x.now.Add(time.Second)
		x.Flush(x.now, time.Second, true)
		if len(x.sent) != want {
			t.Fatalf("sent %d packets, want %d", len(x.sent), want)
		}
	}
	x.Probe(x.now, idle)
	if seq, _ := binary.Uvarint(x.sent[len(x.sent)-1]); seq != 6 {
		t.Errorf("the last packet is number %d, want a probe with 6", seq)
	}
}

func TestReceiverWithNoRoomGetsTheMessageLater(t *testing.T) {
	x := newTransfer(t, netsim.Profile{}, 0)
	x.Out[0].Push(0, []byte("later"))
	x.full = true
	x.run(time.Second)
	if len(x.got[0]) != 0 {
		t.Error("it was delivered at once")
	}
	x.full = false
	x.run(time.Second)
	x.wantDelivered(1)
}

func TestSenderFindsWhatThePathCarries(t *testing.T) {
	for name, c := range map[string]struct {
		netsim.Profile
		limit, least, most int // in bytes a second, as sent
	}{
		"a long queue":  {netsim.Profile{BytesPerSecond: 30_000}, 0, 22_000, 32_000},
		"a short queue": {netsim.Profile{BytesPerSecond: 30_000, QueueBytes: 2000}, 0, 20_000, 45_000},
		"a wide path":   {netsim.Profile{BytesPerSecond: 400_000}, 0, 280_000, 420_000},
		"random loss":   {netsim.Profile{Loss: 0.2}, 100_000, 90_000, 101_000},
	} {
		c.RoundTrip = 100 * ms
		x, message := newTransfer(t, c.Profile, 0), make([]byte, 100_000)
		x.Budget.Limit = c.limit
		for range 200 {
			x.Out[0].Push(0, message)
		}
		x.run(20 * time.Second)
		x.sent = nil
		x.run(20 * time.Second)
		rate, trip := len(slices.Concat(x.sent...))/20, x.Packets.Path.RoundTrip
		if rate < c.least || rate > c.most || trip > 350*ms {
			t.Errorf("%s: sent %d bytes a second, with a round trip of %v", name, rate, trip)
		}
	}
}
