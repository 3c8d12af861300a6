// Package record writes a match to a file, and plays it back through an ordinary client.
//
// [Create] records a server. [Open] reads the file, in this release or any later one, and [Recording.Play] gives a
// [Playback], whose client has the same Views and messages as a live one. The tick never waits for the disk.
package record

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/schema/registry"
	core "github.com/afterimage/afterimage/internal/server"
	"github.com/afterimage/afterimage/internal/unwrap"
)

const (
	defaultQueuedBytes = 64 << 20
	maxQueuedFrames    = 8192
)

// ErrGap says that frames were left out because the disk could not keep up. The file is sound, and marks the place.
var ErrGap = errors.New("record: frames were left out because the disk could not keep up")

// Config tunes a Recorder. The zero value works.
type Config struct {
	// Name gives the name under which a player is recorded, up to 255 characters. It runs on the tick's goroutine.
	// The default numbers players from 1, in the order in which they joined.
	Name func(*afterimage.Peer) string
	// MaxQueuedBytes bounds the frames that wait for the disk. It defaults to 64 MiB.
	MaxQueuedBytes int
}

// A Recorder writes every frame of a server, on a goroutine of its own. Any goroutine may call its methods.
type Recorder struct {
	detach func()
	log    *slog.Logger
	limit  int
	queue  chan *capture
	done   chan struct{}

	mu     sync.Mutex
	queued int // bytes
	// missed is the tick of the last frame that was left out, until one is taken again.
	missed       int64
	closed       bool
	gap, failure error
}

// Create records a server to a new file, from its next tick until Close. It will not overwrite a file.
func Create(path string, server *afterimage.Server, config Config) (*Recorder, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, fmt.Errorf("record: %w", err)
	}
	return start(file, file.Close, server, config), nil
}

// Start is Create for any writer, which it does not close. If that has a Sync method, it is called every second.
func Start(to io.Writer, server *afterimage.Server, config Config) (*Recorder, error) {
	if err := config.check(); err != nil {
		return nil, err
	}
	return start(to, func() error { return nil }, server, config), nil
}

func (c *Config) check() error {
	if c.MaxQueuedBytes < 0 {
		return errors.New("record: MaxQueuedBytes is negative")
	}
	return nil
}

func start(to io.Writer, release func() error, server *afterimage.Server, config Config) *Recorder {
	r := &Recorder{
		log: unwrap.Server(server).Source().World.Config().Log, limit: cmp.Or(config.MaxQueuedBytes, defaultQueuedBytes),
		queue: make(chan *capture, maxQueuedFrames), done: make(chan struct{}),
	}
	c := newCapturer(r, server, config.Name)
	sendRate := c.source.Cadence.SendRate
	r.detach = unwrap.Server(server).AddTap(&core.Tap{At: c.at, Sent: c.sent})
	go func() {
		defer close(r.done)
		r.fail(r.write(to, c.types, sendRate))
		r.fail(release())
	}()
	return r
}

// Err returns nil as long as nothing has been lost. It is [ErrGap] once frames have been left out, and the writer's
// error once that has failed, which ends the recording. Both are also logged to the server's Logger.
func (r *Recorder) Err() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return errors.Join(r.failure, r.gap)
}

// Close waits until all that is queued has been written, completes the file and returns Err.
// While the game runs, call it from another goroutine than the tick's.
func (r *Recorder) Close() error {
	r.stop()
	<-r.done
	return r.Err()
}

func (r *Recorder) stop() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		r.closed = true
		close(r.queue)
		r.detach()
	}
}

func (r *Recorder) fail(err error) {
	if err == nil {
		return
	}
	r.stop()
	r.mu.Lock()
	r.failure = cmp.Or(r.failure, fmt.Errorf("record: %w", err))
	r.mu.Unlock()
	r.log.Error("afterimage: the recording has failed and ends here", "error", err)
}

// hasRoom reports whether the frame of a tick can be queued. Once the queue is full, none can until it has emptied.
func (r *Recorder) hasRoom(tick int64) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closed {
		return false
	}
	if r.queued >= r.limit || len(r.queue) == cap(r.queue) || r.missed != 0 && r.queued > 0 {
		r.missed, r.gap = tick, ErrGap
		return false
	}
	return true
}

func (r *Recorder) push(c *capture) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.closed {
		c.afterGap, r.missed, r.queued = r.missed != 0, 0, r.queued+c.size()
		r.queue <- c // hasRoom saw room
	}
}

func (r *Recorder) write(to io.Writer, types *registry.Types, sendRate int) error {
	w, err := newEncoder(to, types, sendRate)
	if err != nil {
		return err
	}
	for c := range r.queue {
		if c.afterGap {
			r.logGap(c.tick)
		}
		if err := w.frame(c); err != nil {
			return err
		}
		r.mu.Lock()
		r.queued -= c.size()
		r.mu.Unlock()
		c.release()
	}
	// The queue is closed, so missed no longer changes.
	if r.missed != 0 {
		r.logGap(r.missed)
		w.Gap(r.missed)
	}
	return w.End()
}

// logGap runs off the tick, because the log may be on the same slow disk.
func (r *Recorder) logGap(until int64) {
	r.log.Warn("afterimage: the disk could not keep up, and the recording has a gap", "untilTick", until)
}
