package host

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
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
	for _, c := range []struct {
		config      Config
		bound, want string
	}{
		{Config{}, "127.0.0.1:7", "127.0.0.1:7"},
		{Config{}, "[::]:7", "192.0.2.1:7"},
		{Config{PublicAddrs: []netip.AddrPort{addr("192.0.2.9:8")}}, "[::]:7", "192.0.2.9:8"},
	} {
		if got := c.config.advertised(addr(c.bound), r); len(got) != 1 || got[0] != addr(c.want) {
			t.Errorf("bound to %s: got %v, want %s", c.bound, got, c.want)
		}
	}
}

func TestOnlyAnUnusedReservationExpires(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSeats(2, 2)
		reserve := func() *seat {
			reserved, _ := s.reserve(netip.Addr{}, "", nil)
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
