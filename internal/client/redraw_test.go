package client_test

import (
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/internal/unwrap"
)

type runner struct {
	Pos geom.Vec3 `net:"position"`
}

const tickRate, framesPerTick = 30, 4

// A run is a client that predicts one runner, which covers 1 in each tick, on a link of 100 ms.
type run struct {
	now     time.Time
	server  *afterimage.Server
	client  *afterimage.Client
	runners afterimage.EntityType[runner]
	steps   int
}

func newRun(t *testing.T, dress func(link.Conn) link.Conn) *run {
	game := afterimage.NewSchema("run", tickRate)
	r := &run{now: time.Unix(1e9, 0)}
	r.runners = afterimage.Entities[runner](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	pads := afterimage.Inputs[struct{ Go bool }](game)
	r.server, _ = afterimage.NewServer(game, afterimage.ServerConfig{})
	r.client, _ = afterimage.NewClient(game, afterimage.ClientConfig{})
	profile := netsim.Profile{RoundTrip: 100 * time.Millisecond}
	far, near := netsim.Connect(&r.now, netsim.NewLink(profile, 1), netsim.NewLink(profile, 2))
	welcome, _ := r.server.Greet(r.client.Hello())
	if err := r.client.Start(dress(near), welcome); err != nil {
		t.Fatal(err)
	}
	r.server.Accept(far, nil)
	afterimage.Predict(r.runners.View(r.client), pads.Outbox(r.client), func(_ *afterimage.Step, _ afterimage.Entity, v *runner, _ struct{ Go bool }) {
		v.Pos.X++
		r.steps++
	})
	return r
}

// frame has an Update once a tick, and otherwise a Redraw. It returns where the runner is drawn.
func (r *run) frame(t *testing.T, n int) (x float32) {
	r.now = r.now.Add(time.Second / tickRate / framesPerTick)
	update, steps := unwrap.Client(r.client).Redraw, r.steps
	if n%framesPerTick == 0 {
		update, steps = r.client.Update, -1
		r.server.Tick(r.now, func(*afterimage.Step) {
			for p := range r.server.Joined() {
				r.runners.Table(r.server).SpawnFor(p, runner{})
			}
			for _, v := range r.runners.Table(r.server).All() {
				v.Pos.X++
			}
		})
	}
	if err := update(r.now); err != nil || steps >= 0 && r.steps != steps {
		t.Fatalf("frame %d failed with %v, or ran a step in a Redraw", n, err)
	}
	for _, v := range r.runners.View(r.client).All() {
		x = v.Pos.X
	}
	return x
}

func bare(conn link.Conn) link.Conn { return conn }

func TestAPredictionThatIsDrawnBehindMovesEvenlyThroughRedraws(t *testing.T) {
	r := newRun(t, bare)
	unwrap.Client(r.client).DrawPredictionBehind()
	var last float32
	for n := range 10 * tickRate * framesPerTick {
		x := r.frame(t, n)
		if share := (x - last) * framesPerTick; n > 5*tickRate*framesPerTick && (share < 0.8 || share > 1.2) {
			t.Fatalf("frame %d moved %v of what a frame should", n, share)
		}
		last = x
	}
	if corrections := r.client.Stats().Corrections; r.steps == 0 || corrections > 0 {
		t.Errorf("%d steps made %d corrections", r.steps, corrections)
	}
}

type countingConn struct {
	link.Conn
	sent, polled int
}

func (c *countingConn) Send(payload []byte) {
	c.sent++
	c.Conn.Send(payload)
}

func (c *countingConn) Receive() ([]byte, time.Time, error) {
	c.polled++
	return c.Conn.Receive()
}

func TestAWrappedConnCarriesBothDirections(t *testing.T) {
	resuming := func(conn link.Conn) link.Conn { return &redial.Conn{Inner: conn, Now: time.Now} }
	for _, dress := range []func(link.Conn) link.Conn{bare, resuming} {
		r, counter := newRun(t, dress), new(countingConn)
		unwrap.Client(r.client).WrapConn(func(conn link.Conn) link.Conn {
			counter.Conn = conn
			return counter
		})
		for n := range tickRate * framesPerTick {
			r.frame(t, n)
		}
		if _, outermost := counter.Conn.(*redial.Conn); outermost || counter.sent == 0 || counter.polled == 0 {
			t.Errorf("the wrapper is around a %T, with %d sends and %d polls", counter.Conn, counter.sent, counter.polled)
		}
	}
}
