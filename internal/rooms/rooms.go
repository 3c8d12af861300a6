// Package rooms lets package cluster stand between a host's join route and its rooms, which host does not export.
package rooms

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/netip"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// Listen is host.ListenRooms for a host whose joins go to route. It takes that function's open, which may be nil, and
// config, and returns its *host.Rooms. publicURL is where clients reach this very server; it defaults to the bound
// address. Package host sets the function.
var Listen func(open, config any, publicURL string, route Route) (rooms any, desk Desk, err error)

// A Route answers a join request that has passed the origin check and the limits, but not Authenticate.
type Route func(context.Context, *Request) (*join.Reply, error)

// A Request is a join request, in a form that can travel to another server.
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
	Original *http.Request   `json:"-"` // nil once it has travelled
}

// Resuming reports whether the request can only resume a session.
func (r *Request) Resuming() bool { return r.Session != nil }

// A Acceptor takes clients. Any goroutine may call it. If it is a Resumer too, it takes those that resume.
type Acceptor interface {
	Greet(hello []byte) (welcome []byte, err error)
	Accept(conn afterimage.Conn, data any)
}

// A Resumer is a Door whose sessions outlive their connections.
type Resumer interface {
	Resume(conn afterimage.Conn, session []byte)
}

// A Desk is what a host does for a Route. Its errors are Refusals, unless the server is at fault.
type Desk interface {
	// URL is the public one.
	URL() string
	// Load counts clients, which hold a token at least, and rooms.
	Load() (clients, maxClients, rooms int)
	// Vacancy returns why no room can be opened now, or nil.
	Vacancy() error
	// Receive applies the limits by address to a request from another server. Call done once it is answered.
	Receive(r *Request) (done func(), err error)
	// Authenticate calls the game's function. It may spend a ticket, so call it once for a request.
	Authenticate(ctx context.Context, r *Request) (data any, err error)
	// Seat greets a client at a door, and gives it a token that leads there. The door must close each connection.
	// cork is that of the loop that ticks behind the door, or nil.
	Seat(r *Request, data any, door Acceptor, cork *udp.Cork) (*join.Reply, error)
	// Enter is Seat for the request's room, which it opens if need be, unless the request resumes.
	Enter(ctx context.Context, r *Request, data any) (*join.Reply, error)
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
