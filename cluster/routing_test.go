package cluster

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/udp"
)

// recordingAcceptor reports each connection that it is given.
type recordingAcceptor chan string

func (recordingAcceptor) Greet(hello []byte) ([]byte, error) { return hello, nil }

func (d recordingAcceptor) Accept(_ afterimage.Conn, data any) {
	d <- fmt.Sprint("accepted ", data)
}

func (d recordingAcceptor) Resume(_ afterimage.Conn, session []byte) {
	d <- "resumed " + string(session)
}

func TestARouterCanStandInForRooms(t *testing.T) {
	t.Parallel()
	hosting := host.Config{Addr: "127.0.0.1:0", Authenticate: func(r *http.Request) (any, error) {
		return r.URL.Query().Get("player"), nil
	}}
	startWith := func(natsURL string, route router) *Member {
		m, err := newMember(hosting, Config{NATS: natsURL})
		if err == nil {
			err = m.start(route, nil, hosting)
		}
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { m.Close() })
		return m
	}
	acceptor := make(recordingAcceptor, 1)
	holder := startWith("", func(_ context.Context, j *routedJoin) (route, error) {
		if j.Room != "inner.1" {
			return route{}, nil
		}
		return route{target: rooms.Target{Acceptor: acceptor, Cork: new(udp.Cork)}}, nil
	})
	var entry *Member
	ready := make(chan struct{})
	entry = startWith(holder.NATSURL(), func(ctx context.Context, j *routedJoin) (route, error) {
		<-ready
		switch player, _ := j.authenticate(ctx); player {
		case "banned":
			return route{}, rooms.Refusef(http.StatusForbidden, "go away")
		case "lost":
			return route{server: "nobody"}, nil
		case "dizzy":
			return route{server: entry.id}, nil
		}
		return route{server: holder.id, room: "inner.1"}, nil
	})
	close(ready)

	for _, c := range []struct{ url, hello, want string }{
		{entry.URL() + "?player=ann", `{}`, "accepted ann"},
		{entry.URL() + "?player=ann", `{"resume":"a2V5"}`, "resumed key"},
		{entry.URL() + "?player=banned", `{}`, "403 go away"},
		{entry.URL() + "?player=lost", `{}`, "503 the room's server is not answering; try again shortly"},
		{entry.URL() + "?player=dizzy", `{}`, "503 no server would take the join; try again shortly"},
		{holder.URL() + "?room=red", `{}`, "404 the server opens no rooms"},
	} {
		var got string
		conn, _, err := connect.Dialer{}.Open(t.Context(), c.url, []byte(c.hello))
		if refused, ok := errors.AsType[*connect.RefusedError](err); ok {
			got = fmt.Sprint(refused.Status, " ", refused.Reason)
		} else if err != nil {
			t.Fatal(err)
		} else {
			got = <-acceptor
			conn.Close()
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.url, got, c.want)
		}
	}
}
