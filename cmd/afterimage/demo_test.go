package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/tools/demo"
	"github.com/afterimage/afterimage/internal/transport/join"
)

// TestMain lets the demo start this program again.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "demo" {
		main()
	}
	os.Exit(m.Run())
}

func TestDemoOnThreeServersEndsByItself(t *testing.T) {
	t.Parallel()
	out, _ := command(t, 0, "demo", "--servers", "3", "--duration", "1s", "--walkers", "100")
	contains(t, out, "Play at http://127.0.0.1:", "Server 1 is process ", "Server 3 is process ", "   1 s ", "crossings")
	if strings.Contains(out, "has ended") || strings.Contains(out, "   2 s ") {
		t.Error(out)
	}
}

// eventually waits long only in a test that fails.
func eventually(t *testing.T, what string, try func() error) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err := try(); err == nil {
			return
		} else if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s: %v", what, err)
		}
	}
}

func TestDemoOutlivesAServerAndNoServerOutlivesIt(t *testing.T) {
	t.Parallel()
	parent := exec.CommandContext(t.Context(), os.Args[0], "demo", "--servers", "2", "--walkers", "100")
	temp := t.TempDir() // for the files that a killed NATS leaves
	parent.Env = append(os.Environ(), "TMPDIR="+temp, "TMP="+temp)
	out, err := parent.StdoutPipe()
	if err == nil {
		err = parent.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = parent.Process.Kill(), parent.Wait() }()
	lines := bufio.NewScanner(out)
	await := func(format string, values ...any) {
		t.Helper()
		for lines.Scan() {
			if _, err := fmt.Sscanf(strings.TrimSpace(lines.Text()), format, values...); err == nil {
				return
			}
		}
		t.Fatalf("the demo ended with no line like %q", format)
	}
	var proxyURL string
	var victim int
	await("Play at %s", &proxyURL)
	await("Server 1 is process %d", &victim)
	if process, err := os.FindProcess(victim); err != nil || process.Kill() != nil {
		t.Fatal("server 1 could not be killed: ", err)
	}
	await("Server 1 has ended")

	for _, path := range []string{"/", "/regions/0/inspect?part=reading", "/regions/1/truth?x=50&z=50"} {
		eventually(t, path+" is served", func() error { return get(proxyURL + path) })
	}
	var survivor string
	eventually(t, "a player joins", func() error { return joinAndFindServer(t, proxyURL, &survivor) })

	if err := parent.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	eventually(t, "the last server has ended", func() error {
		if conn, err := net.Dial("tcp", survivor); err == nil {
			conn.Close()
			return fmt.Errorf("%s is still open", survivor)
		}
		return nil
	})
}

func get(url string) error {
	response, err := http.Get(url)
	if err != nil {
		return err
	}
	response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return nil
}

// joinAndFindServer posts a join, and sets addr to that of the server that has given it a seat.
func joinAndFindServer(t *testing.T, proxyURL string, addr *string) error {
	client, err := afterimage.NewClient(demo.Schema, afterimage.ClientConfig{})
	if err != nil {
		t.Fatal(err)
	}
	body, _ := join.Marshal(join.Request{Hello: client.Hello()})
	response, err := http.Post(proxyURL+join.Path, join.ContentType, bytes.NewReader(body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	var reply join.Reply
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.WebSocket == nil {
		return errors.New(response.Status)
	}
	socket, err := url.Parse(reply.WebSocket.URL)
	if err == nil {
		*addr = socket.Host
	}
	return err
}
