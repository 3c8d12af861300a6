//go:build unix

package main

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func findChromium(t *testing.T) string {
	if testing.Short() {
		t.Skip("this test needs a browser")
	}
	path, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil && os.Getenv("CI") == "true" {
		t.Fatalf("CI needs Chromium: %v", err)
	} else if err != nil {
		t.Skipf("this test needs chromium on PATH, or its path in CHROMIUM: %v", err)
	}
	return path
}

func browse(t *testing.T, chromium, url string) {
	profile := must(os.MkdirTemp("", "chromium"))
	browser := exec.Command(chromium, "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
		"--disable-background-networking", "--disable-component-update", "--disable-sync", "--enable-logging=stderr",
		"--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir="+profile, url)
	if os.Geteuid() == 0 {
		browser.Args = append(browser.Args, "--no-sandbox")
	}
	console := &lines{containing: "CONSOLE"}
	browser.Stderr, browser.WaitDelay = console, time.Second
	browser.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := browser.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = syscall.Kill(-browser.Process.Pid, syscall.SIGKILL)
		_ = browser.Wait()
		os.RemoveAll(profile)
		t.Log(console.sorted())
	})
}

// lines keeps the ends of the lines that are written to it, from some text on.
type lines struct {
	containing string
	mu         sync.Mutex
	kept       []string
}

func (l *lines) Write(text []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for line := range strings.Lines(string(text)) {
		if _, rest, ok := strings.Cut(line, l.containing); ok {
			l.kept = append(l.kept, strings.TrimSpace(rest))
		}
	}
	return len(text), nil
}

func (l *lines) sorted() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(slices.Sorted(slices.Values(l.kept)), " ")
}

// match is a server with a native player, whom the pages follow.
type match struct {
	url        string
	transports *lines // of every connection so far
	leader     *afterimage.Client
}

func startMatch(t *testing.T, config host.Config) *match {
	m := &match{transports: &lines{containing: "transport="}}
	config.Addr = "127.0.0.1:0"
	config.Logger = slog.New(slog.NewTextHandler(m.transports, &slog.HandlerOptions{Level: slog.LevelDebug}))
	h, step, err := listen(config)
	if err != nil {
		t.Fatal(err)
	}
	ctx, stop := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- h.Run(ctx, step) }()
	m.url, m.leader = h.URL(), must(connect.Dialer{Transport: "udp"}.Dial(ctx, h.URL(), game))
	t.Cleanup(func() {
		m.leader.Close()
		stop()
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return m
}

// leadTo returns once the leader sees everyone in a corner. The pages get there only by seeing it and sending inputs.
func (m *match) leadTo(t *testing.T, corner geom.Vec2, stick Stick, players int) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(15 * time.Millisecond) {
		sticks.Outbox(m.leader).Set(stick)
		if err := m.leader.Update(time.Now()); err != nil {
			t.Fatal(err)
		}
		arrived := 0
		for _, puck := range pucks.View(m.leader).All() {
			if puck.Pos.Sub(corner).Length() < 5 {
				arrived++
			}
		}
		if arrived == players {
			return
		}
	}
	t.Fatalf("not everyone reached %v; connected by: %s", corner, m.transports.sorted())
}

// twoPages stops all of their JavaScript, when the test says so, for as long as a synchronous request takes.
const twoPages = `<iframe src="./?follow&transport=webtransport"></iframe>
<iframe src="./?follow&transport=websocket"></iframe>
<script>fetch("cue").then(() => { const r = new XMLHttpRequest(); r.open("GET", "stall", false); r.send(); })</script>`

func TestBrowsersPlayWithANativeClient(t *testing.T) {
	chromium, site := findChromium(t), must(buildSite(t.TempDir()))

	t.Run("over both transports, through a stall longer than the timeout", func(t *testing.T) {
		const timeout = 4 * time.Second
		cue, stalled := make(chan struct{}), new(atomic.Bool)
		site.HandleFunc("/two", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, twoPages) })
		site.HandleFunc("/cue", func(_ http.ResponseWriter, r *http.Request) {
			select {
			case <-cue:
			case <-r.Context().Done():
			}
		})
		site.HandleFunc("/stall", func(http.ResponseWriter, *http.Request) {
			time.Sleep(timeout + time.Second)
			stalled.Store(true)
		})
		m := startMatch(t, host.Config{Handler: site, Prefix: "/pucks", Timeout: timeout})
		browse(t, chromium, m.url+"/two")
		m.leadTo(t, geom.Vec2{}, Stick{-1, -1}, 3)
		close(cue)
		for deadline := time.Now().Add(time.Minute); !stalled.Load(); time.Sleep(15 * time.Millisecond) {
			if err := m.leader.Update(time.Now()); err != nil || time.Now().After(deadline) {
				t.Fatalf("waiting for the pages to stall: %v", err)
			}
		}
		m.leadTo(t, geom.Vec2{X: rinkSize}, Stick{1, -1}, 3)
		if got := m.transports.sorted(); got != "udp websocket webtransport" {
			t.Errorf("connected by: %s", got)
		}
	})

	t.Run("over WebSocket where UDP is dropped", func(t *testing.T) {
		void := must(net.ListenPacket("udp", "127.0.0.1:0"))
		defer void.Close()
		m := startMatch(t, host.Config{Handler: site, WebTransportURL: fmt.Sprint("https://", void.LocalAddr())})
		browse(t, chromium, m.url+"/?follow")
		m.leadTo(t, geom.Vec2{}, Stick{-1, -1}, 2)
		if got := m.transports.sorted(); got != "udp websocket" {
			t.Errorf("connected by: %s", got)
		}
	})
}
