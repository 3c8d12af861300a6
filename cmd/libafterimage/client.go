package main

// #include "bridge.h"
import "C"

import (
	"context"
	"errors"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/badlink"
	"github.com/afterimage/afterimage/cmd/libafterimage/internal/describe"
	"github.com/afterimage/afterimage/connect"
	core "github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/internal/unwrap"
)

type client struct {
	object
	*game
	// Until the join has ended, these are a client that was never started, whose views are empty.
	*afterimage.Client
	core *core.Client

	joining    chan joined // nil once the join has ended
	cancelJoin context.CancelFunc
	refusal    error

	fixedSteps bool
	link       *netsim.Profile
	prediction
	decoder

	replies     map[*recordType][]letter // of the last update
	lastRequest uint64
}

type joined struct {
	client *afterimage.Client
	err    error
}

func useClient(handle C.afterimage_client, body func(*client)) status {
	return use(handle, "client", body)
}

func newClient(g *game, options C.const_text) (*client, connect.Dialer) {
	o, err := describe.Options[describe.ClientOptions](optionalText(options))
	check(err, C.AFTERIMAGE_INVALID)
	dialer, err := o.Dialer(logger)
	check(err, C.AFTERIMAGE_INVALID)
	unstarted, err := afterimage.NewClient(g.schema, dialer.Config)
	check(err, C.AFTERIMAGE_INVALID)
	c := &client{game: g, fixedSteps: o.FixedSteps, replies: map[*recordType][]letter{}}
	c.adopt(unstarted)
	return c, dialer
}

func (c *client) adopt(made *afterimage.Client) {
	c.Client, c.core = made, unwrap.Client(made)
	if c.fixedSteps {
		c.core.DrawPredictionBehind()
	}
	c.resumePredicting()
}

//export afterimage_client_connect
func afterimage_client_connect(schema C.afterimage_schema, url, options C.const_text, handle *C.afterimage_client) C.afterimage_status {
	return guard(func() {
		g, out, address := gameOf(schema), resultAt(handle, "client"), textOf(url, "the URL")
		c, dialer := newClient(g, options)
		ctx, cancel := context.WithCancel(context.Background())
		outcome := make(chan joined, 1)
		c.joining, c.cancelJoin = outcome, cancel
		go func() {
			var result joined
			defer func() {
				if panicked := recover(); panicked != nil {
					result.err = errors.New(failureOf(panicked).text)
				}
				outcome <- result
			}()
			result.client, result.err = dialer.Dial(ctx, address, g.schema)
		}()
		out.set(register(c))
	})
}

//export afterimage_client_connect_local
func afterimage_client_connect_local(to C.afterimage_server, account, options C.const_text, handle *C.afterimage_client) C.afterimage_status {
	return useServer(to, func(s *server) {
		out, name := resultAt(handle, "client"), textOf(account, "the account")
		c, dialer := newClient(s.game, options)
		made, err := connect.Local(s.Server, s.schema, name, dialer.Config)
		check(err, C.AFTERIMAGE_DISCONNECTED)
		c.adopt(made)
		out.set(register(c))
	})
}

func (c *client) endJoin(result joined) {
	c.cancelJoin()
	c.joining, c.refusal = nil, result.err
	if result.err == nil {
		c.adopt(result.client)
	}
}

//export afterimage_client_close
func afterimage_client_close(handle C.afterimage_client) C.afterimage_status {
	return guard(func() {
		c := acquire[*client](handle, "client")
		defer c.mu.Unlock()
		c.mustNotStep()
		defer c.free()
		if c.joining != nil {
			c.cancelJoin()
			c.endJoin(<-c.joining)
		}
		c.Close()
	})
}

//export afterimage_client_update
func afterimage_client_update(handle C.afterimage_client, frame *C.afterimage_frame) C.afterimage_status {
	return useClient(handle, func(c *client) { c.update(frame, (*core.Client).Update) })
}

//export afterimage_client_redraw
func afterimage_client_redraw(handle C.afterimage_client, frame *C.afterimage_frame) C.afterimage_status {
	return useClient(handle, func(c *client) {
		if !c.fixedSteps {
			fail(C.AFTERIMAGE_OUT_OF_ORDER, "a redraw needs the option fixedSteps")
		}
		c.update(frame, (*core.Client).Redraw)
	})
}

func (c *client) update(frame *C.afterimage_frame, run func(*core.Client, time.Time) error) {
	out := resultAt(frame, "frame")
	c.mustNotStep()
	c.memory.reset()
	clear(c.replies)
	select {
	case result := <-c.joining:
		c.endJoin(result)
	default:
	}
	if c.joining != nil || c.refusal != nil {
		out.set(C.afterimage_frame{})
		check(c.refusal, C.AFTERIMAGE_DISCONNECTED)
		return
	}
	c.applyLink()
	err := run(c.core, time.Now())
	out.set(C.afterimage_frame{
		render_time: C.double(c.RenderTime()), connected: err == nil,
		loaded: C.bool(c.Loaded()), paused: C.bool(c.Paused()), interrupted: C.bool(c.Interrupted()),
	})
	if err != nil {
		fail(C.AFTERIMAGE_DISCONNECTED, "%s", reasonOf(err))
	}
	c.keepDecoding()
}

