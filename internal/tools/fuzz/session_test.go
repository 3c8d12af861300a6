package fuzz_test

import (
	"bytes"
	"log/slog"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/fuzz"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

const tickRate = 20

// A Mover is predicted by its owner, or delegated.
type Mover struct {
	Parent afterimage.Entity `net:"parent"`
	Pos    geom.Vec3         `net:"position,step=0.01"`
	Vel    geom.Vec3         `net:"velocity,step=0.1"`
	Rot    geom.Quat         `net:"orientation,bits=10"`
	Yaw    float64           `net:"angle"`
	Stage  uint8             `net:"reliable"`
	Name   string            `net:"len=8,team"`
	Mark   int16             `net:"spawn"`
	Friend afterimage.Entity
}

// A Chunk is larger than a datagram.
type Chunk struct {
	Data []byte `net:"len=2000"`
	Rest Everything
}

type Stick struct {
	X      int8
	Fire   bool `net:"press"`
	Target afterimage.Entity
}

type Note struct {
	About afterimage.Entity
	Text  []byte `net:"len=2000"`
}

var (
	game   = afterimage.NewSchema("fuzz", tickRate).Strings("words", "a", "b")
	movers = afterimage.Entities[Mover](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	chunks = afterimage.Entities[Chunk](game)
	sticks = afterimage.Inputs[Stick](game)
	notes  = afterimage.Messages[Note](game, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	asides = afterimage.Messages[Note](game,
		afterimage.MessageConfig{Name: "Aside", Sender: afterimage.FromOwner, Delivery: afterimage.NewestOnly})
	echoes = afterimage.Requests[Note, Note](game, afterimage.RequestConfig{Name: "Echo", Channel: "echo"})
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newServer() *afterimage.Server {
	return must(afterimage.NewServer(game, afterimage.ServerConfig{
		Workers: 1, MaxDatagram: 512, Logger: slog.New(slog.DiscardHandler),
	}))
}

// connect returns the ends of a connection with a round trip of two ticks, each of which follows its script.
func connect(now *time.Time, down, up []byte) (server, client afterimage.Conn) {
	profile := netsim.Profile{RoundTrip: 2 * time.Second / tickRate}
	s, c := netsim.Connect(now, netsim.NewLink(profile, 1), netsim.NewLink(profile, 2))
	return &fuzz.Conn{Conn: s, Script: down}, &fuzz.Conn{Conn: c, Script: up}
}

// addScripts seeds a target with a clean run, and with each kind of edit each way.
func addScripts(f *testing.F) {
	f.Add([]byte{}, []byte{})
	for operation := range byte(7) {
		script := []byte{2 * operation, operation, 9, 2, 0x81, 0x10, 5, operation, 30, 1, 0xff}
		f.Add(script, []byte{})
		f.Add([]byte{}, script)
	}
}

// A session uses every part of the protocol in a short time.
type session struct {
	server                *afterimage.Server
	client                *afterimage.Client
	own, lent, passing    afterimage.Entity
	judged, heard, echoed int
}

func fly(step *afterimage.Step, e afterimage.Entity, m *Mover, in Stick) {
	m.Pos.X += float32(in.X) * step.Dt
	if in.Fire && m.Mark == 1 {
		movers.In(step).Spawn(e, Mover{Pos: m.Pos})
	}
}

func text(tick int64, size int) []byte {
	data := bytes.Repeat([]byte{byte(tick)}, size)
	for i := range size / 2 {
		data[i] = byte(uint32(i*i+int(tick)) * 2654435761 >> 24)
	}
	return data
}

func (s *session) serve(step *afterimage.Step) {
	srv, table, tick := s.server, movers.Table(s.server), step.Tick
	for peer := range srv.Joined() {
		s.own, s.lent = table.SpawnFor(peer, Mover{Mark: 1}), table.Spawn(Mover{Name: "lent"})
		_ = table.Delegate(s.lent, peer, func(_, _ *Mover) bool { s.judged++; return s.judged%4 != 0 })
	}
	for e, m := range table.All() {
		if e != s.lent {
			in := sticks.In(step).For(e)
			fly(step, e, m, in.Value)
			table.At(in.ViewTime, in.Value.Target)
			m.Stage, m.Friend, m.Rot = uint8(tick/4), s.passing, geom.AxisAngle(geom.Vec3{Y: 1}, float32(tick))
		}
	}
	if tick%5 == 1 {
		srv.Destroy(s.passing)
		s.passing = table.Spawn(Mover{Parent: s.own, Vel: geom.Vec3{X: 1}})
		*chunks.Table(srv).Single() = Chunk{text(tick, 100+700*int(tick%2)), everything}
		_ = notes.Send(srv.Everyone(), Note{s.passing, text(tick, 60)})
		_ = asides.Send(srv.Everyone(), Note{About: s.own})
	}
	for range notes.Received(srv) {
		s.heard++
	}
}

func (s *session) play(tick int64) {
	c, view := s.client, movers.View(s.client)
	for e := range view.Owned() {
		sticks.Outbox(c).Set(Stick{X: int8(tick % 3), Fire: tick%9 == 0, Target: e})
		_ = asides.Tell(c, Note{About: e})
	}
	for _, m := range view.Delegated() {
		m.Pos.Y++
	}
	for e := range view.Moved() {
		view.Transform(e)
		view.Newest(e)
	}
	if tick%6 == 0 {
		_ = notes.Tell(c, Note{Text: text(tick, 600)})
		_ = echoes.Ask(c, Note{}, time.Second, func(_ Note, err error) {
			if err == nil {
				s.echoed++
			}
		})
	}
}

// FuzzSession damages a real server's packets to a real client, and that client's to the server. Either may end the
// connection, with a reason. Neither may panic or hang.
func FuzzSession(f *testing.F) {
	addScripts(f)
	f.Fuzz(func(t *testing.T, down, up []byte) {
		s := &session{server: newServer(), client: must(afterimage.NewClient(game, afterimage.ClientConfig{}))}
		echoes.Handle(s.server, func(_ *afterimage.Peer, n Note, reply func(Note, error)) { reply(n, nil) })
		afterimage.Predict(movers.View(s.client), sticks.Outbox(s.client), fly)
		now := time.Unix(0, 0)
		serverEnd, clientEnd := connect(&now, down, up)
		err := s.client.Start(clientEnd, welcome)
		s.server.Accept(serverEnd, nil)
		for tick := int64(1); tick <= 2*tickRate && err == nil; tick++ {
			now = now.Add(time.Second / tickRate)
			s.server.Tick(now, s.serve)
			s.play(tick)
			err = s.client.Update(now)
		}
		if len(down)+len(up) == 0 && (err != nil || s.judged*s.heard*s.echoed*chunks.View(s.client).Len() == 0) {
			t.Fatalf("a clean session did not use the whole protocol: %+v, %v", s, err)
		}
	})
}
