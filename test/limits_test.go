package test

import (
	"bytes"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/unwrap"
	"github.com/afterimage/afterimage/nettest"
)

// A Sheet is large in memory and, while it holds only zeros, a few bytes on the wire.
type Sheet struct {
	Data []byte `net:"len=4194304"`
}

const mebibyte = 1 << 20

func TestClientRefusesMoreStateThanItMayHold(t *testing.T) {
	t.Parallel()
	for name, grow := range map[string]func(g *game[Sheet]){
		"blobs":   func(g *game[Sheet]) { g.Spawn(Sheet{make([]byte, mebibyte)}) },
		"samples": func(g *game[Sheet]) { g.Single().Data = bytes.Repeat([]byte{byte(g.random.Uint32())}, mebibyte) },
		"slots": func(g *game[Sheet]) {
			for range 500 {
				g.Spawn(Sheet{})
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			g := newGame[Sheet](t, setup{})
			p := g.joinWith(afterimage.ClientConfig{MaxStateBytes: 4 * mebibyte})
			g.network.Step = func(*afterimage.Step) { grow(g) }
			g.until(2*second, "the refusal", func() bool { return p.Peer().Err() != nil })
			mentions(t, p.Err(), "4194304 bytes", "MaxStateBytes")
			mentions(t, p.Peer().Err(), "MaxStateBytes")
			between(t, "bytes that it took", p.Down.BytesSent(), 1, 100_000)
		})
	}
}

func TestStateThatHasGoneNoLongerCounts(t *testing.T) {
	t.Parallel()
	g := newGame[Sheet](t, setup{profile: nettest.Average})
	p := g.joinWith(afterimage.ClientConfig{MaxStateBytes: mebibyte})
	var last afterimage.Entity
	g.network.Step = func(*afterimage.Step) { g.Destroy(last); last = g.Spawn(Sheet{make([]byte, mebibyte/64)}) }
	g.run(20 * second)
	check(t, p.Err())
}

func TestOneUpdateInflatesOnlySoMuch(t *testing.T) {
	skipIfRacing(t)
	t.Parallel()
	var sheets afterimage.MessageType[Sheet]
	g := newGame[Dot](t, setup{declare: func(s *afterimage.Schema) { sheets = afterimage.Messages[Sheet](s) }})
	p, heard, most := g.join(), 0, 0
	p.OnFrame = func() {
		before := heard
		for range sheets.Heard(p.Client) {
			heard++
		}
		most = max(most, heard-before)
	}
	g.run(second)
	p.Freeze(2 * second)
	for range 18 {
		check(t, sheets.Send(g.Everyone(), Sheet{make([]byte, 4*mebibyte)}))
	}
	g.until(5*second, "all the messages", func() bool { return heard == 18 })
	equal(t, "messages of 4 MiB in one update", most, 16)
}

func TestOversizedSchemasAndHandshakesAreRefused(t *testing.T) {
	t.Parallel()
	huge := strings.Repeat("x", mebibyte)
	_, err := afterimage.NewServer(afterimage.NewSchema("wordy", 20).Strings("words", huge), afterimage.ServerConfig{})
	mentions(t, err, "over the limit of 1048576", "tables")

	crowded := afterimage.NewSchema("crowded", 20)
	for range 4097 {
		afterimage.Entities[struct{ On bool }](crowded)
	}
	_, err = afterimage.NewClient(crowded, afterimage.ClientConfig{})
	mentions(t, err, "over 4096 types")

	g := newGame[Dot](t, setup{})
	_, err = g.Greet(fmt.Appendf(nil, "%q", huge))
	mentions(t, err, "handshake", "over the limit of 1048576")
	_, err = g.Greet([]byte(strings.Repeat("[", mebibyte)))
	mentions(t, err, "handshake is not valid")
}

// An endless connection always has another copy of one packet waiting, and acknowledges nothing.
type endless struct {
	packet     []byte
	read, sent int
}

