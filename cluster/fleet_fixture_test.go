package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/cluster/natsd"
)

// A sign tells a player where it is: in which room, on which server, and that the room still ticks.
type sign struct {
	Room, Server string
	Tick         int32
}

var (
	signGame = afterimage.NewSchema("signs", 50)
	signs    = afterimage.Entities[sign](signGame)
)

// joinBody is the body of a join request.
func joinBody(game *afterimage.Schema) string {
	client, _ := afterimage.NewClient(game, afterimage.ClientConfig{})
	return `{"hello":` + string(client.Hello()) + `}`
}

// shortLease is for tests of leases. The others have one that no slow machine lets lapse.
const shortLease, longLease = time.Second, time.Minute

func openSignRoom(server, name string) (host.Room, error) {
	if name == "forbidden" {
		return host.Room{}, errors.New("there is no such map")
	}
	srv, err := afterimage.NewServer(signGame, afterimage.ServerConfig{Workers: 1})
	if err != nil {
		return host.Room{}, err
	}
	table := signs.Table(srv)
	table.Spawn(sign{Room: name, Server: server})
	return host.Room{Server: srv, Step: func(*afterimage.Step) {
		for _, s := range table.All() {
			s.Tick++
		}
	}}, nil
}

// A testFleet has its members in the test's own process.
type testFleet struct {
	t      *testing.T
	nats   *natsd.Server
	dir    string // of NATS
	config cluster.Config

	mu     sync.Mutex
	opened map[string]int // by room
}

func newTestFleet(t *testing.T, lease time.Duration) *testFleet {
	t.Helper()
	t.Parallel()
	dir := t.TempDir()
	broker, err := natsd.Start(dir, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Stop)
	config := cluster.Config{NATS: broker.URL(), Lease: lease}
	return &testFleet{t: t, nats: broker, dir: dir, config: config, opened: map[string]int{}}
}

// add starts a member, whose signs bear a name.
func (f *testFleet) add(name string, hosting host.Config) *cluster.Member {
	f.t.Helper()
	hosting.Addr, hosting.Logger = "127.0.0.1:0", slog.New(slog.NewTextHandler(f.t.Output(), nil))
	m, err := cluster.Listen(func(room string) (host.Room, error) {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.opened[room]++
		return openSignRoom(name, room)
	}, hosting, f.config)
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { m.Close() })
	return m
}

// start adds members named a, b and so on, and waits until they know each other.
func (f *testFleet) start(count int, hosting host.Config) (members []*cluster.Member) {
	f.t.Helper()
	for i := range count {
		members = append(members, f.add(string(rune('a'+i)), hosting))
	}
	for _, m := range members {
		waitUntil(f.t, "the servers know each other", func() bool { return len(m.Servers()) == count })
	}
	return members
}

func (f *testFleet) openings(room string) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.opened[room]
}

// keys lists those of the fleet's bucket, as an operator would.
func (f *testFleet) keys() []string {
	conn, err := nats.Connect(f.config.NATS)
	if err != nil {
		return nil
	}
	defer conn.Close()
	js, _ := jetstream.New(conn)
	bucket, err := js.KeyValue(f.t.Context(), "afterimage-default")
	if err != nil {
		return nil
	}
	keys, _ := bucket.Keys(f.t.Context())
	return keys
}

func waitUntil(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for began := time.Now(); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Since(began) > time.Minute {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

type testPlayer struct {
	t *testing.T
	*afterimage.Client
}

func tryJoin(t *testing.T, dialer connect.Dialer, url, room string) (testPlayer, error) {
	client, err := dialer.Dial(t.Context(), url+"?room="+room, signGame)
	if err == nil {
		t.Cleanup(func() { client.Close() })
	}
	return testPlayer{t, client}, err
}

func joinRoom(t *testing.T, url, room string) testPlayer {
	t.Helper()
	v, err := tryJoin(t, connect.Dialer{}, url, room)
	if err != nil {
		t.Fatal(err)
	}
	return v
}

// joinSoon tries again for as long as the fleet says to.
func joinSoon(t *testing.T, url, room string) (v testPlayer) {
	t.Helper()
	waitUntil(t, "a join is admitted", func() bool {
		var err error
		if v, err = tryJoin(t, connect.Dialer{}, url, room); err != nil {
			wantRefusal(t, err, http.StatusServiceUnavailable, "")
			time.Sleep(20 * time.Millisecond)
		}
		return err == nil
	})
	return v
}

// read returns the sign once it has changed, which shows that the room runs.
func (v testPlayer) read() (latest sign) {
	v.t.Helper()
	var first int32
	waitUntil(v.t, "the sign changes", func() bool {
		if err := v.Update(time.Now()); err != nil {
			v.t.Fatal(err)
		}
		for _, s := range signs.View(v.Client).All() {
			if latest = *s; first == 0 {
				first = s.Tick
			}
		}
		return latest.Tick > first
	})
	return latest
}

func (v testPlayer) wantSign(room, server string) {
	v.t.Helper()
	if got := v.read(); got.Room != room || got.Server != server {
		v.t.Errorf("the player is in %q on %q, not in %q on %q", got.Room, got.Server, room, server)
	}
}

func (v testPlayer) wantEnd(reason string) {
	v.t.Helper()
	var err error
	waitUntil(v.t, "the connection ends", func() bool {
		err = v.Update(time.Now())
		return err != nil
	})
	if !strings.Contains(err.Error(), reason) {
		v.t.Errorf("got %v, want %q", err, reason)
	}
}

func wantRefusal(t *testing.T, err error, status int, reason string) {
	t.Helper()
	refused, ok := errors.AsType[*connect.RefusedError](err)
	if !ok || refused.Status != status || !strings.Contains(refused.Reason, reason) {
		t.Fatalf("got %v (%+v), want %d with %q", err, refused, status, reason)
	}
}

func refusalAt(t *testing.T, url, room string) error {
	_, err := tryJoin(t, connect.Dialer{}, url, room)
	return err
}

// serveSigns is a member in a process of its own. Its arguments are the URL of NATS and its name.
func serveSigns(ctx context.Context, args []string, _ <-chan string) error {
	m, err := cluster.Listen(func(room string) (host.Room, error) { return openSignRoom(args[1], room) },
		host.Config{Addr: "127.0.0.1:0"}, cluster.Config{NATS: args[0], Lease: shortLease})
	if err != nil {
		return err
	}
	fmt.Println("url", m.URL())
	return m.Run(ctx)
}
