//go:build cgo

package main

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/link"
)

const frameTime = 20 * time.Millisecond

// A crowd is a server of moving entities, and a client that has updated for a second, just now for the last time.
type crowd struct {
	*client
	tick func()
}

func newCrowd(t *testing.T, size int) crowd {
	type walker struct {
		Pos geom.Vec3 `net:"position"`
	}
	schema := afterimage.NewSchema("crowd", int(time.Second/frameTime))
	walkers := afterimage.Entities[walker](schema)
	server, _ := afterimage.NewServer(schema, afterimage.ServerConfig{Workers: 1})
	for range size {
		walkers.Table(server).Spawn(walker{})
	}
	joined, err := connect.Local(server, schema, "ann", afterimage.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	c := crowd{client: new(client), tick: func() {
		server.Tick(time.Now(), func(*afterimage.Step) {
			for _, w := range walkers.Table(server).All() {
				w.Pos.X++
			}
		})
	}}
	c.adopt(joined)
	register(c.client)
	t.Cleanup(func() { // the bubble fails if the goroutine outlives this
		afterimage_client_close(c.handle)
		time.Sleep(frameTime)
		synctest.Wait()
	})
	for range time.Second / frameTime {
		c.tick()
		time.Sleep(frameTime)
		c.update(t)
	}
	return c
}

func (c crowd) update(t *testing.T) {
	useClient(c.handle, func(c *client) {
		if err := c.Update(time.Now()); err != nil {
			t.Error(err)
		}
		c.keepDecoding()
	})
}

// decodesAhead reports whether the packets of a tick are read within a frame that has no update.
func (c crowd) decodesAhead() bool {
	var before, after int64
	useClient(c.handle, func(c *client) { before = c.Stats().BytesReceived })
	c.tick()
	time.Sleep(frameTime)
	useClient(c.handle, func(c *client) { after = c.Stats().BytesReceived })
	return after > before
}

func TestOnlyACrowdIsDecodedBetweenUpdates(t *testing.T) {
	for size, want := range map[int]bool{leastCrowd - 1: false, leastCrowd: true} {
		synctest.Test(t, func(t *testing.T) {
			if got := newCrowd(t, size).decodesAhead(); got != want {
				t.Errorf("%d entities are decoded ahead: %v, want %v", size, got, want)
			}
		})
	}
}

func TestDecodingStopsWithTheGameAndStartsAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, leastCrowd)
		for range longestFrame / frameTime {
			c.decodesAhead()
		}
		if c.decodesAhead() {
			t.Error("it decodes for a game that is frozen")
		}
		c.update(t)
		if !c.decodesAhead() {
			t.Error("it does not decode after the next update")
		}
	})
}

func TestNothingIsDecodedWhileAStepHasLetGoOfTheClient(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, leastCrowd)
		for _, stepping := range []bool{true, false} {
			useClient(c.handle, func(c *client) { c.stepping = stepping })
			if c.decodesAhead() == stepping {
				t.Errorf("stepping is %v, and so is decoding", stepping)
			}
		}
	})
}

func TestASimulatedLinkHoldsForWhatIsDecodedBetweenUpdates(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCrowd(t, leastCrowd)
		if status := afterimage_client_simulate_link(c.handle, 1, 0, 0); status != 0 {
			t.Fatal(status)
		}
		if c.decodesAhead() {
			t.Error("a packet has passed a round trip of a second within a frame")
		}
	})
}

type pollCounter struct {
	link.Conn
	empty int
}

func (c *pollCounter) Receive() ([]byte, time.Time, error) {
	payload, arrived, err := c.Conn.Receive()
	if payload == nil {
		c.empty++
	}
	return payload, arrived, err
}

func TestItPollsOnlyAroundTheServersFrames(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, counter := newCrowd(t, leastCrowd), new(pollCounter)
		useClient(c.handle, func(c *client) {
			c.core.WrapConn(func(conn link.Conn) link.Conn {
				counter.Conn = conn
				return counter
			})
		})
		if !c.decodesAhead() {
			t.Error("it has slept through a frame")
		}
		useClient(c.handle, func(*client) {
			if most := int(frameTime / pollEvery / 2); counter.empty > most {
				t.Errorf("%d polls found nothing, want at most %d", counter.empty, most)
			}
		})
	})
}
