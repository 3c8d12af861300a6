package record

import (
	"cmp"
	"log/slog"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/unwrap"
)

const (
	// bytesPerFrame is about what one window of packets holds.
	bytesPerFrame = 400 << 10
	// maxSettleFrames is enough for the largest world that a file holds.
	maxSettleFrames = 1000
)

// A theatre is a private server with one client, on a perfect link and in a time of their own. Playing through them
// gives a recording the very interpolation and events of a live game, with no second implementation of either.
type theatre struct {
	server *afterimage.Server
	client *afterimage.Client
	peer   *afterimage.Peer
	tick   int64

	source  *snapshot.Source
	sender  *snapshot.Sender
	replica *replica.Replica
	now     time.Time
	ack     link.Ack
	report  []byte
	heard   bool
	err     error
}

func newTheatre(schema *afterimage.Schema, sendRate int) (t *theatre, err error) {
	t = &theatre{now: time.Unix(0, 0)}
	config := afterimage.ServerConfig{
		Workers: 1, ResumeGrace: -1, MaxQueuedBytes: 128 << 20, Logger: slog.New(slog.DiscardHandler),
	}
	// Only a server tells a schema's tick rate, which the send rate must not exceed.
	if t.server, err = afterimage.NewServer(schema, config); err != nil {
		return nil, err
	}
	config.SendRate = min(sendRate, t.server.TickRate())
	if t.server, err = afterimage.NewServer(schema, config); err != nil {
		return nil, err
	}
	if err := t.join(schema); err != nil {
		return nil, err
	}
	return t, nil
}

func (t *theatre) join(schema *afterimage.Schema) (err error) {
	if t.client, err = afterimage.NewClient(schema, afterimage.ClientConfig{}); err != nil {
		return err
	}
	welcome, err := t.server.Greet(t.client.Hello())
	if err != nil {
		return err
	}
	if err := t.client.Start(link.NoConn{}, welcome); err != nil {
		return err
	}
	t.source = unwrap.Server(t.server).Source()
	t.replica = unwrap.Client(t.client).Replica()
	t.server.Accept(t, nil)
	t.step()
	for t.peer = range t.server.Peers() {
		t.sender = unwrap.Peer(t.peer).Sender()
	}
	return t.err
}

// frame sends the world as it is now.
func (t *theatre) frame() error {
	for frame := t.source.Frame; t.source.Frame == frame; {
		t.sender.Budget.Assume(bytesPerFrame * t.source.Cadence.SendRate)
		t.step()
	}
	return cmp.Or(t.err, t.peer.Err())
}

func (t *theatre) step() {
	t.tick++
	t.now = t.now.Add(t.source.Cadence.Duration(1))
	t.server.Tick(t.now, nil)
}

// settle sends frames until the client has the whole world.
func (t *theatre) settle() error {
	for range maxSettleFrames {
		if err := t.frame(); err != nil || t.sender.Settled() {
			return err
		}
	}
	return nil
}

func (t *theatre) dropMessages() {
	_ = t.replica.Messages.Drain(func(l *message.Received) (bool, error) { return l.Type >= wire.FirstMessage, nil })
}

func (t *theatre) show(tick float64) error { return unwrap.Client(t.client).DrawAt(tick) }

// Send implements the server's end of the link, and decodes at once.
func (t *theatre) Send(packet []byte) {
	if t.heard = true; t.err == nil {
		_, _, t.err = t.replica.Receive(packet, t.source.Now)
	}
}

// Receive acknowledges what was sent.
func (t *theatre) Receive() ([]byte, time.Time, error) {
	if !t.heard {
		return nil, time.Time{}, nil
	}
	t.replica.Ack(&t.ack, t.source.Now)
	t.report, t.heard = wire.AppendClientHeader(t.report[:0], &t.ack), false
	return t.report, t.source.Now.Add(time.Millisecond), nil
}

func (t *theatre) Close() error { return nil }
