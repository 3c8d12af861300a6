package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"strings"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/join"
	"github.com/afterimage/afterimage/transport"
)

// offer lists the ways to a seat.
func (e *endpoint) offer(r *http.Request, reserved *seat) (*join.Reply, error) {
	reply := &join.Reply{Token: reserved.token, TimeoutMs: e.udp.Timeout().Milliseconds()}
	if e.config.offers(transport.UDP) {
		token, err := e.udp.Token(reserved.clientID, e.config.advertisedAddrs(e.udp.Addr(), r)...)
		if err != nil {
			return nil, fmt.Errorf("the server needs PublicAddrs: %w", err)
		}
		reply.UDP = &join.UDP{Token: token}
	}
	if e.config.offers(transport.WebTransport) {
		address, urlErr := e.webTransportURL(r)
		hashes, err := e.webTransport.CertificateHashes()
		if err := errors.Join(urlErr, err); err != nil {
			return nil, err
		}
		reply.WebTransport = &join.WebTransport{URL: address, CertificateHashes: hashes}
	}
	if e.config.offers(transport.WebSocket) {
		reply.WebSocket = &join.WebSocket{URL: cmp.Or(e.config.WebSocketURL, e.webSocketURL())}
	}
	return reply, nil
}

// reachedBy returns the request that tells which of this server's names and addresses the client can reach.
func (e *endpoint) reachedBy(request *rooms.Request) *http.Request {
	if e.publicURL == nil {
		return request.Original
	}
	r := &http.Request{Host: e.publicURL.Host}
	if addr := parseAddr(e.publicURL.Hostname()); addr.IsValid() {
		local := net.TCPAddrFromAddrPort(netip.AddrPortFrom(addr, 0))
		return r.WithContext(context.WithValue(context.Background(), http.LocalAddrContextKey, local))
	}
	return r
}

func (e *endpoint) webSocketURL() string {
	if e.publicURL == nil {
		return path.Base(join.Path) // relative, so that it holds whatever a proxy does to the scheme, host and prefix
	}
	return "ws" + strings.TrimPrefix(e.publicURL.JoinPath(join.Path).String(), "http")
}

func (e *endpoint) webTransportURL(r *http.Request) (string, error) {
	if e.config.WebTransportURL != "" {
		return e.config.WebTransportURL, nil
	}
	addr := e.config.advertisedAddrs(e.webTransportAddr, r)[0]
	name, port := addr.Addr().Unmap().WithZone("").String(), addr.Port()
	if e.config.WebTransportAddr != "" {
		port = e.webTransportAddr.Port()
	}
	if e.config.WebTransportTLS != nil {
		name = (&url.URL{Host: r.Host}).Hostname()
	} else if addr.Addr().IsUnspecified() {
		return "", errors.New("the server needs PublicAddrs or WebTransportURL")
	}
	return "https://" + net.JoinHostPort(name, fmt.Sprint(port)) + "/", nil
}

// advertisedAddrs returns the UDP addresses to give the client that made r.
func (c *Config) advertisedAddrs(bound netip.AddrPort, r *http.Request) []netip.AddrPort {
	if len(c.PublicAddrs) > 0 {
		return c.PublicAddrs
	}
	if local, ok := r.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok && bound.Addr().IsUnspecified() {
		bound = netip.AddrPortFrom(local.AddrPort().Addr(), bound.Port())
	}
	return []netip.AddrPort{bound}
}

func unmapped(addr netip.AddrPort) netip.AddrPort {
	return netip.AddrPortFrom(addr.Addr().Unmap(), addr.Port())
}
