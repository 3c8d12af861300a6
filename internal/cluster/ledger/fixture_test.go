package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/afterimage/afterimage/internal/cluster/partition"
)

const maxPayload = 8 << 10

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting until", what)
		}
	}
}

// A site is some NATS servers on loopback, each of which keeps the stream.
type site struct {
	t     *testing.T
	nodes []*server.Server
}

func newSite(t *testing.T, size int) *site {
	var ports []int
	var routes []string
	for range size {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		check(t, err)
		ports, routes = append(ports, free.Addr().(*net.TCPAddr).Port), append(routes, "nats://"+free.Addr().String())
		check(t, free.Close())
	}
	s := &site{t: t}
	for i, port := range ports {
		options := &server.Options{
			ServerName: fmt.Sprint("n", i), Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true,
			JetStream: true, StoreDir: t.TempDir(), MaxPayload: maxPayload,
		}
		if size > 1 {
			options.Cluster = server.ClusterOpts{Name: "site", Host: "127.0.0.1", Port: port}
			options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		}
		node, err := server.NewServer(options)
		check(t, err)
		node.Start()
		t.Cleanup(func() {
			node.Shutdown()
			node.WaitForShutdown()
		})
		until(t, "NATS runs", func() bool { return node.ReadyForConnections(time.Second) })
		s.nodes = append(s.nodes, node)
	}
	until(t, "JetStream has a leader", func() bool {
		for _, node := range s.nodes {
			if size == 1 || node.JetStreamIsLeader() && len(node.JetStreamClusterPeers()) == size {
				return true
			}
		}
		return false
	})
	return s
}

// ledger is a game server's, on a connection of its own. It asks no running server about the world.
func (s *site) ledger() *Ledger { return s.ledgerWith(func(*Config) {}) }

func (s *site) ledgerWith(change func(*Config)) *Ledger {
	var urls []string
	for _, node := range s.nodes {
		urls = append(urls, node.ClientURL())
	}
	conn, err := nats.Connect(strings.Join(urls, ","),
		nats.MaxReconnects(-1), nats.ReconnectWait(retryWait), nats.ReconnectBufSize(-1))
	check(s.t, err)
	s.t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	check(s.t, err)
	config := Config{Prefix: "test", Replicas: len(s.nodes), Server: rand.Text(), WallClock: time.Now, Log: slog.New(slog.DiscardHandler)}
	change(&config)
	spec := Spec{Start: config.WallClock(), Borders: partition.Map{{0, 1}}}
	rand.Read(spec.Key[:])
	var l *Ledger
	until(s.t, "the stream is open", func() bool {
		l, err = Open(s.t.Context(), js, config, spec)
		return err == nil
	})
	return l
}

func (s *site) claim(l *Ledger, region int, length time.Duration) (h *Holder) {
	until(s.t, "the region is claimed", func() bool {
		var err error
		h, err = l.Claim(s.t.Context(), region, "", length)
		return err == nil
	})
	return h
}

func (s *site) stopLeader() {
	until(s.t, "the leader has stopped", func() bool {
		for _, node := range s.nodes {
			if node.JetStreamIsStreamLeader(server.DEFAULT_GLOBAL_ACCOUNT, "test-world") {
				node.Shutdown()
				return true
			}
		}
		return false
	})
}

func (s *site) history(h *Holder) (history *History) {
	until(s.t, "the history is read", func() bool {
		var err error
		history, err = h.History(s.t.Context())
		return err == nil
	})
	return history
}

// flush does what a holder that is not running has queued.
func flush(ctx context.Context, h *Holder) error {
	for t := h.dequeue(); t != nil; t = h.dequeue() {
		if err := h.do(ctx, t); err != nil {
			return err
		}
	}
	return nil
}

func sealed(text string) func() []byte { return func() []byte { return []byte(text) } }

// large takes several messages.
func large(text string) string { return text + strings.Repeat(" ", 2*maxPayload) }

func texts(entries []*Entry) (all []string) {
	for _, e := range entries {
		all = append(all, strings.TrimSpace(string(e.Data)))
	}
	return all
}
