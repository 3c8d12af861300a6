package host

import (
	"net"
	"net/netip"
	"testing"
)

// queuedListener opens no socket. It accepts what is queued, and then fails.
type queuedListener struct {
	net.Listener
	queue []*pretendConn
}

func (l *queuedListener) Accept() (net.Conn, error) {
	if len(l.queue) == 0 {
		return nil, net.ErrClosed
	}
	conn := l.queue[0]
	l.queue = l.queue[1:]
	return conn, nil
}

type pretendConn struct {
	net.Conn
	from   string
	closed bool
}

func (c *pretendConn) RemoteAddr() net.Addr { return &net.TCPAddr{IP: net.ParseIP(c.from), Port: 1} }

func (c *pretendConn) Close() error {
	c.closed = true
	return nil
}

func TestOneAddressCannotTakeEveryTCPConnection(t *testing.T) {
	config := Config{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24")}}.withDefaults()
	source := &queuedListener{}
	limited := config.limitByAddress(source)
	var accepted []net.Conn
	expect := func(from string, want int) {
		t.Helper()
		got := 0
		for range 300 {
			offered := &pretendConn{from: from}
			source.queue = append(source.queue, offered)
			conn, err := limited.Accept()
			if offered.closed != (err != nil) {
				t.Fatalf("closed: %v, with %v", offered.closed, err)
			} else if err == nil {
				accepted, got = append(accepted, conn), got+1
			}
		}
		if got != want {
			t.Errorf("%s got %d connections, want %d", from, got, want)
		}
	}
	expect("192.0.2.1", 256)
	accepted[0].Close()
	accepted[0].Close()
	expect("192.0.2.1", 1)
	expect("2001:db8::1", 256)
	expect("2001:db8::2", 0)
	expect("127.0.0.1", 300)
	expect("198.51.100.7", 300)
}