func (c *endless) Send(payload []byte) { c.sent += len(payload) }
func (c *endless) Close() error        { return nil }

func (c *endless) Receive() ([]byte, time.Time, error) {
	c.read++
	return c.packet, time.Time{}, nil
}

// emptyReport is a valid packet that acknowledges nothing.
var emptyReport = make([]byte, 5)

func (g *game[T]) accept(conn afterimage.Conn) *afterimage.Peer {
	g.Accept(conn, nil)
	g.tick()
	peers := slices.Collect(g.Peers())
	return peers[len(peers)-1]
}

func TestFloodIsReadAtAFixedRateAndThenEnded(t *testing.T) {
	t.Parallel()
	g, flood := newGame[Dot](t, setup{}), &endless{packet: emptyReport}
	peer := g.accept(flood)
	g.run(4 * second)
	check(t, peer.Err())
	equal(t, "packets read in 81 ticks", flood.read, 81*64)
	g.run(second)
	mentions(t, peer.Err(), "1280 or more packets a second")
	mentions(t, g.accept(&endless{packet: make([]byte, 1201)}).Err(), "1201 bytes", "limit of 1200")
}

func TestFloodingAndSilentClientsDelayNoOneElse(t *testing.T) {
	t.Parallel()
	play := func(others ...*endless) (payloads []string, drawn []float64) {
		g := newGame[Dot](t, setup{profile: nettest.Average})
		for _, conn := range others {
			g.Accept(conn, nil)
		}
		p := g.join()
		tap(p.Down, func(payload []byte) { payloads = append(payloads, string(payload)) })
		p.OnFrame = func() { drawn = append(drawn, p.Client.RenderTime()) }
		stir(g, 50, 20)
		g.run(40 * second)
		return payloads, drawn
	}
	silent := new(endless)
	payloads, drawn := play()
	disturbedPayloads, disturbedDrawn := play(&endless{packet: emptyReport}, silent)
	equal(t, "payloads", disturbedPayloads, payloads)
	equal(t, "render times", disturbedDrawn, drawn)
	between(t, "bytes to the silent client, which its window bounds", silent.sent, 1, 256<<10)
}

func TestFullViewKeepsOwnAndNearestAndSaysSo(t *testing.T) {
	var log strings.Builder
	g := newGame[Item](t, setup{profile: nettest.Average, server: afterimage.ServerConfig{Logger: slog.New(slog.NewTextHandler(&log, nil))}})
	p := g.join()
	unwrap.Peer(p.Peer()).Sender().MaxSlots = 100
	var things []afterimage.Entity
	for i := range 300 {
		things = append(things, g.Spawn(Item{Pos: at(float32(10 + i))}))
	}
	g.run(2 * second)
	own, passenger, shown := g.SpawnFor(p.Peer(), Item{Pos: at(900)}), g.SpawnFor(p.Peer(), Item{Holder: things[200]}), things[250]
	p.Peer().Show(shown)
	for _, from := range []int{0, 290} {
		p.Peer().LookFrom(at(float32(10 + from)))
		g.run(3 * second)
		for _, e := range append([]afterimage.Entity{own, passenger, shown}, things[max(from-70, 0):min(from+70, 300)]...) {
			equal(t, fmt.Sprint("sees ", g.Transform(e).Pos), p.find(e) != nil, true)
		}
		equal(t, "in view, full", []any{p.Len(), p.Peer().Stats().ViewFull}, []any{100, true})
		between(t, "bytes while nothing changes", g.bytesIn(p, second), 0, idleBytes)
	}
	equal(t, "warnings", strings.Count(log.String(), "view is full"), 1)
	for _, e := range things[:220] {
		g.Destroy(e)
	}
	g.settle()
	equal(t, "with room again", []any{p.Len(), p.Peer().Stats().ViewFull}, []any{82, false})
}
