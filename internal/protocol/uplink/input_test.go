package uplink

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/bitpack"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

const (
	newestTick = 1000
	// emptyAck is the length of a packet up to its body.
	emptyAck = 5
)

// A collector keeps the inputs that it hears. Any other section is a fault of the test.
type collector struct {
	Handler
	inputs []*Input
}

func (c *collector) Input(_ int, in *Input) {
	c.inputs = append(c.inputs, &Input{
		Tick: in.Tick, View: in.View, Lead: in.Lead, Packed: slices.Clone(in.Packed), Refs: slices.Clone(in.Refs), Waited: in.Waited,
	})
}

func equal(a, b *Input) bool {
	return a.Tick == b.Tick && a.View == b.View && a.Lead == b.Lead && bytes.Equal(a.Packed, b.Packed) && slices.Equal(a.Refs, b.Refs)
}

// makeRun returns inputs that are drawn eight ticks behind, newest first.
func makeRun(count int, packed func(i int) []byte) (run []*Input) {
	for i := range count {
		run = append(run, &Input{Tick: newestTick - int64(i), View: float64(newestTick - i - 8), Packed: packed(i)})
	}
	return run
}

func write(t *testing.T, maxDatagram int, run []*Input) (body []byte) {
	t.Helper()
	s := NewSender(0, maxDatagram, 60, 0)
	s.Send = func(packet []byte) {
		if body != nil || len(packet) > maxDatagram {
			t.Fatalf("a packet of %d bytes follows %d, with room for %d", len(packet), len(body), maxDatagram)
		}
		body = slices.Clone(packet[emptyAck:])
	}
	s.Begin(new(link.Ack), false)
	s.Inputs(0, run)
	s.End(time.Time{})
	return body
}

func read(r *Reader, body []byte) ([]*Input, error) {
	var c collector
	err := r.Read(body, time.Time{}, &Limits{InputTypes: 1}, &c)
	return c.inputs, err
}

func TestInputsHaveTheDocumentedBytes(t *testing.T) {
	for name, c := range map[string]struct {
		values [][]byte
		want   []byte
	}{
		"alone": {[][]byte{{7}}, []byte{0, 0x80, 0x10, 0, 2, 7}},
		"held":  {[][]byte{{7}, {7}, {7}}, []byte{5, 0x80, 0x10, 0, 2, 7, 0b01}},
		// One span, 56 bits in and 2 wide, of order 1; then −1 twice.
		"moving": {[][]byte{{7}, {6}, {5}}, []byte{5, 0x80, 0x10, 0, 2, 7, 0b00100011, 0b00110000, 0b00011111}},
		"whole":  {[][]byte{{0x55, 0x55, 0x55}, {}}, []byte{2, 0x80, 0x10, 0, 6, 0x55, 0x55, 0x55, 0x80, 0x10, 0, 0}},
	} {
		got := write(t, 512, makeRun(len(c.values), func(i int) []byte { return c.values[i] }))
		if want := append([]byte{sectionInputs, 0, 0xe8, 7}, c.want...); !bytes.Equal(got, want) {
			t.Errorf("%s: wrote %08b, want %08b", name, got, want)
		}
	}
}

// A pressCollector keeps the last press that it hears.
type pressCollector struct {
	Handler
	number uint8
	waited int64
}

func (c *pressCollector) Press(number uint8, _ int, in *Input) {
	c.number, c.waited = number, in.Waited
}

func TestAPressCarriesItsWaitWithinBounds(t *testing.T) {
	for waited, want := range map[int64]int64{-1: 0, 0: 0, 480: 480, math.MaxInt64: maxWaited} {
		var c pressCollector
		s := NewSender(0, 512, 60, 0)
		s.Send = func(packet []byte) {
			if err := new(Reader).Read(packet[emptyAck:], time.Time{}, &Limits{InputTypes: 1}, &c); err != nil {
				t.Fatal(err)
			}
		}
		s.Begin(new(link.Ack), false)
		s.Press(255, 0, &Input{Tick: newestTick, Waited: waited})
		s.End(time.Time{})
		if c.number != 255 || c.waited != want {
			t.Errorf("a wait of %d came as %d, in press %d", waited, c.waited, c.number)
		}
	}
}

