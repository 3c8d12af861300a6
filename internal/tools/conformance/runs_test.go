package conformance_test

import (
	"encoding/binary"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/tools/conformance"
)

// A run is inputs of type 0, newest first, and the packet of at most 512 bytes that carries them after an empty ack.
type run struct {
	Inputs []runInput `json:"inputs"`
	Packet []byte     `json:"packet"`
}

type runInput struct {
	Tick   int64    `json:"tick"`
	View   float64  `json:"view"`
	Lead   float64  `json:"lead,omitempty"`
	Packed []byte   `json:"packed"`
	Refs   []runRef `json:"refs,omitempty"`
}

type runRef struct {
	Slot int   `json:"slot"`
	Born int64 `json:"born"`
}

func TestGoldenRunsAreWhatAClientWrites(t *testing.T) {
	if got, want := writeRuns(), load(t).Runs; !reflect.DeepEqual(got, want) {
		t.Fatalf("wrote %v, want %v; a change of format needs a new wire.Version", got, want)
	}
}

func writeRuns() (runs []run) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func(size int) []byte {
		packed := make([]byte, size)
		for i := range packed {
			packed[i] = byte(random.Uint32())
		}
		return packed
	}
	for _, c := range []struct {
		count int
		fill  func(in *runInput, i int)
	}{
		// Held.
		{6, func(in *runInput, _ int) { in.Packed = []byte{1, 2, 3} }},
		// Two numbers that move, one through zero, at an uneven frame rate.
		{12, func(in *runInput, i int) {
			in.Packed = binary.LittleEndian.AppendUint64(nil, uint64(uint32(900-170*i))<<3|uint64(5000+i*i)<<40)
			in.View -= random.Float64()
			in.Lead = float64(in.Tick) - in.View - float64(i%3)/4
		}},
		// The length, the references and the view time all jump.
		{6, func(in *runInput, i int) {
			in.Packed = make([]byte, 70-i/2*5)
			in.Refs = append(in.Refs, []runRef{{300, 1 << 40}, {}, {i, 9}}[:(i+1)%4]...)
			in.View -= float64(i / 5 * 3e7)
		}},
		// Too many for the packet, as differences and whole.
		{24, func(in *runInput, _ int) { in.Packed = append(noise(24), make([]byte, 20)...) }},
		{6, func(in *runInput, _ int) { in.Packed = noise(schema.MaxInputBytes) }},
	} {
		inputs := make([]runInput, c.count)
		for i := range inputs {
			inputs[i] = runInput{Tick: int64(1000 - i), View: float64(992 - i)}
			c.fill(&inputs[i], i)
		}
		runs = append(runs, run{inputs, writeRun(inputs)})
	}
	return runs
}

func writeRun(inputs []runInput) (packet []byte) {
	sent := make([]*uplink.Input, len(inputs))
	for i, in := range inputs {
		sent[i] = &uplink.Input{Tick: in.Tick, View: in.View, Lead: in.Lead, Packed: in.Packed}
		for _, ref := range in.Refs {
			sent[i].Refs = append(sent[i].Refs, wire.NetID(ref))
		}
	}
	s := uplink.NewSender(0, 512, conformance.TickRate, 0)
	s.Send = func(p []byte) { packet = slices.Clone(p) }
	s.Begin(new(link.Ack), false)
	s.Inputs(0, sent)
	s.End(epoch)
	return packet
}
