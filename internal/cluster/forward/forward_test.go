package forward

import (
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/server"
)

func numbers(messages []Message) (all []uint64) {
	for _, m := range messages {
		all = append(all, m.Stamp.Number%100)
	}
	return all
}

func TestARouterSendsAgainWhatIsReliableAndUnacknowledged(t *testing.T) {
	r := NewRouter(0, 0)
	for frame := range int64(4) {
		r.Push(1, &Message{Stamp: r.Stamp(frame), Unreliable: frame == 2}, frame)
		r.Unsent(1, frame)
	}
	r.Acknowledge(1, 0)
	r.Resend(1)
	r.Acknowledge(1, 3) // a late one, of frames from before the fresh start
	if got := numbers(r.Unsent(1, 4)); !slices.Equal(got, []uint64{2, 4}) {
		t.Errorf("it sent %v again", got)
	}
	if first, again := r.Relay(2), r.Relay(2); !slices.Equal(numbers(first[1]), []uint64{2, 4}) || len(again) > 0 {
		t.Errorf("handovers carry %v, and then %v", first, again)
	}
	if lost := r.Expire(1, 2, 4); lost != 1 || !r.Waiting(1) {
		t.Errorf("%d expired", lost)
	}
	r.Push(1, &Message{Stamp: r.Stamp(5), Value: make([]byte, maxBytes)}, 5)
	if recent, late := r.Expire(1, 2, 3), r.Expire(1, 2, 6); recent != 0 || late != 2 {
		t.Errorf("of too many bytes, %d expired at once and %d later", recent, late)
	}
}

func TestASequencerDeliversOnceAndInOrderAndGivesUpOnWhatIsLost(t *testing.T) {
	const subject = 9
	west, east, keeper := NewSequencer(), NewSequencer(), NewSequencer()
	var sent, got []Message
	for i := range 5 {
		from := west
		if i >= 2 { // the sender has crossed
			from = east
			east.TakeOver(west.HandOver(1, nil))
		}
		m := Message{Subject: subject, Stamp: server.Stamp{Region: min(i/2, 1), Number: uint64(i + 1), Tick: int64(i + 1)}}
		from.Begin(&m)
		sent = append(sent, m)
	}
	deliver := func(m *Message) { got = append(got, *m) }
	for _, i := range []int{2, 1, 4, 0, 1} {
		keeper.Arrive(&sent[i], deliver)
	}
	next := NewSequencer()
	next.TakeOver(keeper.HandOver(2, []uint64{subject}))
	if next.GiveUp(3, deliver); !slices.Equal(numbers(got), []uint64{1, 2, 3}) {
		t.Errorf("while the fourth may come, it delivered %v", numbers(got))
	}
	if next.GiveUp(4, deliver); !slices.Equal(numbers(got), []uint64{1, 2, 3, 5}) {
		t.Errorf("once that is lost, it delivered %v", numbers(got))
	}
}
