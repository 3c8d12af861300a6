package cluster_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"

	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/transport"
)

func TestAJoinAtAnyServerLeadsToTheRoom(t *testing.T) {
	f := newTestFleet(t)
	members := f.start(3, host.Config{})
	visit(t, members[0].URL(), "red").wantSign("red", "a")
	for _, m := range members {
		for _, kind := range []transport.Kind{transport.UDP, transport.WebSocket} {
			v, err := tryVisit(t, connect.Dialer{Transport: kind}, m.URL(), "red")
			if err != nil {
				t.Fatal(err)
			}
			v.wantSign("red", "a")
		}
	}
	if members[0].Clients() != 7 || f.openings("red") != 1 {
		t.Errorf("the holder has %d clients, and the room opened %d times", members[0].Clients(), f.openings("red"))
	}
	wantRefusal(t, refusalAt(t, members[0].URL(), "forbidden"), http.StatusNotFound, "there is no such map")
	wantRefusal(t, refusalAt(t, members[0].URL(), "a.b"), http.StatusBadRequest, "not a room's name")
}

func TestJoinsThatRaceMakeOneRoomAndSpendEachTicketOnce(t *testing.T) {
	f := newTestFleet(t)
	f.config.Lease = 0 // no server may lapse, however slow the machine
	var tickets sync.Map
	members := f.start(3, host.Config{Authenticate: func(r *http.Request) (any, error) {
		if _, spent := tickets.LoadOrStore(r.Header.Get("Ticket"), true); spent {
			return nil, fmt.Errorf("ticket %s is spent", r.Header.Get("Ticket"))
		}
		return nil, nil
	}})
	for round := range 20 {
		room := fmt.Sprint("room", round)
		var joins sync.WaitGroup
		for i := range 6 {
			joins.Go(func() {
				dialer := connect.Dialer{Header: http.Header{"Ticket": {fmt.Sprint(round, "-", i)}}}
				if _, err := tryVisit(t, dialer, members[i%3].URL(), room); err != nil {
					t.Error(err)
				}
			})
		}
		if joins.Wait(); f.openings(room) != 1 {
			t.Errorf("%s opened %d times", room, f.openings(room))
		}
	}
}