// applyLink comes before packets are read, each time, since a resume brings a new connection.
func (c *client) applyLink() {
	if c.link != nil {
		c.core.WrapConn(func(conn link.Conn) link.Conn { return badlink.Wrap(conn, *c.link, time.Now) })
	}
}

//export afterimage_client_simulate_link
func afterimage_client_simulate_link(handle C.afterimage_client, roundTrip, jitter, loss C.double) C.afterimage_status {
	return useClient(handle, func(c *client) {
		profile := netsim.Profile{RoundTrip: durationOf(roundTrip, "round trip"), Jitter: durationOf(jitter, "jitter"), Loss: float64(loss)}
		check(profile.Validate(), C.AFTERIMAGE_INVALID)
		if c.link != nil || profile != (netsim.Profile{}) {
			c.link = &profile
		}
	})
}

//export afterimage_client_get_stats
func afterimage_client_get_stats(handle C.afterimage_client, stats *C.afterimage_client_stats, size C.size_t) C.afterimage_status {
	return useClient(handle, func(c *client) {
		own, entities := c.Stats(), 0
		for _, t := range c.types {
			if t.entity != nil {
				entities += len(c.core.View(t.entity).Drawn().All)
			}
		}
		sizedResult(stats, size).set(C.afterimage_client_stats{
			round_trip: C.double(own.RoundTrip.Seconds()), delay: C.double(own.Delay.Seconds()), loss: C.double(own.Loss),
			corrected_distance: C.double(own.CorrectedDistance), bytes_received: C.int64_t(own.BytesReceived),
			entities: C.int64_t(entities), corrections: C.int64_t(own.Corrections),
			misprediction: mispredictionOf(own.Misprediction, &c.memory),
		})
	})
}

//export afterimage_client_set_input
func afterimage_client_set_input(handle C.afterimage_client, index C.afterimage_type, record C.const_records, size C.size_t) C.afterimage_status {
	return useClient(handle, func(c *client) {
		c.mustNotStep()
		t := c.find(index, C.AFTERIMAGE_INPUT_TYPE).sized(size)
		given := t.checked(record, 1)
		c.core.Outbox(t.input).Set(func(value unsafe.Pointer) { t.Load(value, given) })
	})
}

func (c *client) mustHaveJoined() {
	check(c.refusal, C.AFTERIMAGE_DISCONNECTED)
	if c.joining != nil {
		fail(C.AFTERIMAGE_OUT_OF_ORDER, "the client has not joined yet")
	}
}

//export afterimage_client_send
func afterimage_client_send(handle C.afterimage_client, index C.afterimage_type, record C.const_records, size C.size_t) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t := c.find(index, C.AFTERIMAGE_MESSAGE_TYPE).sized(size)
		value := t.newValue(record)
		c.mustHaveJoined()
		check(c.core.Tell(t.message, value), C.AFTERIMAGE_FAILED)
	})
}

//export afterimage_client_ask
func afterimage_client_ask(
	handle C.afterimage_client, index C.afterimage_type, record C.const_records, size C.size_t, timeout C.double, request *C.uint64_t,
) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t, out := c.find(index, C.AFTERIMAGE_REQUEST_TYPE).sized(size), resultAt(request, "request")
		value, limit := t.newValue(record), durationOf(timeout, "timeout")
		c.mustHaveJoined()
		c.lastRequest++
		number, answer := c.lastRequest, c.types[t.index+1]
		check(c.core.Ask(t.message, value, limit, func(value unsafe.Pointer, err error) {
			c.replies[answer] = append(c.replies[answer], letter{request: number, value: value, err: err})
		}), C.AFTERIMAGE_FAILED)
		out.set(C.uint64_t(number))
	})
}

//export afterimage_client_messages
func afterimage_client_messages(handle C.afterimage_client, index C.afterimage_type, size C.size_t, out *C.afterimage_messages) C.afterimage_status {
	return useClient(handle, func(c *client) {
		t := c.find(index, C.AFTERIMAGE_MESSAGE_TYPE, C.AFTERIMAGE_REPLY_TYPE).sized(size)
		letters := c.replies[t]
		if t.message != nil {
			for _, m := range c.core.Received(t.message) {
				letters = append(letters, letter{value: m.Value})
			}
		}
		resultAt(out, "messages").set(messagesOf(t, &c.memory, letters))
	})
}
