package host

import (
	"context"
	"crypto/tls"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/udp"
	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/transport"
)

// These tests open no socket.

func TestOffLoopbackNeedsTLSOrAnOptOut(t *testing.T) {
	secure := &tls.Config{Certificates: make([]tls.Certificate, 1)}
	for i, c := range []struct {
		ip      string
		config  Config
		allowed bool
	}{
		{"127.0.0.1", Config{}, true},
		{"::1", Config{}, true},
		{"", Config{}, false},
		{"0.0.0.0", Config{}, false},
		{"192.0.2.1", Config{}, false},
		{"192.0.2.1", Config{TLS: secure}, true},
		{"192.0.2.1", Config{TLS: &tls.Config{}}, false},
		{"192.0.2.1", Config{AllowPlaintext: true}, true},
		{"192.0.2.1", Config{OwnHTTP: true}, true},
		{"127.0.0.1", Config{OwnHTTP: true, TLS: secure}, false},
	} {
		if err := c.config.check(net.ParseIP(c.ip)); (err == nil) != c.allowed {
			t.Errorf("case %d: %v", i, err)
		}
	}
}

func TestAdvertisedAddress(t *testing.T) {
	addr := netip.MustParseAddrPort
	ctx := context.WithValue(t.Context(), http.LocalAddrContextKey, net.TCPAddrFromAddrPort(addr("192.0.2.1:443")))
	r := httptest.NewRequestWithContext(ctx, http.MethodPost, "/join", nil)
	_, ip := new(endpoint).reachedAt(&rooms.Request{Original: r})
	for _, c := range []struct {
		config      Config
		bound, want string
	}{
		{Config{}, "127.0.0.1:7", "127.0.0.1:7"},
		{Config{}, "[::]:7", "192.0.2.1:7"},
		{Config{PublicAddrs: []netip.AddrPort{addr("192.0.2.9:8")}}, "[::]:7", "192.0.2.9:8"},
	} {
		if got := c.config.advertisedAddrs(addr(c.bound), ip); len(got) != 1 || got[0] != addr(c.want) {
			t.Errorf("bound to %s: got %v, want %s", c.bound, got, c.want)
		}
	}
}

func TestOnlyAnUnusedReservationExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSeats(2, 2)
		reserve := func() *seat {
			reserved := &seat{release: func() {}}
			if s.reserve(reserved, netip.Addr{}) != nil {
				return nil
			}
			return reserved
		}
		used, unused := reserve(), reserve()
		if s.claim(used.clientID) != used || s.find(unused.token) != unused || reserve() != nil {
			t.Error("two seats should be held, and no third")
		}
		time.Sleep(2 * holdTime)
		if s.find(unused.token) != nil || s.claim(unused.clientID) != nil {
			t.Error("an expired token still has its seat")
		}
		if first, second := reserve(), reserve(); first == nil || second != nil {
			t.Errorf("one seat should be free; got %v and %v", first, second)
		}
	})
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, config := range map[string]Config{
		"Prefix":          {Prefix: "/a/{b}"},
		"Origins":         {Origins: []string{"play.example.com"}},
		"Transports":      {Transports: []transport.Kind{"tcp"}},
		"TrustedProxies":  {TrustedProxies: make([]netip.Prefix, 1)},
		"WebSocketURL":    {WebSocketURL: "/join"},
		"WebTransportURL": {WebTransportURL: "http://example.com"},
		"WebTransportTLS": {WebTransportTLS: &tls.Config{}},
		"MaxHandshakes":   {MaxHandshakes: -1},
		"Handler":         {OwnHTTP: true, Handler: http.NotFoundHandler()},
	} {
		if err := config.check(net.IPv6loopback); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnOpenServerWithoutAuthenticateWarns(t *testing.T) {
	for i, c := range []struct {
		ip     net.IP
		config Config
		warns  bool
	}{
		{net.IPv6loopback, Config{}, false},
		{nil, Config{}, true},
		{nil, Config{Authenticate: func(*http.Request) (any, error) { return nil, nil }}, false},
		{net.IPv6loopback, Config{TrustedProxies: []netip.Prefix{netip.MustParsePrefix("::1/128")}}, true},
	} {
		var log strings.Builder
		c.config.Logger = slog.New(slog.NewTextHandler(&log, nil))
		if c.config.warnIfUnguarded(c.ip); strings.Contains(log.String(), "WARN") != c.warns {
			t.Errorf("case %d logged %q", i, &log)
		}
	}
}

func TestJoinsAreCountedAfreshEveryMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		joins, from := joinRate{limit: 1}, netip.MustParseAddr("192.0.2.1")
		for range 2 {
			if first, second := joins.allow(from), joins.allow(from); first != nil || second == nil {
				t.Errorf("got %v, then %v", first, second)
			}
			time.Sleep(time.Minute)
		}
	})
}

