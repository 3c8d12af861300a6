package conformance_test

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"flag"
	"fmt"
	"hash"
	"os"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/tools/conformance"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

var (
	update = flag.Bool("update", false, "record new golden packets, and their pictures")
	redraw = flag.Bool("redraw", false, "record only the pictures")
)

const goldenFile = "testdata/golden.json"

var epoch = time.Unix(1e9, 0)

// golden is also checked by clients/typescript/test/golden.test.ts and clients/csharp/test/GoldenTests.cs.
type golden struct {
	Welcome json.RawMessage `json:"welcome"`
	// Down is what a client received, and Truth the world after it.
	Down  []packet `json:"down"`
	Truth any      `json:"truth"`
	// Up is what writeUp sends, for a Parcel whose packed form is given with its value.
	Up     [][]byte `json:"up"`
	Packed []byte   `json:"packed"`
	Parcel any      `json:"parcel"`
	Runs   []run    `json:"runs"`
}

// A packet comes with the ack that follows it at once, and a digest of the lines that a digester writes for it.
type packet struct {
	Millis int64  `json:"ms"`
	Data   []byte `json:"data"`
	Ack    []byte `json:"ack"`
	Digest string `json:"digest"`
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T) (g golden) {
	t.Helper()
	data, err := os.ReadFile(goldenFile)
	check(t, err)
	check(t, json.Unmarshal(data, &g))
	return g
}

func TestGoldenPacketsDecodeAsRecorded(t *testing.T) {
	if *update {
		record(t)
	}
	g := load(t)
	got, seen := decode(t, g.Welcome, g.Down)
	for i, want := range g.Down {
		if !reflect.DeepEqual(got[i], want) {
			t.Fatalf("packet %d gives %+v, want %+v; a change of format needs a new wire.Version", i, got[i], want)
		}
	}
	for _, feature := range []string{
		"viewer 0", "viewer 1", "viewer 2", "teleport", "new parent", "on course", "transfer", "reference", "departure",
		"delegated", "stream -1", "stream 1", "stream 2", "deflated", "late packet",
	} {
		if !seen[feature] {
			t.Errorf("the golden packets hold no %s", feature)
		}
	}
}

func TestGoldenPacketsAreWhatAClientWrites(t *testing.T) {
	if g := load(t); !slices.EqualFunc(writeUp(t, g), g.Up, bytes.Equal) {
		t.Fatalf("wrote %x, want %x", writeUp(t, g), g.Up)
	}
}

// writeUp writes one of each section.
func writeUp(t *testing.T, g golden) (packets [][]byte) {
	t.Helper()
	var ack link.Ack
	if _, ok := ack.Parse([]byte{44, 1, 7, 1, 5}); !ok {
		t.Fatal("the ack is malformed")
	}
	s, id := uplink.NewSender(4, 512, conformance.TickRate, 0), wire.NetID{Slot: 300, Born: 9}
	s.Send = func(packet []byte) { packets = append(packets, slices.Clone(packet)) }
	s.Begin(&ack, true)
	s.Session([]byte("sixteen bytes ok"))
	pressed := &uplink.Input{Tick: 1000, View: 995.3, Packed: []byte{1, 2}, Refs: []wire.NetID{id, {}}}
	pressed.Lead, pressed.Drawn = 7.3, []uplink.Drawn{{Slot: 300, Pos: [3]float32{1.5, -0.1, 1e9}}}
	s.Press(255, 1, pressed)
	s.Inputs(1, []*uplink.Input{pressed, {Tick: 999, View: 1000, Packed: []byte{3}}})
	state := wire.AppendBytes(wire.AppendLanes(nil, []int32{-1, 1 << 30}), []byte("blob"))
	s.State(&uplink.State{NetID: id, OldestBaseline: 12, Seq: 130, Packed: state})
	msg := wire.Message{Type: wire.FirstMessage + 1, Call: 200, Refs: []wire.NetID{id}}
	s.Out[3].Push(0, append(msg.AppendHead(nil), bytes.Repeat(g.Packed, 3)...))
	wrong := wire.Misprediction{Field: "Ship.Pos", Predicted: "{1 0 0}", Actual: "{1 1 0}", Tick: 990, Guessed: true}
	s.Out[wire.FieldStream].Push(0, (&wire.Message{Type: wire.AskReceipt, Frame: 1000, Refs: []wire.NetID{id}}).AppendHead(nil))
	s.Out[wire.FieldStream].Push(0, wrong.Append((&wire.Message{Type: wire.Mispredicted}).AppendHead(nil), 3))
	s.Unreliable(append(msg.AppendHead(nil), 42))
	s.End(epoch)
	return append(packets, wire.AppendClientDisconnect(nil, "adiós"))
}

// A digester writes a line for all that a replica decodes.
type digester struct {
	lines hash.Hash
	seen  map[string]bool
}

func (w *digester) note(feature string, holds bool) { w.seen[feature] = w.seen[feature] || holds }

