package cluster_test

import (
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/host"
)

// A natsLink is one member's connection to NATS, which a test can cut.
type natsLink struct {
	mu    sync.Mutex
	cut   bool
	conns []io.Closer
}

func (c *natsLink) Dial(network, address string) (net.Conn, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.cut {
		return nil, errors.New("the link is cut")
	}
	conn, err := net.Dial(network, address)
	if err == nil {
		c.conns = append(c.conns, conn)
	}
	return conn, err
}

func (c *natsLink) setCut(cut bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range c.conns {
		conn.Close()
	}
	c.cut, c.conns = cut, nil
}

func (f *testFleet) restartNATS() {
	f.t.Helper()
	if err := f.nats.Restart(); err != nil {
		f.t.Fatal(err)
	}
}

func TestRoomsPlayOnWithoutNATSAndAreNotDuplicatedAfterwards(t *testing.T) {
	f := newTestFleet(t, 2*shortLease)
	entry := f.add("entry", host.Config{})
	joinRoom(t, entry.URL(), "blue")
	slow := &natsLink{}
	f.config.Options = []nats.Option{nats.SetCustomDialer(slow)}
	holder := f.add("holder", host.Config{})
	player, resumer := joinRoom(t, holder.URL(), "red"), joinRoom(t, holder.URL(), "red")
	player.wantSign("red", "holder")
	resumer.wantSign("red", "holder")
	waitUntil(t, "the holder is known", func() bool { return len(entry.Servers()) == 2 })

	f.nats.Stop()
	slow.setCut(true)
	for began := time.Now(); time.Since(began) < f.config.Lease*5/4; {
		player.wantSign("red", "holder")
	}
	joinRoom(t, holder.URL(), "red").wantSign("red", "holder")
	if err := resume(t, holder.URL(), "red", resumer); err != nil {
		t.Error(err)
	}
	const cutOff = "cut off from its fleet"
	wantRefusal(t, refusalAt(t, entry.URL(), "red"), http.StatusServiceUnavailable, cutOff)
	wantRefusal(t, refusalAt(t, holder.URL(), "new"), http.StatusServiceUnavailable, cutOff)
	wantRefusal(t, resume(t, entry.URL(), "red", player), http.StatusServiceUnavailable, cutOff)

	// The entry is back first, renews its own lease, and finds the holder's long out of date.
	f.restartNATS()
	for i, room := range []string{"second", "third"} {
		joinSoon(t, entry.URL(), room)
		waitUntil(t, "the entry has renewed", func() bool {
			return slices.ContainsFunc(entry.Servers(), func(s cluster.MemberInfo) bool { return s.Rooms == i+2 })
		})
	}
	wantRefusal(t, refusalAt(t, entry.URL(), "red"), http.StatusServiceUnavailable, "not answering")
	slow.setCut(false)
	joinSoon(t, entry.URL(), "red").wantSign("red", "holder")
	if player.wantSign("red", "holder"); f.openings("red") != 1 {
		t.Errorf("the room opened %d times", f.openings("red"))
	}
}

func TestRoomsAreClaimedAgainWhenNATSLosesItsData(t *testing.T) {
	f := newTestFleet(t, 2*shortLease)
	members := f.start(2, host.Config{})
	player := joinRoom(t, members[0].URL(), "red")
	f.nats.Stop()
	if err := os.RemoveAll(f.dir); err != nil {
		t.Fatal(err)
	}
	f.restartNATS()
	joinSoon(t, members[1].URL(), "red").wantSign("red", "a")
	joinSoon(t, members[1].URL(), "new")
	if player.wantSign("red", "a"); f.openings("red") != 1 {
		t.Errorf("the room opened %d times", f.openings("red"))
	}
}

func TestAnOldFleetSeesWhoComesAndGoesAfterNATSLosesItsData(t *testing.T) {
	f := newTestFleet(t, shortLease)
	old := f.add("old", host.Config{})
	f.age(1e9)
	gone := f.add("gone", host.Config{})
	waitUntil(t, "the servers know each other", func() bool { return len(old.Servers()) == 2 })
	time.Sleep(shortLease) // for a renewal
	f.nats.Stop()
	gone.Close()
	if err := os.RemoveAll(f.dir); err != nil {
		t.Fatal(err)
	}
	f.restartNATS()
	added := f.add("new", host.Config{})
	waitUntil(t, "the old server lists the new one, and not the one that has gone", func() bool {
		servers := old.Servers()
		return len(servers) == 2 && slices.ContainsFunc(servers, func(s cluster.MemberInfo) bool { return s.URL == added.URL() })
	})
}

// age gives the fleet's bucket a revision that it would take long to reach again.
func (f *testFleet) age(revision uint64) {
	conn, err := nats.Connect(f.config.NATS)
	check(f.t, err)
	defer conn.Close()
	js, _ := jetstream.New(conn)
	stream, err := js.Stream(f.t.Context(), "KV_afterimage-default")
	check(f.t, err)
	config := stream.CachedInfo().Config
	config.FirstSeq = revision
	check(f.t, js.DeleteStream(f.t.Context(), config.Name))
	_, err = js.CreateStream(f.t.Context(), config)
	check(f.t, err)
}

func TestAServerThatAloneIsCutOffLosesItsRoomOnceItIsBack(t *testing.T) {
	f := newTestFleet(t, shortLease)
	other := f.add("other", host.Config{})
	link := &natsLink{}
	f.config.Options = []nats.Option{nats.SetCustomDialer(link)}
	island := f.add("island", host.Config{})
	stranded := joinRoom(t, island.URL(), "red")
	stranded.wantSign("red", "island")
	link.setCut(true)
	joinSoon(t, other.URL(), "red").wantSign("red", "other")
	stranded.wantSign("red", "island")
	link.setCut(false)
	stranded.wantEnd("the room has moved")
	joinSoon(t, island.URL(), "red").wantSign("red", "other")
}
