package host

import (
	"context"
	"encoding/json"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
)

// roomKey names the room in a URL's query.
const roomKey = "room"

// beginJoin counts a join request against the limits, until done is called.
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

// sessionOf returns the session that a hello asks to resume, or nil.
func sessionOf(hello []byte) []byte {
	var fields struct{ Resume []byte }
	if json.Unmarshal(hello, &fields) != nil || len(fields.Resume) == 0 {
		return nil
	}
	return fields.Resume
}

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
	resumed := e.seats.sessionOf(request)
	if request.Ticket != nil {
		resumed = &session{Account: *request.Ticket}
	}
	if request.Resuming() {
		ctx = context.WithValue(ctx, resumingKey{}, resumed)
	}
	if resumed != nil {
		resumed.resumes.Add(1)
		defer func() {
			if err != nil {
				resumed.resumes.Add(-1)
			} else {
				time.AfterFunc(time.Second, func() { resumed.resumes.Add(-1) }) // by when it has a token
			}
		}()
	}
	r = r.WithContext(ctx)
	r.RemoteAddr = request.Remote
	switch data, err = e.config.Authenticate(r); {
	case err != nil:
		return nil, refusalFor(err, resumed)
	case resumed != nil && resumed.Name != "" && resumed.Name != rooms.AccountOf(data):
		e.warnOfOtherAccount.Do(func() {
			e.config.Logger.Warn("a resume or a crossing was refused, since Authenticate named another account than at the join; " +
				"for a guest, return what host.Resuming gives")
		})
		return nil, rooms.Refusef(http.StatusForbidden, "the session is another account's")
	case resumed != nil:
		resumed.failures.Store(0)
	}
	return data, nil
}

// seat gives a client its welcome and a token. It calls release once, when the seat is free again or was refused.
func (e *endpoint) seat(r *rooms.Request, data any, to rooms.Target, release func()) (*join.Reply, error) {
	welcome, err := to.Acceptor.Greet(r.Hello)
	if err != nil {
		release()
		return nil, rooms.Refusef(http.StatusConflict, "%v", err)
	}
	reserved := &seat{
		Target: to, origin: r.Header.Get("Origin"), room: r.Room, account: newAccount(data),
		secret: r.Session, resumed: e.seats.sessionOf(r), release: release,
	}
	err = e.seats.reserve(reserved, r.From)
	// The check follows the reservation, which a drain that begins later waits for. A drain lets its players resume.
	if e.admitting.Err() != nil || e.Draining() && !r.Resuming() {
		e.seats.cancel(reserved)
		return nil, rooms.Unavailablef("%v", errShutdown)
	}
	if err != nil {
		return nil, err
	}
	reply, err := e.offer(r, reserved)
	if err != nil {
		e.seats.cancel(reserved)
		return nil, err
	}
	reply.Welcome = welcome
	e.config.Logger.Debug("token issued", "client", reserved.clientID, "from", r.From, "room", r.Room)
	return reply, nil
}