func (w *digester) Sampled(e *replica.Entity, frame int64) {
	s := &e.Samples[e.Search(frame)]
	l, extras := e.Layout(s), replica.Extras{}
	if s.Extras != nil {
		extras = *s.Extras
	}
	fmt.Fprintf(w.lines, "sample %d %d %d %d %d %d %v %v %d %x %x %d\n", e.Slot, e.Born, frame, e.Type.Index, s.Viewer,
		s.OldestBaseline, s.Onset, s.Delegated, e.Row(s)[:l.Width()], s.AppendBlobs(nil), extras.Initial, extras.Refs)
	jumps := l.Status(e.Row(s)).Teleports()
	w.note(fmt.Sprint("viewer ", int(s.Viewer)), true)
	w.note("teleport", jumps%256 > 0)
	w.note("new parent", jumps >= 256)
	w.note("on course", s.Onset == 1)
	w.note("delegated", s.Delegated)
	w.note("reference", slices.Max(append([]uint32{0}, extras.Refs...)) > 0)
	w.note("transfer", e.Type.Name == "Medley" && len(bytes.Join(s.AppendBlobs(nil), nil)) > 1400)
}

func (w *digester) Departed(e *replica.Entity) {
	fmt.Fprintf(w.lines, "departure %d %d %d %v\n", e.Slot, e.Born, e.Left, e.Destroyed)
	w.note("departure", true)
}

func (w *digester) open(l *message.Received) (bool, error) {
	fmt.Fprintf(w.lines, "letter %d %d %d %v %v %x\n", l.Stream, l.Type, l.Frame, l.Deflated, l.Refs, l.Body)
	w.note(fmt.Sprint("stream ", l.Stream), true)
	w.note("deflated", l.Deflated)
	return true, nil
}

func decode(t *testing.T, welcome []byte, packets []packet) (decoded []packet, seen map[string]bool) {
	t.Helper()
	g, err := wire.ParseHandshake(welcome, "server")
	check(t, err)
	r := replica.New(g.Schema, clock.Cadence{TickRate: g.Schema.TickRate, SendRate: g.SendRate}, 0)
	w := &digester{lines: sha256.New(), seen: map[string]bool{}}
	r.Listener = w
	for _, p := range packets {
		var ack link.Ack
		at := epoch.Add(time.Duration(p.Millis) * time.Millisecond)
		header, ok, err := r.Receive(p.Data, at)
		check(t, err)
		check(t, r.Messages.Drain(w.open))
		w.note("late packet", ok && header.Frame < r.NewestFrame())
		r.Ack(&ack, at)
		decoded = append(decoded, packet{p.Millis, p.Data, ack.Append(nil), fmt.Sprintf("%.4x", w.lines.Sum(nil))})
		w.lines.Reset()
	}
	return decoded, w.seen
}

// A tap keeps what a client receives.
type tap struct {
	afterimage.Conn
	packets []packet
}

func (c *tap) Receive() ([]byte, time.Time, error) {
	payload, at, err := c.Conn.Receive()
	if payload != nil {
		c.packets = append(c.packets, packet{Millis: at.Sub(epoch).Milliseconds(), Data: slices.Clone(payload)})
	}
	return payload, at, err
}

func record(t *testing.T) {
	t.Helper()
	const seed, changingTicks, ticks = 1, 210, 300
	config := afterimage.ServerConfig{SendRate: 20, Tolerance: afterimage.Tolerance{Distance: 0.05, Degrees: 3}}
	game, err := conformance.New(seed, config)
	check(t, err)
	client, err := afterimage.NewClient(conformance.Schema, afterimage.ClientConfig{})
	check(t, err)
	var g golden
	g.Welcome, err = game.Server.Greet(client.Hello())
	check(t, err)
	parcel := game.Parcel()
	parcel.Plain.Data = []byte("a few bytes")
	g.Packed, g.Parcel = game.Packed(parcel)
	g.Up, g.Runs = writeUp(t, g), writeRuns()

	now := epoch
	profile := netsim.Profile{RoundTrip: 100 * time.Millisecond, Jitter: 40 * time.Millisecond, Loss: 0.1, Duplicates: 0.03}
	far, near := netsim.Connect(&now, netsim.NewLink(profile, seed), netsim.NewLink(profile, seed+1))
	tapped := &tap{Conn: near}
	game.Server.Accept(far, nil)
	check(t, client.Start(tapped, g.Welcome))
	game.Apply("stir")
	game.Apply("small board")
	for tick := range ticks {
		if tick == changingTicks {
			game.Apply("calm")
		}
		now = now.Add(time.Second / conformance.TickRate)
		game.Server.Tick(now, game.Step)
		check(t, client.Update(now))
	}
	g.Down, _ = decode(t, g.Welcome, tapped.packets)
	g.Truth = game.Truth()
	data, err := json.Marshal(g)
	check(t, err)
	data = bytes.ReplaceAll(data, []byte(`{"ms"`), []byte("\n"+`{"ms"`))
	check(t, os.WriteFile(goldenFile, append(data, '\n'), 0o600))
}
