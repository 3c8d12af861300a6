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
func (f *front) offer(r *http.Request, reserved *seat) (*join.Reply, error) {
	reply := &join.Reply{Token: reserved.token, TimeoutMs: f.udp.Timeout().Milliseconds()}
	if f.config.offers(transport.UDP) {
		token, err := f.udp.Token(reserved.clientID, f.config.advertised(f.udp.Addr(), r)...)
		if err != nil {
			return nil, fmt.Errorf("the server needs PublicAddrs: %w", err)
		}
		reply.UDP = &join.UDP{Token: token}
	}
	if f.config.offers(transport.WebTransport) {
		address, urlErr := f.webTransportURL(r)
		hashes, err := f.webTransport.CertificateHashes()
		if err := errors.Join(urlErr, err); err != nil {
			return nil, err
		}
		reply.WebTransport = &join.WebTransport{URL: address, CertificateHashes: hashes}
	}
	if f.config.offers(transport.WebSocket) {
		reply.WebSocket = &join.WebSocket{URL: cmp.Or(f.config.WebSocketURL, f.webSocketURL())}
	}
	return reply, nil
}

// asAsked returns the request that tells which of this server's names and addresses the client can reach.
func (f *front) asAsked(request *rooms.Request) *http.Request {
	if f.public == nil {
		return request.Original
	}
	r := &http.Request{Host: f.public.Host}
	if addr := parseAddr(f.public.Hostname()); addr.IsValid() {
		local := net.TCPAddrFromAddrPort(netip.AddrPortFrom(addr, 0))
		return r.WithContext(context.WithValue(context.Background(), http.LocalAddrContextKey, local))
	}
	return r
}

func (f *front) webSocketURL() string {
	if f.public == nil {
		return path.Base(join.Path) // relative, so that it holds whatever a proxy does to the scheme, host and prefix
	}
	return "ws" + strings.TrimPrefix(f.public.JoinPath(join.Path).String(), "http")
}

func (f *front) webTransportURL(r *http.Request) (string, error) {
	if f.config.WebTransportURL != "" {
		return f.config.WebTransportURL, nil
	}
	addr := f.config.advertised(f.webTransportAddr, r)[0]
	name, port := addr.Addr().Unmap().WithZone("").String(), addr.Port()
	if f.config.WebTransportAddr != "" {
		port = f.webTransportAddr.Port()
	}
	if f.config.WebTransportTLS != nil {
		name = (&url.URL{Host: r.Host}).Hostname()
	} else if addr.Addr().IsUnspecified() {
		return "", errors.New("the server needs PublicAddrs or WebTransportURL")
	}
	return "https://" + net.JoinHostPort(name, fmt.Sprint(port)) + "/", nil
}

// advertised returns the UDP addresses to give the client that made r.
func (c *Config) advertised(bound netip.AddrPort, r *http.Request) []netip.AddrPort {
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
