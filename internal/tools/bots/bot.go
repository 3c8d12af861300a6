package bots

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/client/input"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

const (
	// A stall is a silence this much longer than the send interval. An idle server speaks every quarter second.
	stallAfter = 400 * time.Millisecond
	// A goodbye is never acknowledged, so it is sent several times.
	goodbyeCopies = 3
	// After a freeze, only this many ticks of input are made up.
	maxCatchUp = 8
)

// A bot is one visit to a server. It keeps a client's clocks and decodes all that arrives, but draws nothing.
type bot struct {
	*game
	conn   afterimage.Conn
	random *rand.Rand
	tally  *tally

	replica       *replica.Replica
	uplink        *uplink.Sender
	ack           link.Ack
	sync          *clock.Sync
	render, ahead clock.Slew
	drawn         float64
	inputs        *input.Recorder
	gestures      []gesture
	inputTick     int64

	began, heard, measured time.Time
	joined, loaded         bool
	counts                 counts // since they were last handed to the tally
}

func newBot(g *game, conn afterimage.Conn, random *rand.Rand, t *tally, began time.Time) *bot {
	now := time.Now()
	b := &bot{
		game: g, conn: conn, random: random, tally: t, began: began, heard: now, measured: now,
		replica: replica.New(g.Schema, g.cadence, 0), sync: clock.NewSync(g.cadence),
		render: clock.Slew{Cadence: g.cadence}, ahead: clock.Slew{Cadence: g.cadence},
		uplink: uplink.NewSender(wire.FirstChannel+len(g.Schema.Channels), g.MaxDatagram, g.cadence.TickRate, 0),
		inputs: input.NewRecorder(len(g.Schema.Inputs)), gestures: make([]gesture, len(g.Schema.Inputs)),
	}
	if b.replica.Listener = b; g.Region {
		b.replica.ExpectRegion() // a bot never agrees to cross, so it stays with its first server
	}
	b.uplink.Send = func(packet []byte) {
		b.counts.sent += int64(len(packet))
		conn.Send(packet)
	}
	return b
}

func (b *bot) Sampled(*replica.Entity, int64) { b.counts.updates++ }
func (b *bot) Departed(*replica.Entity)       {}

// play updates once a tick until ctx ends, which is no error, or the connection does.
func (b *bot) play(ctx context.Context) (err error) {
	frames := time.NewTicker(b.cadence.Duration(1))
	defer frames.Stop()
	for err == nil && ctx.Err() == nil {
		select {
		case <-frames.C:
		case <-ctx.Done():
		}
		err = b.update(time.Now())
	}
	b.noteSilence(time.Now())
	b.measure(time.Now())
	for range goodbyeCopies {
		b.conn.Send(wire.AppendClientDisconnect(nil, "the bot left"))
	}
	return err
}

func (b *bot) update(now time.Time) error {
	heard, err := b.receive()
	if err != nil {
		return err
	}
	b.replica.Ack(&b.ack, now)
	b.uplink.Begin(&b.ack, heard)
	if b.sync.Ready() {
		b.drawn = max(b.render.Advance(now, b.sync.Covered(now, b.replica.Loss())), 0)
		b.replica.DrawnFrame = b.cadence.Frame(int64(b.drawn))
		b.steer(now)
	}
	b.uplink.End(now)
	if now.Sub(b.measured) >= time.Second {
		b.measure(now)
	}
	return b.replica.Messages.Drain(func(l *message.Received) (bool, error) {
		if l.Type >= wire.FirstMessage {
			b.counts.messages++
		}
		return true, nil
	})
}

func (b *bot) receive() (heard bool, err error) {
	for range 2 * link.Window {
		packet, arrived, err := b.conn.Receive()
		if packet == nil {
			return heard, err
		}
		b.counts.received += int64(len(packet))
		header, ok, err := b.replica.Receive(packet, arrived)
		if err != nil {
			return heard, err
		}
		if heard = true; ok && header.Fresh {
			b.sync.Observe(header.Frame, arrived)
			b.noteSilence(arrived)
		}
		b.noteProgress(arrived)
	}
	return heard, nil
}

func (b *bot) roundTrip() time.Duration {
	return time.Duration(b.replica.Status.RoundTripMillis) * time.Millisecond
}

// steer sends an input of each type for every tick that the input clock has reached.
func (b *bot) steer(now time.Time) {
	trip, margin := b.roundTrip(), time.Duration(b.replica.Status.InputMarginMillis)*time.Millisecond
	if trip == 0 || len(b.gestures) == 0 {
		return
	}
	lead := b.cadence.Ticks(trip/2+trip/8+margin) + b.sync.Jitter() + 1
	tick := int64(b.ahead.Advance(now, b.sync.Present(now, trip)+lead))
	if tick <= b.inputTick {
		return
	}
	b.inputs.Confirm(b.replica.Status.PressesRun, b.replica.NewestFrame())
	for n := max(b.inputTick+1, tick-maxCatchUp); n <= tick; n++ {
		for kind := range b.gestures {
			b.sample(kind, n)
		}
	}
	b.inputTick = tick
	b.inputs.Send(b.uplink, tick, 1)
}

func (b *bot) sample(kind int, tick int64) {
	g := &b.gestures[kind]
	if tick >= g.until {
		*g = b.invent(b.Schema.Inputs[kind], tick, b.random)
	}
	in, pressing := uplink.Input{Tick: tick, View: b.drawn, Packed: g.held}, g.pressed != nil && b.inputs.CanPress()
	if pressing {
		in.Packed, g.pressed = g.pressed, nil
	}
	b.inputs.Record(kind, &in, pressing)
}

func (b *bot) noteProgress(at time.Time) {
	if !b.joined {
		b.joined = true
		b.tally.add(func(t *tally) { t.join.add(millis(at.Sub(b.began))) })
	}
	if !b.loaded && b.replica.LoadedFrame != 0 {
		b.loaded = true
		b.tally.add(func(t *tally) { t.load.add(millis(at.Sub(b.began))) })
	}
}

// noteSilence ends the time since the last news.
func (b *bot) noteSilence(until time.Time) {
	silence := until.Sub(b.heard)
	if b.heard = until; silence > stallAfter+b.cadence.Duration(float64(b.cadence.LongestGap())) {
		b.tally.add(func(t *tally) { t.stall.add(millis(silence)) })
	}
}

func (b *bot) measure(now time.Time) {
	elapsed := now.Sub(b.measured)
	b.tally.add(func(t *tally) {
		t.played += elapsed
		t.counts.add(b.counts)
		if trip := b.roundTrip(); trip > 0 && b.sync.Ready() && elapsed >= time.Second {
			t.roundTrip.add(millis(trip))
			t.delay.add(millis(b.cadence.Duration(b.sync.Present(now, trip) - b.drawn)))
			t.loss.add(100 * b.replica.Loss())
			t.download.add(float64(b.counts.received) / elapsed.Seconds())
		}
	})
	b.measured, b.counts = now, counts{}
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
