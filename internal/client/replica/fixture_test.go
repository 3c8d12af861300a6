package replica

import (
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
)

const tickRate = 20

var cadence = clock.Cadence{TickRate: tickRate, SendRate: tickRate}

type unit struct {
	Pos  geom.Vec3 `net:"position,step=1"`
	Tag  uint16
	Data []byte `net:"len=100000"`
}

type ref uint64

// A fixture is a real server and a Replica. Packets wait in queues between the two, for a test to pass on or not.
type fixture struct {
	*testing.T
	link.NoConn
	server  *server.Server
	units   *server.Table
	binding *bind.Binding
	replica *Replica

	now      time.Time
	down, up [][]byte
	// onSample, if set, sees each sample as it is decoded.
	onSample          func(e *Entity, frame int64, value unit)
	sampled, departed []*Entity
}

func newFixture(t *testing.T, prediction schema.Prediction) *fixture {
	r := registry.New("test", tickRate, reflect.TypeFor[ref]())
	units := r.AddEntity(bind.ValueTypeFor[unit](), schema.Type{Prediction: prediction}, registry.Settings{})
	s, err := server.New(r, server.Config{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	f := &fixture{T: t, server: s, units: s.Table(units), binding: units.Binding, now: time.Unix(1e9, 0)}
	f.replica = New(&s.Types().Described, cadence, 0)
	f.replica.Listener = f
	s.Accept(f, nil)
	return f
}

func (f *fixture) Send(packet []byte) { f.down = append(f.down, slices.Clone(packet)) }

func (f *fixture) Receive() (packet []byte, at time.Time, err error) {
	if len(f.up) > 0 {
		packet, f.up = f.up[0], f.up[1:]
	}
	return packet, f.now, nil
}

func (f *fixture) Sampled(e *Entity, frame int64) {
	f.sampled = append(f.sampled, e)
	if f.onSample != nil {
		f.onSample(e, frame, f.valueAt(e, frame))
	}
}

func (f *fixture) Departed(e *Entity) { f.departed = append(f.departed, e) }

func (f *fixture) spawn(value unit) (uint64, *unit) {
	at := f.units.NewValue()
	*(*unit)(at) = value
	return f.units.Spawn(at), (*unit)(at)
}

// tick returns the packets of the server's next frame.
func (f *fixture) tick() [][]byte {
	f.now, f.down = f.now.Add(time.Second/tickRate), nil
	f.server.BeginTick(f.now)
	f.server.EndTick()
	return f.down
}

func (f *fixture) frame() int64 { return f.server.Step().Tick }

// decode returns how many of the packets were not ignored.
func (f *fixture) decode(packets ...[]byte) (accepted int) {
	f.Helper()
	for _, packet := range packets {
		_, ok, err := f.replica.Receive(packet, f.now)
		if err != nil {
			f.Fatalf("frame %d: %v", f.frame(), err)
		}
		if ok {
			accepted++
		}
	}
	return accepted
}

func (f *fixture) acknowledge() {
	var ack link.Ack
	f.replica.Ack(&ack, f.now)
	f.up = append(f.up, wire.AppendClientHeader(nil, &ack))
}

// run plays frames on a perfect link, with the screen at the newest.
func (f *fixture) run(frames int) {
	f.Helper()
	for range frames {
		f.decode(f.tick()...)
		f.replica.DrawnFrame = f.frame()
		f.acknowledge()
	}
}

func (f *fixture) valueAt(e *Entity, frame int64) unit {
	s := &e.Samples[e.Search(frame)]
	p, value := f.binding.For(s.Viewer), f.binding.New(1)
	p.SetRow(value, e.Row(s))
	_ = p.SetBlob(value, 0, s.Blobs()[0].Bytes()) // a failure shows as a wrong value
	return *(*unit)(value)
}

func (f *fixture) expectValue(e *Entity, frame int64, want unit) {
	f.Helper()
	if got := f.valueAt(e, frame); got.Pos != want.Pos || got.Tag != want.Tag || !slices.Equal(got.Data, want.Data) {
		f.Fatalf("frame %d: got %v, tag %d and %d bytes, want %v, tag %d and %d bytes",
			frame, got.Pos, got.Tag, len(got.Data), want.Pos, want.Tag, len(want.Data))
	}
}
