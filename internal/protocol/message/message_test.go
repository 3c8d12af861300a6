package message

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

type chat struct {
	Text string `net:"len=2000"`
}

func declare(t *testing.T, delivery schema.Delivery, maxBytes int) *registry.Message {
	r := registry.New("test", 30, nil)
	kind := r.AddMessage(bind.ValueTypeFor[chat](), "", "", schema.Message{
		Delivery: delivery, Sender: schema.Anyone, MaxBytes: maxBytes, Echo: true,
	})
	if _, err := r.Compile(); err != nil {
		t.Fatal(err)
	}
	return kind
}

func encode(kind *registry.Message, text string) (*Outgoing, error) {
	return Encode(kind, kind.Binding, unsafe.Pointer(&chat{text}), wire.MinDatagram)
}

func TestMessageArrivesAsItWasGivenAndOnlyOnItsStream(t *testing.T) {
	kind := declare(t, schema.Reliable, 0)
	for text, deflated := range map[string]bool{"hi": false, strings.Repeat("la", 900): true} {
		out, err := encode(kind, text)
		if err != nil || out.Deflated != deflated {
			t.Fatalf("encoded %+v: %v", out, err)
		}
		value, _, err := Decode(kind, kind.Binding, &out.Message, nil)
		if err != nil || (*chat)(value).Text != text {
			t.Errorf("%d bytes of text did not arrive: %v", len(text), err)
		}
		if got, _ := TypeOf(kind.Of, &Received{Message: out.Message, Stream: out.Stream}); got != kind {
			t.Error("its type is not found")
		}
		if _, err := TypeOf(kind.Of, &Received{Message: out.Message, Stream: wire.Unreliable}); err == nil {
			t.Error("it is accepted on another stream")
		}
	}
}

func TestMessageThatCouldNotArriveIsRefusedWhenSent(t *testing.T) {
	noise := make([]byte, 400)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for part, c := range map[string]struct {
		kind *registry.Message
		text string
	}{
		"len tag":    {declare(t, schema.Reliable, 0), strings.Repeat("a", 2001)},
		"MaxBytes":   {declare(t, schema.Reliable, 100), strings.Repeat("a", 101)},
		"unreliable": {declare(t, schema.Unreliable, 0), string(noise)},
	} {
		if _, err := encode(c.kind, c.text); !errors.Is(err, ErrTooLarge) || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error that says %q", err, part)
		}
	}
}

func TestWaitingMessageHoldsUpOnlyItsOwnReliableStream(t *testing.T) {
	var q ReceiveQueue
	for order, stream := range []int{wire.Unreliable, wire.Unreliable, 2, 2, 3} {
		if err := q.Add(stream, int64(order), new(wire.Message).AppendHead(nil)); err != nil {
			t.Fatal(err)
		}
	}
	drain := func(waiting ...int64) (read []int64) {
		_ = q.Drain(func(m *Received) (bool, error) {
			done := !slices.Contains(waiting, m.Order)
			if done {
				read = append(read, m.Order)
			}
			return done, nil
		})
		return read
	}
	if got := drain(0, 2); !slices.Equal(got, []int64{1, 4}) || !q.HoldsFrom(2) || q.HoldsFrom(3) {
		t.Errorf("read %v first", got)
	}
	if got := drain(); !slices.Equal(got, []int64{0, 2, 3}) || !q.Empty() {
		t.Errorf("read %v next, leaving %d bytes", got, q.Bytes())
	}
}

func TestQueueRefusesDamageAndAFloodOfEmptyMessages(t *testing.T) {
	q, empty := ReceiveQueue{MaxBytes: 200}, new(wire.Message).AppendHead(nil)
	if q.Add(2, 0, empty[:2]) == nil || q.Add(2, 0, empty) != nil || q.Add(2, 0, empty) == nil {
		t.Error("only the first whole message should fit")
	}
}

func TestNewestGoesByTypeAndFirstReference(t *testing.T) {
	var q ReceiveQueue
	for i, c := range []struct {
		kind, slot int
		order      int64
		want       bool
	}{{2, 1, 5, true}, {2, 1, 4, false}, {2, 2, 4, true}, {3, 1, 4, true}, {2, 1, 6, true}} {
		m := Received{Message: wire.Message{Type: c.kind, Refs: []wire.NetID{{Slot: c.slot, Born: 1}}}, Order: c.order}
		if q.IsNewest(&m) != c.want {
			t.Errorf("message %d: newest is not %v", i, c.want)
		}
	}
}

func TestOlderMessageIsNotNewestHoweverManyTopicsThereAre(t *testing.T) {
	var q ReceiveQueue
	for _, order := range []int64{5, 4, 6} {
		for slot := range 3 * maxTopics {
			m := Received{Message: wire.Message{Refs: []wire.NetID{{Slot: slot, Born: 1}}}, Order: order}
			if got := q.IsNewest(&m); got != (order != 4) {
				t.Fatalf("order %d of slot %d: newest is %v", order, slot, got)
			}
		}
	}
}

func TestEchoIsACopyThatLastsForTheNextUpdate(t *testing.T) {
	var in Inbox[int]
	sent := chat{"mine"}
	in.Add(1, unsafe.Pointer(&chat{"theirs"}))
	in.Echo(declare(t, schema.Reliable, 0), unsafe.Pointer(&sent))
	sent.Text = "changed"
	for _, want := range []string{"theirs", "mine", ""} {
		var got string
		for _, item := range in.Items {
			got += (*chat)(item.Value).Text
		}
		if got != want {
			t.Errorf("the inbox holds %q, want %q", got, want)
		}
		in.Advance()
	}
}
