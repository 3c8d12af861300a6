package host

import (
	"math"
	"net"
)

// pageSockets are what one address may have for the game's own pages, beyond a socket for each client and handshake.
const pageSockets = 128

// addressLimiter closes a TCP connection at once if its address has too many. Making it wait would hold up the others.
type addressLimiter struct {
	net.Listener
	config *Config
	quota  *quota
}

func (c *Config) limitByAddress(listener net.Listener) net.Listener {
	each := 2*min(c.MaxClientsPerAddr, math.MaxInt/4) + pageSockets
	return &addressLimiter{listener, c, newQuota("connections", "full", math.MaxInt, each)}
}

func (l *addressLimiter) Accept() (net.Conn, error) {
	for {
		conn, err := l.Listener.Accept()
		if err != nil {
			return nil, err
		}
		from := parseAddr(conn.RemoteAddr().String())
		if l.config.trusts(from) {
			return conn, nil // it speaks for many players
		}
		release, err := l.quota.take(from)
		if err == nil {
			return &countedConn{conn, release}, nil
		}
		l.config.Logger.Debug("connection refused", "from", from, "reason", err)
		conn.Close()
	}
}

type countedConn struct {
	net.Conn
	release func()
}

func (c *countedConn) Close() error {
	defer c.release()
	return c.Conn.Close()
}
