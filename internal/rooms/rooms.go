// Package rooms holds what host and cluster share, so that a fleet can stand between a host's join route and its
// rooms without host exporting either or linking NATS. A join gets a seat only after Authenticate, on the server that
// gives the seat. Start at [Fleet].
package rooms

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// A Request is a join request, in a form that can be forwarded to another server.
type Request struct {
	// Room is where the request is headed. Authenticate sees the one in URI, which is the client's own.
	Room     string          `json:"room"`
	Hello    json.RawMessage `json:"hello"`
	Session  []byte          `json:"session,omitempty"` // that the hello asks to resume
	From     netip.Addr      `json:"from"`              // the player, as far as trusted proxies tell
	Remote   string          `json:"remote"`
	Host     string          `json:"host"`
	URI      string          `json:"uri"`
	Header   http.Header     `json:"header"`
	Original *http.Request   `json:"-"` // nil once it has been forwarded
	// Ticket is set by a world's router, for a request that claims a player who may be on another server.
	Ticket *Account `json:"-"`
}

// An Account is what Authenticate said of a client.
type Account struct {
	Data any
	// Name is AccountOf the data. It is read at once, since the game may change that.
	Name string
}

// AccountOf returns a digest of the account that a client's data names, or "" if it names none.
func AccountOf(data any) string {
	name, named := data.(string)
	if identity, ok := data.(interface{ Identity() string }); ok {
		name, named = identity.Identity(), true
	}
	if !named {
		return ""
	}
	sum := sha256.Sum256([]byte(name))
	return string(sum[:16])
}

// Resuming reports whether the request can only resume a session.
func (r *Request) Resuming() bool { return r.Session != nil }

// An Acceptor is a server as a join needs it. Any goroutine may call it. If it is a Resumer too, clients can resume.
type Acceptor interface {
	Greet(hello []byte) (welcome []byte, err error)
	Accept(conn afterimage.Conn, data any)
}

// A Resumer is an Acceptor whose sessions outlive their connections.
type Resumer interface {
	Resume(conn afterimage.Conn, session []byte)
}

// A Target is where a seat's connection goes.
type Target struct {
	Acceptor Acceptor  // must close each connection
	Cork     *udp.Cork // of the loop that ticks the Acceptor
}

// A Refusal is a reason to show a client, with its HTTP status. A client that resumes gives up at 403 and 409.
type Refusal struct {
	Status int    `json:"status"`
	Reason string `json:"reason"`
}

func (r *Refusal) Error() string { return r.Reason }

// Refusef returns a *Refusal.
func Refusef(status int, format string, args ...any) error {
	return &Refusal{status, fmt.Sprintf(format, args...)}
}

// Unavailablef is Refusef with status 503, after which a client may try again.
func Unavailablef(format string, args ...any) error {
	return Refusef(http.StatusServiceUnavailable, format, args...)
}