func TestRepeatsCostWhatChanges(t *testing.T) {
	for name, c := range map[string]struct {
		count, most int
		change      func(packed []byte, i int)
	}{
		"nothing":  {MaxInputRun, 1, func([]byte, int) {}},
		"a button": {6, 5, func(p []byte, i int) { p[100] = byte(i / 3) }},
		"a number that carries, across bytes": {6, 9, func(p []byte, i int) {
			binary.LittleEndian.PutUint32(p[50:], uint32(0x7ff0+9*i)<<3)
		}},
		"a float": {6, 16, func(p []byte, i int) {
			binary.LittleEndian.PutUint32(p[8:], math.Float32bits(100+float32(i)*0.1))
		}},
	} {
		run := makeRun(c.count, func(i int) []byte {
			packed := bytes.Repeat([]byte{0xa5}, schema.MaxInputBytes)
			c.change(packed, i)
			return packed
		})
		if got := len(write(t, 512, run)) - len(write(t, 512, run[:1])); got > c.most {
			t.Errorf("changing %s, %d repeats take %d bytes, want at most %d", name, c.count-1, got, c.most)
		}
	}
}

// randomRun draws inputs that differ from their neighbours in anything from nothing to everything.
func randomRun(random *rand.Rand) []*Input {
	var in Input
	size, age, unrest := random.IntN(schema.MaxInputBytes+1), uint32(2000), []int{0, 1, 3, 300}[random.IntN(4)]
	resize := func() { in.Packed = append(in.Packed, make([]byte, size)...)[:size] }
	resize()
	run := make([]*Input, 1+random.IntN([]int{6, MaxInputRun}[random.IntN(2)]))
	for i := range run {
		in.Packed, in.Refs = slices.Clone(in.Packed), slices.Clone(in.Refs)
		for range random.IntN(unrest + 1) {
			switch n := random.IntN(100); {
			case n == 0:
				size = random.IntN(schema.MaxInputBytes + 1)
				resize()
			case n == 1:
				age = random.Uint32()
			case n < 5:
				name := wire.NetID{Slot: random.IntN(wire.LiveSlots), Born: 1 + random.Int64N(1<<random.IntN(46))}
				in.Refs = append(in.Refs, []wire.NetID{name, {}}[n%2])
				in.Refs = in.Refs[max(len(in.Refs)-random.IntN(2*schema.MaxInputRefs), len(in.Refs)-schema.MaxInputRefs, 0):]
			case n < 20:
				age += uint32(random.IntN(9) - 4)
			case size > 0:
				in.Packed[random.IntN(size)] += byte(random.IntN(2 << random.IntN(8)))
			}
		}
		tick := newestTick - int64(i)
		run[i] = &Input{Tick: tick, View: float64(tick) - float64(age)/viewSteps, Lead: float64(age%5*77) / leadSteps, Packed: in.Packed, Refs: in.Refs}
	}
	return run
}

func TestAnyRunArrivesExactlyAndNoWorseThanWhole(t *testing.T) {
	var reader Reader
	for seed := range uint64(1000) {
		random := rand.New(rand.NewPCG(seed, 0))
		run, maxDatagram := randomRun(random), 512+random.IntN(689)
		body := write(t, maxDatagram, run)
		got, err := read(&reader, body)
		if err != nil || len(got) > len(run) || !slices.EqualFunc(got, run[:len(got)], equal) {
			t.Fatalf("seed %d: the %d inputs read are not the newest of the %d written: %v", seed, len(got), len(run), err)
		}
		whole := write(t, maxDatagram, run[:1])
		for _, in := range run[1:len(got)] {
			whole = in.append(whole)
		}
		if len(body) > len(whole) {
			t.Fatalf("seed %d: %d bytes, for inputs that take %d whole", seed, len(body), len(whole))
		}
		if len(got) < len(run) && emptyAck+len(run[len(got)].append(whole)) <= maxDatagram {
			t.Fatalf("seed %d: only %d inputs were sent, though another fits whole", seed, len(got))
		}
		if _, err := read(&reader, body[:1+random.IntN(len(body)-1)]); !errors.Is(err, wire.ErrDamaged) {
			t.Fatalf("seed %d: a section that was cut short gives %v", seed, err)
		}
	}
}

