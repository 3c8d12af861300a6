// Package udp carries encrypted datagrams over IPv4 and IPv6, following the netcode 1.02 standard. No nonce is used
// twice under a key (see handshaker), and on Linux one system call moves many datagrams.
//
// A server calls [Listen], hands each client a [Listener.Token] over a secure channel, and takes connections from
// [Listener.Accept]. A client passes its token to [Dial]. Start there, then read [Conn].
//
// On Linux a tick's datagrams queue inside a [Cork], with a queue for each core, and leave in batches. A datagram does
// not wake a client: the game's own call reads the socket, and the kernel tells when each arrived. One timer serves the
// keep-alives and timeouts of the whole process, and reads the socket of a game that is frozen. Other systems make one
// call for each datagram, and give each client a goroutine.
package udp

import (
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/netcode"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

const disconnectCopies = 5

// reorderTime is how long payloads are still taken after a disconnect, which may have overtaken the one that says why.
const reorderTime = 100 * time.Millisecond

// Conn is either end of a connection, and a link.Conn. It sends keep-alives and detects timeouts in the
// background, so it outlasts a game that freezes. It must be closed.
type Conn struct {
	clientID  uint64
	remote    netip.AddrPort
	timeout   time.Duration // negative: never
	keepAlive []byte
	inbox     *inbox.Inbox
	opener    *netcode.Cipher // used only by whoever reads the socket
	poll      func()          // reads the socket; nil if a goroutine does
	sender    *sender         // nil at the client's end
	release   func()          // frees the socket or the slot

	watchdog    wait.Watchdog
	unconfirmed atomic.Bool // the client may not know yet that it is connected

	mu          sync.Mutex
	write       writer
	cork        *Cork
	sealer      *netcode.Cipher
	sequence    uint64
	packet      [netcode.MaxPacket]byte
	sentPayload bool // a payload has gone out since the last heartbeat
	ended       bool
}

// ClientID returns the id in the client's token. At the client's end it is zero, as the token hides it.
func (c *Conn) ClientID() uint64 { return c.clientID }

// SetCork has the server's end of a connection batch the payloads that it sends within [Cork.During].
func (c *Conn) SetCork(cork *Cork) {
	cork.sender.Store(c.sender)
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cork = cork
}

// Send encrypts and sends a payload of 1 to [transport.MaxPayload] bytes, and drops any other.
func (c *Conn) Send(payload []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.ended || !inbox.Fits(payload) {
		return
	}
	if c.unconfirmed.Load() {
		c.write(c.seal(netcode.KeepAlive, c.keepAlive), c.cork)
	}
	c.write(c.seal(netcode.Payload, payload), c.cork)
	c.sentPayload = true
}

// Receive returns the oldest waiting payload, valid until the next call, and when it arrived. If none waits it returns
// nil, along with one of package transport's errors once the connection has ended. A long backlog loses its oldest.
func (c *Conn) Receive() (payload []byte, arrived time.Time, err error) {
	if payload, arrived, err = c.inbox.Take(); payload != nil || err != nil || c.poll == nil {
		return payload, arrived, err
	}
	c.poll()
	return c.inbox.Take()
}

// Close tells the other end and releases the connection. Further calls do nothing.
func (c *Conn) Close() error {
	c.end(transport.ErrClosed, disconnectCopies)
	return nil
}

// start begins the keep-alives, with one at once.
func (c *Conn) start() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sendNow(netcode.KeepAlive, c.keepAlive)
	heartbeats.add(c)
}

func (c *Conn) heartbeat() {
	if c.poll != nil {
		c.poll() // for a game that is frozen
	}
	if silence := c.watchdog.Tick(); c.timeout >= 0 && silence > c.timeout {
		c.end(transport.ErrTimedOut, 0)
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.ended && !c.sentPayload {
		c.sendNow(netcode.KeepAlive, c.keepAlive)
	}
	c.sentPayload = false
}

// deliver takes a packet from the other end's address.
func (c *Conn) deliver(packet []byte, arrived time.Time) {
	if netcode.KindOf(packet) < netcode.KeepAlive {
		return // left over from the handshake
	}
	kind, body, ok := c.opener.Open(packet)
	if !ok {
		return
	}
	c.watchdog.Reset()
	c.unconfirmed.Store(false)
	switch kind {
	case netcode.Payload:
		c.inbox.Put(body, arrived)
	case netcode.Disconnect:
		time.AfterFunc(reorderTime, func() { c.end(transport.ErrDisconnected, 0) })
	}
}

// sendNow sends at once, after all that waits. Like seal it needs c.mu, unless the Conn is not shared yet.
func (c *Conn) sendNow(kind netcode.Kind, body []byte) { c.write(c.seal(kind, body), nil) }

func (c *Conn) seal(kind netcode.Kind, body []byte) []byte {
	c.sequence++
	return c.sealer.Seal(c.packet[:0], kind, c.sequence-1, body)
}

func (c *Conn) end(cause error, disconnects int) {
	c.mu.Lock()
	if c.ended {
		c.mu.Unlock()
		return
	}
	c.ended = true
	heartbeats.remove(c)
	for range disconnects {
		c.sendNow(netcode.Disconnect, nil)
	}
	c.mu.Unlock()
	c.release()
	c.inbox.End(cause)
}