func TestHealthFailsWhenTicksStop(t *testing.T) {
	h := &Host{endpoint: &endpoint{seats: newSeats(1, 1), udp: new(udp.Listener), admitting: t.Context()}}
	h.backend = h
	for want, ago := range map[string]time.Duration{`"ok"`: -time.Hour, `"stalled"`: 2 * stalledAfter} {
		w := httptest.NewRecorder()
		h.lastTick.Store(new(time.Now().Add(-ago)))
		if h.serveHealth(w); !strings.Contains(w.Body.String(), want) || (w.Code == http.StatusOK) != (ago < 0) {
			t.Errorf("got %d %s, want %s", w.Code, w.Body, want)
		}
	}
}

func TestHealthFailsWhenAGamesOwnLoopStops(t *testing.T) {
	game, err := afterimage.NewServer(afterimage.NewSchema("game", 20), afterimage.ServerConfig{Workers: 1})
	if err != nil {
		t.Fatal(err)
	}
	relay, err := lockstep.NewRelay(lockstep.NewSchema[struct{ Fire bool }]("match", 20), lockstep.RelayConfig{})
	if err != nil {
		t.Fatal(err)
	}
	for _, server := range []Server{game, relay} {
		h, err := Listen(server, Config{Addr: "127.0.0.1:0"})
		if err != nil {
			t.Fatal(err)
		}
		defer h.Close()
		synctest.Test(t, func(t *testing.T) {
			expect := func(when string, status int) {
				w := httptest.NewRecorder()
				if h.serveHealth(w); w.Code != status {
					t.Errorf("%T, %s: got %d %s", server, when, w.Code, w.Body)
				}
			}
			expect("before the first tick", http.StatusOK)
			for range 2 {
				server.Tick(time.Now(), nil)
				expect("after a tick", http.StatusOK)
				time.Sleep(2 * stalledAfter)
				expect("with no more", http.StatusServiceUnavailable)
			}
		})
	}
}

func TestHealthFailsOnlyWhenEveryRoomHasStalled(t *testing.T) {
	rs := &Rooms{byName: map[string]*room{}}
	rs.endpoint = &endpoint{backend: rs, seats: newSeats(1, 1), udp: new(udp.Listener), admitting: t.Context()}
	expect := func(status int, want string) {
		w := httptest.NewRecorder()
		if rs.serveHealth(w); w.Code != status || !strings.Contains(w.Body.String(), want) {
			t.Errorf("got %d %s, want %d %s", w.Code, w.Body, status, want)
		}
	}
	expect(http.StatusOK, `"rooms":0}`)
	for name, ago := range map[string]time.Duration{"running": -time.Hour, "stuck": 2 * stalledAfter} {
		rs.byName[name] = newRoom(rs, name)
		rs.byName[name].lastTick.Store(new(time.Now().Add(-ago)))
	}
	expect(http.StatusOK, `"rooms":2,"stalledRooms":1}`)
	delete(rs.byName, "running")
	expect(http.StatusServiceUnavailable, `"stalled"`)
}
