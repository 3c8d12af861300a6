package link

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"testing"
)

// A collector is an InStream that keeps its messages.
type collector struct {
	InStream
	got [][]byte
}

func (c *collector) add(s Segment, maxBytes int) error {
	s.Seq %= 1 << SegmentSeqBits
	return c.Add(s, maxBytes, func(message []byte) error {
		c.got = append(c.got, message)
		return nil
	})
}

func randomBytes(r *rand.Rand, n int) []byte {
	data := make([]byte, n)
	for i := range data {
		data[i] = byte(r.Uint32())
	}
	return data
}

func TestStreamSurvivesLossReorderingDuplicationAndTheWrapOfItsNumbers(t *testing.T) {
	const first = 1<<SegmentSeqBits - 50
	for seed := range uint64(20) {
		r, out, in := rand.New(rand.NewPCG(seed, 0)), NewStreams(1, first), collector{InStream: NewInStreams(1, first)[0]}
		var sent [][]byte
		for _, size := range []int{1, SegmentBytes, SegmentBytes + 1, 4*SegmentBytes + 3, 30_000, 2} {
			message := randomBytes(r, size)
			sent = append(sent, message)
			out.Out[0].PushParts(message[:1:1], message[1:])
		}
		var flying []Segment
		for out.Ready() || len(flying) > 0 {
			if out.Ready() && r.IntN(3) > 0 {
				_, s := out.Next()
				flying = append(flying, slices.Repeat([]Segment{s}, 1+r.IntN(2))...)
			} else if len(flying) > 0 {
				i := r.IntN(len(flying))
				if ids := []SegmentID{{0, flying[i].Seq}}; r.IntN(3) == 0 {
					out.Lost(ids)
				} else if err := in.add(flying[i], 1<<20); err != nil {
					t.Fatal(err)
				} else {
					out.Acked(ids, nil)
				}
				flying = slices.Delete(flying, i, i+1)
			}
		}
		if !slices.EqualFunc(sent, in.got, bytes.Equal) || out.Held(0) != 0 || out.Out[0].Unsent() != 0 {
			t.Fatalf("seed %d: %d of %d messages came, and %d bytes are held", seed, len(in.got), len(sent), out.Held(0))
		}
	}
}

func TestWithdrawnMessagesAreNeverDelivered(t *testing.T) {
	out, in := NewStreams(1, 0), new(collector)
	for tag := range uint64(3) {
		out.Out[0].Push(tag+1, bytes.Repeat([]byte{byte(tag + 1)}, 2*SegmentBytes))
	}
	var delivered []uint64
	for out.Ready() {
		id, s := out.Next()
		if err := in.add(s, 1000); err != nil {
			t.Fatal(err)
		}
		out.Acked([]SegmentID{id}, func(tag uint64) { delivered = append(delivered, tag) })
		out.Out[0].Withdraw(1) // which has begun
		out.Out[0].Withdraw(2)
	}
	if len(in.got) != 1 || in.got[0][0] != 3 || !slices.Equal(delivered, []uint64{3}) || out.Held(0) != 0 {
		t.Errorf("%d messages came, %v were reported, and %d bytes are held", len(in.got), delivered, out.Held(0))
	}
}

func TestStalledStreamStopsAtItsWindowAndHoldsUpNoOther(t *testing.T) {
	out := NewStreams(2, 0)
	out.Out[0].Push(0, make([]byte, 2*streamWindow*SegmentBytes))
	out.Out[1].Push(0, make([]byte, 2*SegmentBytes))
	var order []int
	for out.Ready() {
		id, _ := out.Next()
		order = append(order, id.Stream)
	}
	if len(order) != streamWindow+2 || !slices.Equal(order[:5], []int{0, 1, 0, 1, 0}) {
		t.Errorf("sent %d segments, starting with those of streams %v", len(order), order[:5])
	}
}

func TestSegmentThatWasOnlyLateIsNotResent(t *testing.T) {
	out := NewStreams(1, 0)
	out.Out[0].Push(0, []byte{1})
	id, _ := out.Next()
	out.Lost([]SegmentID{id})
	out.Acked([]SegmentID{id}, nil)
	if out.Ready() {
		t.Error("it is still to be sent")
	}
}

func TestInStreamBoundsWhatItHolds(t *testing.T) {
	if new(collector).add(Segment{Seq: streamWindow - 1}, 10) != nil || new(collector).add(Segment{Seq: streamWindow}, 10) == nil {
		t.Error("the window is not enforced at its edge")
	}
	in := new(collector)
	if in.add(Segment{0, More, make([]byte, 10)}, 10) != nil || in.add(Segment{1, More, make([]byte, 1)}, 10) == nil {
		t.Error("the size of an unfinished message is not bounded at 10 bytes")
	}
}
