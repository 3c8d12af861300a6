package record

import (
	"cmp"
	"errors"
	"log/slog"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/registry"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/unwrap"
)

const (
	// bytesPerFrame is about what one window of packets holds.
	bytesPerFrame = 400 << 10
	// maxSettleFrames is enough for the largest world that a file holds.
	maxSettleFrames = 1000
)

// A loopback is a private server with one client, on a perfect link and in virtual time. Playing through them gives a
// recording the interpolation and events of a live game, with no second implementation of either. It is the server's Conn.
type loopback struct {
	server *afterimage.Server
	client *afterimage.Client
	peer   *afterimage.Peer
	source *snapshot.Source
	tick   int64
	now    time.Time
	ack    []byte
	// err is the first failure of the playback, which is of no more use after one.
	err error
}

func newLoopback(schema *afterimage.Schema, sendRate int) (l *loopback, err error) {
	l = &loopback{now: time.Unix(0, 0)}
	if l.client, err = afterimage.NewClient(schema, afterimage.ClientConfig{}); err != nil {
		return nil, err
	}
	l.server, err = afterimage.NewServer(schema, afterimage.ServerConfig{
		SendRate: min(sendRate, (*registry.Registry)(schema).Types().Described.TickRate),
		Workers:  1, ResumeGrace: -1, MaxQueuedBytes: 128 << 20, Logger: slog.New(slog.DiscardHandler),
	})
	if err != nil {
		return nil, err
	}
	welcome, err := l.server.Greet(l.client.Hello())
	if err != nil {
		return nil, err
	}
	if err := l.client.Start(link.NoConn{}, welcome); err != nil {
		return nil, err
	}
	l.source = unwrap.Server(l.server).Source()
	l.server.Accept(l, nil)
	l.step()
	for peer := range l.server.Peers() {
		l.peer = peer
		unwrap.Peer(peer).Sender().MaxSlots, unwrap.Client(l.client).Replica().MaxSlots = wire.MaxSlots, wire.MaxSlots
	}
	return l, l.err
}

// sendFrame sends the world as it is now.
func (l *loopback) sendFrame() {
	for frame := l.source.Frame; l.source.Frame == frame; {
		unwrap.Peer(l.peer).Sender().Budget.Assume(bytesPerFrame * l.source.Cadence.SendRate)
		l.step()
	}
	l.fail(l.peer.Err())
}

func (l *loopback) fail(err error) { l.err = cmp.Or(l.err, err) }

func (l *loopback) step() {
	l.tick++
	l.now = l.now.Add(l.source.Cadence.Duration(1))
	l.server.Tick(l.now, nil)
}

// settle sends frames until the client has the whole world.
func (l *loopback) settle() {
	for range maxSettleFrames {
		l.sendFrame()
		if l.err != nil || unwrap.Peer(l.peer).Sender().UpToDate() {
			return
		}
	}
	if unwrap.Peer(l.peer).Sender().Backlogged() {
		l.fail(errors.New("a frame is too large to play"))
	}
}

// sendWhole is sendFrame, followed by more if the changes do not fit one.
func (l *loopback) sendWhole() {
	l.sendFrame()
	if unwrap.Peer(l.peer).Sender().Backlogged() {
		l.settle()
	}
}

// Send has the client decode a packet at once.
func (l *loopback) Send(packet []byte) {
	if l.err == nil {
		l.err = unwrap.Client(l.client).Feed(packet, l.source.Now)
	}
}

// Receive returns the client's acknowledgement, if one is due.
func (l *loopback) Receive() ([]byte, time.Time, error) {
	l.ack = unwrap.Client(l.client).AppendAck(l.ack[:0], l.source.Now)
	if len(l.ack) == 0 {
		return nil, time.Time{}, nil
	}
	return l.ack, l.source.Now.Add(time.Millisecond), nil
}

func (l *loopback) Close() error { return nil }
