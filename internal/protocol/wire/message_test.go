package wire

import (
	"math"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
	"github.com/afterimage/afterimage/internal/schema"
)

func TestMessageRoundTripsAndIsRefusedIfCutShortOrOutOfBounds(t *testing.T) {
	last := NetID{MaxSlots - 1, maxFrame}
	want := Message{
		Type: 70_000, Frame: maxFrame, Call: math.MaxUint32, Failed: true,
		Refs: []NetID{{}, last}, Needs: []NetID{last}, Body: []byte("body"),
	}
	head := want.AppendHead(nil)
	equal(t, "within MaxHeadBytes", len(head) <= MaxHeadBytes(3), true)
	got, err := ParseMessage(append(head, want.Body...))
	equal(t, "message", []any{got, err}, []any{want, nil})
	for n := range head {
		_, err = ParseMessage(head[:n])
		equal(t, "cut short", err, ErrDamaged)
	}
	for _, m := range []Message{{Frame: maxFrame + 1}, {Refs: []NetID{{MaxSlots, 1}}}, {Needs: make([]NetID, MaxNeeds+1)}} {
		_, err = ParseMessage(m.AppendHead(nil))
		equal(t, "out of bounds", err, ErrDamaged)
	}
}

func TestScannerKeepsToBoundsAndStaysFailed(t *testing.T) {
	lane := schema.Lane{Min: -5, Max: 5}
	s := Scanner{Rest: AppendNumbers(AppendLanes(AppendBytes(nil, []byte("abc")), []int32{-5, 6}), 1)}
	equal(t, "values", []any{string(s.Bytes(3)), s.Lane(lane), s.Err()}, []any{"abc", int32(-5), nil})
	equal(t, "after a fault", []any{s.Lane(lane), s.Number(9), s.Err()}, []any{lane.Min, int64(0), ErrDamaged})
	s = Scanner{Rest: []byte{0}}
	s.Index(0)
	equal(t, "an index into nothing", s.Err(), ErrDamaged)
}

func TestTransferRoundTripsAndRefusesImpossibleFrames(t *testing.T) {
	var got Transfer
	want := Transfer{Slot: MaxSlots - 1, Born: 5, Frame: 300, Base: 299, HasRefs: 1}
	record, ok := got.Parse(append(want.Append(nil), 9))
	equal(t, "transfer", []any{got, record, ok}, []any{want, []byte{9}, true})
	for _, data := range [][]byte{
		Transfer{MaxSlots, 1, 2, 0, 0}.Append(nil), {0, 0, 2, 0, 0}, {0, 3, 2, 0, 0}, {0, 1, 2, 2, 0}, {0, 1, 2, 0},
	} {
		if _, ok := got.Parse(data); ok {
			t.Errorf("accepted %v", data)
		}
	}
}

// recode writes one symbol group, and returns a coder that reads it.
func recode(write func(*entropy.SymbolCoder)) *entropy.SymbolCoder {
	c, e, d := new(entropy.SymbolCoder), new(entropy.Encoder), new(entropy.Decoder)
	write(c)
	e.Reset(MaxDatagram)
	e.Intervals(c.End())
	d.Reset(e.Finish())
	c.Read(d)
	return c
}

func TestRecordHeaderIdentityAndRefsRoundTrip(t *testing.T) {
	const born, frame, identity = 10, 1 << 40, 1<<IdentityBits - 2
	refs := []uint32{0, 1, MaxSlots}
	for _, want := range []RecordHeader{
		{Type: 4, OldestBaseline: born},
		{Type: 1, Viewer: schema.Teammate, OldestBaseline: born + 1, Delegated: true, Origin: OriginKey(frame, 63)},
	} {
		c := recode(func(c *entropy.SymbolCoder) {
			header := want
			header.Code(c, 5, born, frame)
			CodeIdentity(c, identity)
			CodeRefs(c, refs, 3)
		})
		var got RecordHeader
		got.Code(c, 5, born, frame)
		equal(t, "record", []any{got, CodeIdentity(c, 0), CodeRefs(c, nil, 3), c.Failed()}, []any{want, uint64(identity), refs, false})
	}
	equal(t, "origins", []int64{OriginTick(OriginKey(7, 63)), OriginKey(7, 64)}, []int64{7, 0})
}

func TestRecordWithABaselineBeforeItsBirthOrTooManyRefsFails(t *testing.T) {
	c := recode(func(c *entropy.SymbolCoder) { (&RecordHeader{OldestBaseline: 9}).Code(c, 1, 10, 20) })
	new(RecordHeader).Code(c, 1, 10, 20)
	equal(t, "an early baseline fails", c.Failed(), true)
	c = recode(func(c *entropy.SymbolCoder) { CodeRefs(c, make([]uint32, 3), 3) })
	equal(t, "too many references", []any{len(CodeRefs(c, nil, 2)), c.Failed()}, []any{0, true})
}

func TestHandshakeRoundTripsAndNamesWhatIsWrong(t *testing.T) {
	want := Handshake{Protocol: Version, Resume: []byte{1}, ResumeSeconds: 2.5, SendRate: 20, MaxDatagram: 600, Region: true}
	data, _ := want.Marshal()
	got, err := ParseHandshake(data, "server")
	equal(t, "welcome", []any{got, err}, []any{want, nil})
	for data, part := range map[string]string{
		`{"protocol":99,"schema":7}`:             "the client speaks protocol version 99",
		`{"protocol":`:                           "not valid",
		strings.Repeat(" ", MaxHandshakeBytes+1): "over the limit",
	} {
		if _, err := ParseHandshake([]byte(data), "client"); err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error that says %q", err, part)
		}
	}
}

func TestRegionStatusRoundTripsAndRefusesDamage(t *testing.T) {
	want := RegionStatus{Ticket: []byte{1}, Room: "a", Servers: []string{"s"}, Toward: "b", Crossing: 3, Left: true}
	got, err := ParseRegionStatus(want.Marshal())
	equal(t, "status", []any{got, err}, []any{want, nil})
	for _, data := range []string{`{`, `{"crossing":-1}`, `{"crossing":35184372088833}`} {
		_, err = ParseRegionStatus([]byte(data))
		equal(t, data, err, ErrDamaged)
	}
}
