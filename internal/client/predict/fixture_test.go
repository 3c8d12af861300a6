package predict

import (
	"reflect"
	"slices"
	"testing"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server"
)

// The client runs lead ticks ahead of the newest frame that it has.
const tickRate, lead = 20, 5

type ref uint64

// A body moves by 1 in every tick, on both ends.
type body struct {
	Pos geom.Vec3 `net:"position"`
	Tag uint8

	steps int // never travels
}

// A simulation moves the members, and notes what the Predictor asks of it.
type simulation struct {
	set    *TypeSet
	onStep func(tick int64)
	// awaited is a tick whose press the server has not run.
	awaited  int64
	replayed []int64
	// tick is state outside the members, as a physics world would be. misordered counts the steps that it does not fit.
	tick       int64
	saved      map[int64]int64
	misordered int

	uplink       *uplink.Sender
	mispredicted []wire.Misprediction
}

func (s *simulation) Step(tick int64, pass Pass) {
	if tick != s.tick+1 {
		s.misordered++
	}
	s.tick = tick
	if pass == Replay {
		s.replayed = append(s.replayed, tick)
	}
	for _, m := range s.set.Members {
		if m.Active() {
			(*body)(m.Sim).Pos.X++
			(*body)(m.Sim).steps++
		}
	}
	if s.onStep != nil {
		s.onStep(tick)
	}
}

func (s *simulation) Save(tick int64)                                 { s.saved[tick] = s.tick }
func (s *simulation) Restore(tick int64)                              { s.tick = s.saved[tick] }
func (s *simulation) Delegate(*interpolate.RenderedEntity, int) error { return nil }

func (s *simulation) Awaits(tick, _ int64) bool { return tick == s.awaited }

func (s *simulation) Mispredicted(m wire.Misprediction) { s.mispredicted = append(s.mispredicted, m) }

func (s *simulation) Request(m *wire.Message) {
	s.uplink.Out[wire.FieldStream].PushParts(m.AppendHead(nil), m.Body)
}

// A fixture is a real server, and a client on a perfect link that predicts one body of its own.
type fixture struct {
	*testing.T
	link.NoConn
	*Predictor
	sim *simulation

	server   *server.Server
	bodies   *server.Table
	onServer func(tick int64) // after the bodies have moved
	moving   []*body
	ownID    uint64
	truth    *body

	replica *replica.Replica
	own     *Member
	now     time.Time
	up      [][]byte
}

func newFixture(t *testing.T, maxReplay int) *fixture {
	r := registry.New("test", tickRate, reflect.TypeFor[ref]())
	bodies := r.AddEntity(bind.ValueTypeFor[body](), schema.Type{Prediction: schema.PredictedByAll}, registry.Settings{})
	r.AddInput(bind.ValueTypeFor[struct{ Fire bool }](), "input") // a server numbers spawns by the tick of an input
	f := &fixture{T: t, now: time.Unix(1e9, 0)}
	var err error
	f.server, err = server.New(r, server.Config{Workers: 1})
	f.check(err)
	f.bodies = f.server.Table(bodies)
	f.server.Accept(f, nil)

	cadence, view := clock.Cadence{TickRate: tickRate, SendRate: tickRate}, &interpolate.TypeView{Binding: bodies.Binding}
	f.replica = replica.New(&r.Types().Described, cadence, 0)
	f.sim = &simulation{set: &TypeSet{View: view}, saved: map[int64]int64{}}
	f.sim.uplink = uplink.NewSender(wire.FirstChannel, wire.MinDatagram, tickRate, 0)
	f.sim.uplink.Send = func(packet []byte) { f.up = append(f.up, slices.Clone(packet)) }
	f.Predictor = &Predictor{Sets: []*TypeSet{f.sim.set}, Simulation: f.sim, MaxReplay: maxReplay, SnapDistance: 3}
	f.Use(interpolate.New(f.replica, cadence, []*interpolate.TypeView{view}), cadence, f.replica)

	f.play(1)
	f.truth = f.newBody(body{})
	f.ownID = f.bodies.SpawnFor(f.server.Peers()[0], unsafe.Pointer(f.truth))
	f.play(10)
	f.own, f.Stats, f.sim.replayed, f.sim.misordered = f.sim.set.Members[0], Stats{}, nil, 0
	return f
}

func (f *fixture) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) Send(packet []byte) {
	_, _, err := f.replica.Receive(packet, f.now)
	f.check(err)
	var ack link.Ack
	if _, ok := ack.Parse(f.replica.MessageAck); ok {
		f.sim.uplink.Acknowledge(&ack, f.now)
	}
}

func (f *fixture) Receive() (packet []byte, at time.Time, err error) {
	if len(f.up) > 0 {
		packet, f.up = f.up[0], f.up[1:]
	}
	return packet, f.now, nil
}

// newBody returns a value on the server, to be spawned.
func (f *fixture) newBody(value body) *body {
	b := (*body)(f.bodies.NewValue())
	*b, f.moving = value, append(f.moving, b)
	return b
}

func (f *fixture) serverTick() int64 { return f.server.Step().Tick }

// play runs ticks on the server, each followed by a frame on the client.
func (f *fixture) play(ticks int) {
	f.Helper()
	for range ticks {
		f.now = f.now.Add(time.Second / tickRate)
		f.server.BeginTick(f.now)
		for _, b := range f.moving {
			b.Pos.X++
		}
		if f.onServer != nil {
			f.onServer(f.serverTick())
		}
		f.server.EndTick()
		var ack link.Ack
		f.replica.Ack(&ack, f.now)
		f.sim.uplink.Begin(&ack, true)

		f.interpolator.ClearEvents()
		f.LiftEdits()
		f.check(f.Reconcile(f.replica.CompleteFrame))
		f.Advance(f.serverTick() + lead)
		f.check(f.Draw(float64(f.tick)))
		f.check(f.interpolator.Draw(float64(max(f.serverTick()-2, 0))))
		f.ShowEdits()
		f.sim.uplink.End(f.now)
	}
}

func (f *fixture) drawn() *body { return (*body)(f.own.Value) }

// expectAhead checks how far the client's own body is simulated ahead of the server's.
func (f *fixture) expectAhead(want float32) {
	f.Helper()
	if got := (*body)(f.own.Sim).Pos.X - f.truth.Pos.X; got != want {
		f.Errorf("the prediction is %v ahead of the server, want %v", got, want)
	}
}

func (f *fixture) expectReplayed(want ...int64) {
	f.Helper()
	if !slices.Equal(f.sim.replayed, want) || f.sim.misordered > 0 {
		f.Errorf("replayed ticks %v, want %v; %d steps began from the wrong tick", f.sim.replayed, want, f.sim.misordered)
	}
}

func (f *fixture) expectOnScreen(want int) {
	f.Helper()
	if got := len(f.sim.set.View.All); got != want {
		f.Fatalf("tick %d: %d bodies are on screen, want %d", f.serverTick(), got, want)
	}
}