func TestTheLargestInputsArriveExactly(t *testing.T) {
	run := makeRun(6, func(int) []byte { return bytes.Repeat([]byte{255}, schema.MaxInputBytes) })
	for i, in := range run {
		in.Refs = slices.Repeat([]wire.NetID{{Slot: wire.LiveSlots - 1, Born: 1 << 45}}, schema.MaxInputRefs)
		in.Refs[schema.MaxInputRefs-1].Slot -= i << 13
	}
	if got, err := read(new(Reader), write(t, 512, run)); err != nil || !slices.EqualFunc(got, run, equal) {
		t.Errorf("read %d inputs, which are not those written: %v", len(got), err)
	}
}

func TestMalformedInputsAreRefused(t *testing.T) {
	// withSpan is an empty input, and an earlier one that differs in one span.
	withSpan := func(gap, width, difference uint32) []byte {
		var w bitpack.Writer
		w.Reset([]byte{sectionInputs, 0, 9, 2 | deltaCoded, 0, 0, 0})
		writeGolomb(&w, 1, countOrder)
		writeGolomb(&w, gap, placeOrder)
		writeGolomb(&w, width-1, placeOrder)
		w.Bits(0, span{width: int(width)}.orderBits())
		writeGolomb(&w, difference, 0)
		body, _ := w.Finish()
		return body
	}
	held := write(t, 512, makeRun(MaxInputRun, func(int) []byte { return nil }))
	for name, c := range map[string]struct{ good, bad []byte }{
		"a span past the record": {withSpan(8*recordBytes-2, 2, 1), withSpan(8*recordBytes-1, 2, 1)},
		"a span too wide":        {withSpan(0, maxSpanBits, 1), withSpan(0, maxSpanBits+1, 1)},
		"a code too long":        {withSpan(0, 8, 1<<31-2), withSpan(0, 8, 1<<31)},
		// The varints of twice 128 and twice 129.
		"a value too long":  {withSpan(8*viewBytes, 16, 2*0x280), withSpan(8*viewBytes, 16, 2*0x282)},
		"a run too long":    {held, []byte{sectionInputs, 0, 9, 0x80 | deltaCoded, 1, 0, 0, 0, 1}},
		"too many in total": {held, append(slices.Clone(held), withSpan(0, 1, 0)...)},
	} {
		if _, err := read(new(Reader), c.good); err != nil {
			t.Errorf("just short of %s: %v", name, err)
		}
		if got, err := read(new(Reader), c.bad); !errors.Is(err, wire.ErrDamaged) || len(got) > MaxInputRun {
			t.Errorf("%s gives %d inputs and the error %v", name, len(got), err)
		}
	}
}

// A counter only counts, whatever the section.
type counter struct{ inputs int }

func (c *counter) Input(_ int, in *Input) {
	if c.inputs++; len(in.Packed) > schema.MaxInputBytes || len(in.Refs) > schema.MaxInputRefs {
		panic("an input is over its limits")
	}
}
func (*counter) Session([]byte)                   {}
func (*counter) Press(uint8, int, *Input)         {}
func (*counter) State(*State)                     {}
func (*counter) WantsMessages() bool              { return false }
func (*counter) Message(int, int64, []byte) error { return nil }

func TestDamagedInputsStayWithinTheLimits(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 1))
		body := write(t, 512, randomRun(random))
		for range 20 {
			body[random.IntN(len(body))] ^= 1 << random.IntN(8)
			var c counter
			err := new(Reader).Read(body, time.Time{}, &Limits{InputTypes: 1}, &c)
			if c.inputs > MaxInputRun || err != nil && !errors.Is(err, wire.ErrDamaged) {
				t.Fatalf("seed %d: %d inputs, and the error %v", seed, c.inputs, err)
			}
		}
	}
}

func TestSteadyInputsAllocateNothing(t *testing.T) {
	run := makeRun(6, func(i int) []byte { return []byte{1, byte(3 * i), 2} })
	s, r, c, limits := NewSender(0, 512, 60, 0), new(Reader), new(counter), &Limits{InputTypes: 1}
	s.Send = func(packet []byte) {
		if err := r.Read(packet[emptyAck:], time.Time{}, limits, c); err != nil {
			t.Fatal(err)
		}
	}
	var ack link.Ack
	allocations := testing.AllocsPerRun(9, func() {
		s.Begin(&ack, false)
		s.Inputs(0, run)
		s.End(time.Time{})
	})
	if allocations != 0 || c.inputs != 60 {
		t.Errorf("%v allocations a packet, with %d of 60 inputs read", allocations, c.inputs)
	}
}
