package websocket

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/transport/wait"
)

const (
	// maxPingsPerSecond counts pongs too. A client of ours sends four of each.
	maxPingsPerSecond = 64
	// maxFramingPerSecond is twice the bytes of the headers of as many payloads as package async reads.
	maxFramingPerSecond = 64 << 10
)

// readLimits slow the reading of what never becomes a payload, and so escapes package async's limit: pings, pongs and
// the empty fragments of a message without end.
type readLimits struct {
	ctx            context.Context
	pings, framing rateLimit
}

func newReadLimits(ctx context.Context) *readLimits {
	return &readLimits{ctx, rateLimit{perSecond: maxPingsPerSecond}, rateLimit{perSecond: maxFramingPerSecond}}
}

func (l *readLimits) onPong(ctx context.Context, _ []byte) { l.pings.spend(ctx, 1) }

func (l *readLimits) onPing(ctx context.Context, _ []byte) (answer bool) {
	l.pings.spend(ctx, 1)
	return true
}

// A rateLimit starts afresh every second.
type rateLimit struct {
	perSecond int

	mu    sync.Mutex
	spent int
	until time.Time
}

// spend waits for the next second if this one's allowance is used up.
func (r *rateLimit) spend(ctx context.Context, amount int) {
	for delay := r.take(amount); delay > 0 && ctx.Err() == nil; delay = r.take(amount) {
		wait.Sleep(ctx, delay)
	}
}

func (r *rateLimit) take(amount int) (delay time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	if !now.Before(r.until) {
		r.spent, r.until = 0, now.Add(time.Second)
	}
	if r.spent >= r.perSecond {
		return r.until.Sub(now)
	}
	r.spent += amount
	return 0
}

func (r *rateLimit) refund(amount int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.spent -= amount
}

// limitedWriter yields a socket whose bytes count as framing, until they turn out to be payload.
type limitedWriter struct {
	http.ResponseWriter
	limits *readLimits
}

// WriteHeaderNow keeps the upgrade working under the Gin framework, whose writers hold the header back.
func (w limitedWriter) WriteHeaderNow() {
	if gin, ok := w.ResponseWriter.(interface{ WriteHeaderNow() }); ok {
		gin.WriteHeaderNow()
	}
}

func (w limitedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	return limitedConn{conn, w.limits}, buffers, nil
}

type limitedConn struct {
	net.Conn
	limits *readLimits
}

func (c limitedConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.limits.framing.spend(c.limits.ctx, n)
	return n, err
}
