package host

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// roomKey names the room in a URL's query.
const roomKey = "room"

// A place is where a seat leads.
type place struct {
	door rooms.Acceptor
	cork *udp.Cork // of the loop that ticks behind the door, or nil
	// leave is called once, when the seat is free again or was not to be had.
	leave func()
}

// beginJoin counts a join request against the limits, until settle is called.
func (e *endpoint) beginJoin(from netip.Addr) (done func(), err error) {
	if err := e.joins.allow(from); err != nil {
		return nil, err
	}
	return e.handshakes.take(from)
}

func newRequest(r *http.Request, from caller, hello []byte) *rooms.Request {
	request := &rooms.Request{
		Room: r.URL.Query().Get(roomKey), Hello: hello, Session: sessionOf(hello), From: from.addr,
		Remote: r.RemoteAddr, Host: r.Host, URI: r.URL.RequestURI(), Header: r.Header, Original: r,
	}
	if from.proxied {
		request.Remote = netip.AddrPortFrom(from.addr, 0).String()
	}
	return request
}

// resumingKey finds, in the context of the request that Authenticate is given, whether it can only resume a session.
type resumingKey struct{}

func (e *endpoint) authenticate(ctx context.Context, request *rooms.Request) (data any, err error) {
	if e.config.Authenticate == nil {
		return nil, nil
	}
	r := request.Original
	if r == nil {
		r = &http.Request{Method: http.MethodPost, Host: request.Host, Header: request.Header, Body: http.NoBody}
		if r.URL, err = url.ParseRequestURI(request.URI); err != nil {
			return nil, rooms.Refusef(http.StatusBadRequest, "%v", err)
		}
	}
	r = r.WithContext(context.WithValue(ctx, resumingKey{}, request.Resuming()))
	r.RemoteAddr = request.Remote
	if data, err = e.config.Authenticate(r); err != nil {
		return nil, rooms.Refusef(http.StatusForbidden, "%v", err)
	}
	return data, nil
}

// seat greets a client and gives it a token.
func (e *endpoint) seat(r *rooms.Request, data any, to place) (*join.Reply, error) {
	welcome, err := to.door.Greet(r.Hello)
	if err != nil {
		to.leave()
		return nil, rooms.Refusef(http.StatusConflict, "%v", err)
	}
	if r.Resuming() {
		data = resumption(r.Session)
	}
	reserved, err := e.reserve(r, data, to)
	if err != nil {
		return nil, err
	}
	reply, err := e.offer(e.reachedBy(r), reserved)
	if err != nil {
		e.seats.cancel(reserved)
		return nil, err
	}
	reply.Welcome = welcome
	e.config.Logger.Debug("token issued", "client", reserved.clientID, "from", r.From, "room", r.Room)
	return reply, nil
}

// reserve looks for a drain only once it holds the seat, which a drain that begins later waits for.
// Players whom a drain lets finish may still resume.
func (e *endpoint) reserve(r *rooms.Request, data any, to place) (*seat, error) {
	reserved, err := e.seats.reserve(r.From, r.Header.Get("Origin"), data, to)
	if e.admitting.Err() == nil && (r.Resuming() || !e.Draining()) {
		return reserved, err
	}
	if err == nil {
		e.seats.cancel(reserved)
	}
	return nil, rooms.Refusef(http.StatusServiceUnavailable, "%v", errShutdown)
}
