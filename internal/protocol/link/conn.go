package link

import "time"

// Conn is the public Conn, whose comment gives the contract.
type Conn interface {
	Send(payload []byte)
	Receive() (payload []byte, arrived time.Time, err error)
	Close() error
}

// NoConn drops what is sent, and receives nothing.
type NoConn struct{}

// Send implements Conn.
func (NoConn) Send([]byte) {}

// Receive implements Conn.
func (NoConn) Receive() ([]byte, time.Time, error) { return nil, time.Time{}, nil }

// Close implements Conn.
func (NoConn) Close() error { return nil }

// CloseWith sends a last packet, several times since it is never acknowledged, and closes the connection.
func CloseWith(conn Conn, packet []byte) {
	const copies = 5
	for range copies {
		conn.Send(packet)
	}
	_ = conn.Close() // nothing could be done about a failure
}

// A Seated is a Conn that counts against a host's limit on clients.
type Seated interface {
	// KeepSeat has the seat outlast the connection, for a session that can resume. It may return nil.
	KeepSeat(session string) Seat
}

// A Seat is a session's place on a host.
type Seat interface {
	// Resuming reports whether the host is letting the client back in.
	Resuming() bool
	Release()
}

// A Lingerer is a Conn that can go on after its server has stopped ticking.
type Lingerer interface {
	// Linger calls poll at an interval, on any one goroutine, until it reports that it has closed the Conn.
	Linger(interval time.Duration, poll func(now time.Time) (closed bool))
}
