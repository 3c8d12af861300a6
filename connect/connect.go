// Package connect joins a client to a server: over the network with [Dial] or a [Dialer], or within the process
// with [Local].
//
// Dial posts a hello to the join route (request.go), races the transports that the reply offers so that only one takes
// the seat (race.go), and dials again if the connection fails (resume.go).
package connect

import (
	"context"
	"fmt"
	"net/http"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/sealed"
	"github.com/afterimage/afterimage/internal/transport/pipe"
	"github.com/afterimage/afterimage/transport"
)

// Dialer holds the settings for joining. The zero value works, and one Dialer may dial many times at once.
type Dialer struct {
	// Header goes with the join request. It carries the credentials that the server's Authenticate reads.
	Header http.Header
	// HTTPClient makes the join request and opens WebSockets.
	// The default gives up after 30 s, follows no redirects and keeps no idle connections.
	HTTPClient *http.Client
	// Transport is the only one to use. The default is UDP, or WebTransport under js/wasm, and WebSocket if that fails
	// or has no answer within a second.
	Transport transport.Kind
	// Config is for the client that Dial makes.
	Config afterimage.ClientConfig
}

// Dial joins the server at a URL such as "http://localhost:7777" with the zero Dialer.
func Dial(ctx context.Context, url string, schema *afterimage.Schema) (*afterimage.Client, error) {
	return Dialer{}.Dial(ctx, url, schema)
}

// Dial joins the server at url and returns a client that is ready for Update. ctx limits only the joining.
// If the connection fails later, the client dials again by itself and resumes. If the server says no,
// the error is a *[RefusedError].
func (d Dialer) Dial(ctx context.Context, url string, schema *afterimage.Schema) (*afterimage.Client, error) {
	return start(schema, d.Config, func(client *afterimage.Client) (afterimage.Conn, []byte, error) {
		conn, welcome, err := d.Open(ctx, url, client.Hello())
		if err != nil {
			return nil, nil, err
		}
		return d.resuming(conn, welcome, url, client), welcome, nil
	})
}

// Open is Dial without the client, for tools and other protocols: it trades a JSON hello for the server's welcome and
// a connection, which the caller must close.
func (d Dialer) Open(ctx context.Context, url string, hello []byte) (conn afterimage.Conn, welcome []byte, err error) {
	defer func() {
		if err != nil {
			welcome, err = nil, fmt.Errorf("connect: %w", err)
		}
	}()
	if d.Transport != "" && d.Transport != datagramTransport && d.Transport != transport.WebSocket {
		return nil, nil, fmt.Errorf("this client has %s and %s, not %q",
			datagramTransport, transport.WebSocket, d.Transport)
	}
	request, err := d.newRequest(ctx, url, hello)
	if err != nil {
		return nil, nil, err
	}
	reply, err := d.post(request)
	if err != nil {
		return nil, nil, err
	}
	dials, err := d.dials(request.URL, reply)
	if err != nil {
		return nil, nil, err
	}
	conn, err = race(ctx, dials)
	return conn, reply.Welcome, err
}

// Server is what Local joins: an *afterimage.Server, or a struct that embeds one.
type Server interface {
	sealed.Interface
	Greet(hello []byte) (welcome []byte, err error)
	Accept(conn afterimage.Conn, data any)
}

// Local joins a server in this process, for solo play or a player who hosts. The server may tick on any goroutine.
// data is attached to the peer, as if from Authenticate. The connection never times out.
func Local(
	server Server, schema *afterimage.Schema, data any, config afterimage.ClientConfig,
) (*afterimage.Client, error) {
	return start(schema, config, func(client *afterimage.Client) (afterimage.Conn, []byte, error) {
		welcome, err := server.Greet(client.Hello())
		if err != nil {
			return nil, nil, fmt.Errorf("connect: %w", err)
		}
		near, far := pipe.New()
		server.Accept(far, data)
		return near, welcome, nil
	})
}

type opener func(*afterimage.Client) (conn afterimage.Conn, welcome []byte, err error)

func start(schema *afterimage.Schema, config afterimage.ClientConfig, open opener) (*afterimage.Client, error) {
	client, err := afterimage.NewClient(schema, config)
	if err != nil {
		return nil, err
	}
	conn, welcome, err := open(client)
	if err != nil {
		return nil, err
	}
	if err := client.Start(conn, welcome); err != nil {
		conn.Close()
		return nil, err
	}
	return client, nil
}
