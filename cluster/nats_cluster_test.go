//go:build unix

package cluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/tools/procs"
)

func init() { roles["nats"] = serveNATS }

// serveNATS takes its name, its folder, its ports for clients and routes, and the gates of its own routes and of all.
func serveNATS(ctx context.Context, args []string, _ <-chan string) error {
	port, _ := strconv.Atoi(args[2])
	routePort, _ := strconv.Atoi(args[3])
	node, err := server.NewServer(&server.Options{
		ServerName: args[0], StoreDir: args[1], Host: "127.0.0.1", Port: port, JetStream: true, NoSigs: true,
		Cluster: server.ClusterOpts{Name: "game", Host: "127.0.0.1", Port: routePort, Advertise: args[4]},
		Routes:  server.RoutesFromStr(args[5]),
	})
	if err != nil {
		return err
	}
	node.Start()
	if !node.ReadyForConnections(time.Minute) {
		return errors.New("NATS has not started")
	}
	fmt.Println("ready")
	<-ctx.Done()
	return nil
}

// A natsCluster is three NATS servers, each in a process of its own.
type natsCluster struct {
	t     *testing.T
	nodes [3]natsNode
	// isolated is the name of the node whose routes are cut, while their gates are shut.
	isolated atomic.Pointer[string]
}

type natsNode struct {
	*procs.Process
	name, dir       string
	clients, routes string // addresses
	routeGate       *gate
}

var lastPort atomic.Int32

// freeAddr keeps below the ports that the system gives out, so that one is still free when its server restarts.
func freeAddr(t *testing.T) string {
	for {
		addr := fmt.Sprint("127.0.0.1:", 10_000+(os.Getpid()*211+int(lastPort.Add(1)))%20_000)
		if listener, err := net.Listen("tcp", addr); err == nil {
			check(t, listener.Close())
			return addr
		}
	}
}

func newNATSCluster(t *testing.T) *natsCluster {
	c := &natsCluster{t: t}
	for i := range c.nodes {
		n := &c.nodes[i]
		*n = natsNode{name: fmt.Sprint("n", i), dir: t.TempDir(), clients: freeAddr(t), routes: freeAddr(t)}
		n.routeGate = newGate(t, n.routes)
		n.routeGate.passes = func(start []byte) bool { return !bytes.Contains(start, []byte(`"server_name":"`+*c.isolated.Load())) }
	}
	c.isolated.Store(new("none"))
	c.startAll()
	return c
}

func (c *natsCluster) start(i int) {
	var routes []string
	for _, other := range c.nodes {
		routes = append(routes, other.routeGate.url())
	}
	n := &c.nodes[i]
	port := func(addr string) string { return addr[strings.LastIndex(addr, ":")+1:] }
	n.Process = procs.Start(c.t, "nats", n.name, n.dir, port(n.clients), port(n.routes), n.routeGate.Addr().String(), strings.Join(routes, ","))
	n.Await("ready")
}

func (c *natsCluster) startAll() {
	for i := range c.nodes {
		c.start(i)
	}
}

// isolate cuts a node off from the other two. It keeps its clients.
func (c *natsCluster) isolate(i int) (heal func()) {
	c.isolated.Store(&c.nodes[i].name)
	for _, n := range c.nodes {
		n.routeGate.shut.Store(true)
		n.routeGate.hangUp()
	}
	return func() {
		for _, n := range c.nodes {
			n.routeGate.open()
		}
	}
}

// snapshot copies what the nodes have on their disks at one moment.
func (c *natsCluster) snapshot() (dirs [3]string) {
	for _, n := range c.nodes {
		n.Pause()
	}
	for i, n := range c.nodes {
		dirs[i] = c.t.TempDir()
		check(c.t, os.CopyFS(dirs[i], os.DirFS(n.dir)))
	}
	for _, n := range c.nodes {
		n.Continue()
	}
	return dirs
}

// powerCut kills all the nodes, and starts them on other folders.
func (c *natsCluster) powerCut(dirs [3]string) {
	for i := range c.nodes {
		c.nodes[i].Kill()
	}
	for i := range c.nodes {
		check(c.t, os.RemoveAll(c.nodes[i].dir))
		c.nodes[i].dir = dirs[i]
	}
	c.startAll()
}

// leader waits until a stream has one, and all its replicas are up to date.
func (c *natsCluster) leader(stream string) (leader int) {
	waitUntil(c.t, "the stream is sound", func() bool {
		conn, err := nats.Connect(c.nodes[0].clients)
		if err != nil {
			return false
		}
		defer conn.Close()
		ctx, cancel := context.WithTimeout(c.t.Context(), time.Second)
		defer cancel()
		js, _ := jetstream.New(conn)
		found, err := js.Stream(ctx, stream)
		if err != nil {
			return false
		}
		info := found.CachedInfo().Cluster
		leader = slices.IndexFunc(c.nodes[:], func(n natsNode) bool { return n.name == info.Leader })
		return leader >= 0 && len(info.Replicas) == 2 && info.Replicas[0].Current && info.Replicas[1].Current
	})
	return leader
}

// gates returns a way to each node, for one game server, and their URLs.
func (c *natsCluster) gates() (gates []*gate, urls string) {
	var each []string
	for _, n := range c.nodes {
		gates = append(gates, newGate(c.t, n.clients))
		each = append(each, gates[len(gates)-1].url())
	}
	return gates, strings.Join(each, ",")
}

func TestAServerLeavesANodeThatHasLostItsClusterAndKeepsNoRoomThatItHasLost(t *testing.T) {
	skipIfShort(t)
	t.Parallel()
	c := newNATSCluster(t)
	f := &testFleet{t: t, opened: map[string]int{}, config: cluster.Config{Lease: 2 * shortLease, Options: []nats.Option{nats.DontRandomize()}}}
	gates, urls := c.gates()
	f.config.NATS, f.config.Options = urls, append(f.config.Options, nats.IgnoreDiscoveredServers())
	a := f.add("a", host.Config{})
	player := joinRoom(t, a.URL(), "red")
	f.config.NATS = "nats://" + c.nodes[1].clients + ",nats://" + c.nodes[2].clients
	b := f.add("b", host.Config{})
	c.leader("KV_afterimage-default")

	// At first it can reach only the node that is cut off.
	gates[1].shut.Store(true)
	gates[2].shut.Store(true)
	c.isolate(0)
	waitUntil(t, "the room opens on the other server", func() bool {
		_ = player.Update(time.Now()) // it plays on
		_, _ = tryJoin(t, connect.Dialer{}, b.URL(), "red")
		return f.openings("red") == 2
	})
	gates[1].open()
	gates[2].open()
	healed := time.Now()
	player.wantEnd("moved to another server")
	within(t, "the room was given up after", time.Since(healed), 2*f.config.Lease)
	joinSoon(t, a.URL(), "red").wantSign("red", "b")
}
