package cluster_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/host"
)

// writeCertificate returns a file that is a certificate for loopback, its key and its authority.
func writeCertificate(t *testing.T) (file string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	key, keyErr := x509.MarshalPKCS8PrivateKey(private)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file = filepath.Join(t.TempDir(), "nats.pem")
	if err := errors.Join(err, keyErr, os.WriteFile(file, text, 0o600)); err != nil {
		t.Fatal(err)
	}
	return file
}

// startDocumentedNATS runs the three servers that docs/fleet.md sets up, from that page's own text, on loopback.
func startDocumentedNATS(t *testing.T, certificate string) (nodes []*server.Server) {
	page, err := os.ReadFile("../docs/fleet.md")
	if err != nil {
		t.Fatal(err)
	}
	_, text, _ := strings.Cut(string(page), "# nats.conf")
	text, _, _ = strings.Cut("#"+text, "```")
	var routes []string
	for i := range 3 {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		routes = append(routes, free.Addr().String())
		text = strings.ReplaceAll(text, fmt.Sprintf("nats-%d.internal:6222", i+1), routes[i])
		free.Close()
	}
	for i, route := range routes {
		dir := t.TempDir()
		variables := fmt.Sprintf("NAME: n%d\nCLIENTS: \"127.0.0.1:-1\"\nROUTES: %q\nSTORE: %q\nGAME_PASSWORD: sesame\n",
			i+1, route, dir)
		variables += fmt.Sprintf("CERT: %[1]q\nKEY: %[1]q\nCA: %[1]q\n", certificate)
		file := filepath.Join(dir, "nats.conf")
		if err := os.WriteFile(file, []byte(variables+text), 0o600); err != nil {
			t.Fatal(err)
		}
		options, err := server.ProcessConfigFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if options.NoSigs = true; !options.SyncAlways {
			t.Error("NATS would acknowledge writes before it syncs them")
		}
		node, err := server.NewServer(options)
		if err != nil {
			t.Fatal(err)
		}
		node.Start()
		t.Cleanup(node.Shutdown)
		if !node.ReadyForConnections(time.Minute) {
			t.Fatal("NATS did not start")
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func TestAFleetOutlivesTheLeaderOfThreeNATSServers(t *testing.T) {
	t.Parallel()
	certificate := writeCertificate(t)
	nodes := startDocumentedNATS(t, certificate)
	f := &testFleet{t: t, opened: map[string]int{}, config: cluster.Config{
		NATS:    strings.Join([]string{nodes[0].ClientURL(), nodes[1].ClientURL(), nodes[2].ClientURL()}, ","),
		Options: []nats.Option{nats.UserInfo("game", "sesame"), nats.RootCAs(certificate)},
		Lease:   2 * shortLease,
	}}
	members := f.start(2, host.Config{})
	player := joinRoom(t, members[0].URL(), "red")
	waitUntil(t, "the leader has stopped", func() bool {
		for _, node := range nodes {
			if node.JetStreamIsStreamLeader("GAME", "KV_afterimage-default") {
				node.Shutdown()
				return true
			}
		}
		return false
	})
	stopped := time.Now()
	player.wantSign("red", "a")
	joinSoon(t, members[1].URL(), "red").wantSign("red", "a")
	joinSoon(t, members[1].URL(), "new")
	t.Logf("rooms could be opened again after %v", time.Since(stopped))
	if f.openings("red") != 1 {
		t.Errorf("the room opened %d times", f.openings("red"))
	}

	// The NATS client tries servers in a random order and reports only the last, which must not be the stopped one.
	f.config.NATS = nodes[slices.IndexFunc(nodes, (*server.Server).Running)].ClientURL()
	f.config.Options = f.config.Options[1:]
	_, err := cluster.Listen(func(name string) (host.Room, error) { return openSignRoom("", name) },
		host.Config{Addr: "127.0.0.1:0"}, f.config)
	if err == nil || !strings.Contains(err.Error(), "Authorization Violation") {
		t.Errorf("without credentials: %v", err)
	}
}
