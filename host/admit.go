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
	door rooms.Door
	cork *udp.Cork // of the loop that ticks behind the door, or nil
	// leave is called once, when the seat is free again or was not to be had.
	leave func()
}

// beginJoin counts a join request against the limits, until settle is called.
func (f *front) beginJoin(from netip.Addr) (settle func(), err error) {
	if err := f.joins.allow(from); err != nil {
		return nil, err
	}
	return f.handshakes.take(from)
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

func (f *front) authenticate(ctx context.Context, request *rooms.Request) (data any, err error) {
	if f.config.Authenticate == nil {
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
	if data, err = f.config.Authenticate(r); err != nil {
		return nil, rooms.Refusef(http.StatusForbidden, "%v", err)
	}
	return data, nil
}

// seat greets a client and gives it a token.
func (f *front) seat(r *rooms.Request, data any, to place) (*join.Reply, error) {
	welcome, err := to.door.Greet(r.Hello)
	if err != nil {
		to.leave()
		return nil, rooms.Refusef(http.StatusConflict, "%v", err)
	}
	if r.Resuming() {
		data = resumption(r.Session)
	}
	reserved, err := f.reserve(r, data, to)
	if err != nil {
		return nil, err
	}
	reply, err := f.offer(f.asAsked(r), reserved)
	if err != nil {
		f.seats.cancel(reserved)
		return nil, err
	}
	reply.Welcome = welcome
	f.config.Logger.Debug("token issued", "client", reserved.clientID, "from", r.From, "room", r.Room)
	return reply, nil
}

// reserve looks for a drain only once it holds the seat, which a drain that begins later waits for.
// Players whom a drain lets finish may still resume.
func (f *front) reserve(r *rooms.Request, data any, to place) (*seat, error) {
	reserved, err := f.seats.reserve(r.From, r.Header.Get("Origin"), data, to)
	if f.open.Err() == nil && (r.Resuming() || !f.Draining()) {
		return reserved, err
	}
	if err == nil {
		f.seats.cancel(reserved)
	}
	return nil, rooms.Refusef(http.StatusServiceUnavailable, "%v", errShutdown)
}
