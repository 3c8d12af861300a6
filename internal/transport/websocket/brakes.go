package websocket

import (
	"bufio"
	"context"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/afterimage/afterimage/internal/transport/pump"
)

const (
	// maxPingsPerSecond counts pongs too. A client of ours sends four of each.
	maxPingsPerSecond = 64
	// maxFramingPerSecond is twice the bytes of the headers of as many payloads as pump reads.
	maxFramingPerSecond = 64 << 10
)

// brakes slow the reading of what never becomes a payload, and so escapes pump's limit: pings, pongs and the empty
// fragments of a message without end.
type brakes struct {
	life           context.Context
	pings, framing allowance
}

func newBrakes(life context.Context) *brakes {
	return &brakes{
		life: life, pings: allowance{perSecond: maxPingsPerSecond}, framing: allowance{perSecond: maxFramingPerSecond},
	}
}

func (b *brakes) onPong(ctx context.Context, _ []byte) { b.pings.spend(ctx, 1) }

func (b *brakes) onPing(ctx context.Context, _ []byte) (answer bool) {
	b.pings.spend(ctx, 1)
	return true
}

// An allowance starts afresh every second.
type allowance struct {
	perSecond int

	mu    sync.Mutex
	spent int
	until time.Time
}

// spend waits for the next second if this one's allowance is used up.
func (a *allowance) spend(ctx context.Context, amount int) {
	for wait := a.take(amount); wait > 0 && ctx.Err() == nil; wait = a.take(amount) {
		pump.Sleep(ctx, wait)
	}
}

func (a *allowance) take(amount int) (wait time.Duration) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	if !now.Before(a.until) {
		a.spent, a.until = 0, now.Add(time.Second)
	}
	if a.spent >= a.perSecond {
		return a.until.Sub(now)
	}
	a.spent += amount
	return 0
}

func (a *allowance) refund(amount int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.spent -= amount
}

// brakedWriter yields a socket whose bytes count as framing, until they turn out to be payload.
type brakedWriter struct {
	http.ResponseWriter
	brakes *brakes
}

// WriteHeaderNow keeps the upgrade working under the Gin framework, whose writers hold the header back.
func (w brakedWriter) WriteHeaderNow() {
	if gin, ok := w.ResponseWriter.(interface{ WriteHeaderNow() }); ok {
		gin.WriteHeaderNow()
	}
}

func (w brakedWriter) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	conn, buffers, err := http.NewResponseController(w.ResponseWriter).Hijack()
	if err != nil {
		return nil, nil, err
	}
	return brakedConn{conn, w.brakes}, buffers, nil
}

type brakedConn struct {
	net.Conn
	brakes *brakes
}

func (c brakedConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	c.brakes.framing.spend(c.brakes.life, n)
	return n, err
}
