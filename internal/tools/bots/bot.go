package bots

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// A stall is a silence this much longer than the send interval. An idle server sends every quarter second.
const stallAfter = 400 * time.Millisecond

// A bot plays one connection on a headless client, and measures it as the client's Conn and Observer.
type bot struct {
	afterimage.Conn
	game   *game
	random *rand.Rand
	stats  *stats

	client      *client.Client
	inputsUntil []time.Time // by type

	began, lastFrameAt, measuredAt time.Time
	joined, loaded                 bool
	counts                         counts // since measuredAt
}

// play updates once a tick until ctx ends, which is no error, or the connection does.
func (b *bot) play(ctx context.Context) (err error) {
	b.game.starting.Lock()
	b.client = client.NewHeadless(b.game.inputs, b.game.Handshake, b, b)
	b.game.starting.Unlock()
	defer b.client.Disconnect("the bot left")
	b.inputsUntil = make([]time.Time, len(b.game.inputs.Inputs))
	b.lastFrameAt, b.measuredAt = time.Now(), time.Now()
	ticker := time.NewTicker(b.game.cadence.Duration(1))
	defer ticker.Stop()
	for err == nil && ctx.Err() == nil {
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
		now := time.Now()
		b.changeInputs(now)
		err = b.client.Update(now)
		if now.Sub(b.measuredAt) >= time.Second {
			b.measure(now)
		}
	}
	b.endSilence(time.Now())
	b.measure(time.Now())
	return err
}

func (b *bot) Send(packet []byte) {
	b.counts.sent += int64(len(packet))
	b.Conn.Send(packet)
}

func (b *bot) Sampled(*replica.Entity, int64) { b.counts.updates++ }
func (b *bot) Departed(*replica.Entity)       {}

func (b *bot) Message(m *message.Received) {
	if m.Type >= wire.FirstMessage {
		b.counts.messages++
	}
}

func (b *bot) Packet(size int, arrived time.Time, fresh bool) {
	b.counts.received += int64(size)
	if fresh {
		b.endSilence(arrived)
	}
	if !b.joined {
		b.joined = true
		b.stats.add(func(s *stats) { s.join.add(millis(arrived.Sub(b.began))) })
	}
	if !b.loaded && b.client.Replica().LoadedFrame != 0 {
		b.loaded = true
		b.stats.add(func(s *stats) { s.load.add(millis(arrived.Sub(b.began))) })
	}
}

// endSilence counts the time since the last frame as a stall, if it is long.
func (b *bot) endSilence(at time.Time) {
	silence, cadence := at.Sub(b.lastFrameAt), b.game.cadence
	b.lastFrameAt = at
	if silence > stallAfter+cadence.Duration(float64(cadence.LongestGap())) {
		b.stats.add(func(s *stats) { s.stall.add(millis(silence)) })
	}
}

func (b *bot) measure(now time.Time) {
	elapsed, link := now.Sub(b.measuredAt), b.client.Stats()
	b.stats.add(func(s *stats) {
		s.played += elapsed
		s.counts.add(b.counts)
		if link.RoundTrip > 0 && elapsed >= time.Second {
			s.roundTrip.add(millis(link.RoundTrip))
			s.delay.add(millis(link.Delay))
			s.loss.add(100 * link.Loss)
			s.download.add(float64(b.counts.received) / elapsed.Seconds())
		}
	})
	b.measuredAt, b.counts = now, counts{}
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
