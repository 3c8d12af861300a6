package host

import (
	"cmp"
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

// offer returns a reply with a seat's token and address for each transport.
func (e *endpoint) offer(r *rooms.Request, reserved *seat) (*join.Reply, error) {
	name, ip := e.reachedAt(r)
	reply := &join.Reply{Token: reserved.token, TimeoutMs: e.udp.Timeout().Milliseconds()}
	if e.config.offers(transport.UDP) {
		token, err := e.udp.Token(reserved.clientID, e.config.advertisedAddrs(e.udp.Addr(), ip)...)
		if err != nil {
			return nil, fmt.Errorf("the server needs PublicAddrs: %w", err)
		}
		reply.UDP = &join.UDP{Token: token}
	}
	if e.config.offers(transport.WebTransport) {
		address, urlErr := e.webTransportURL(name, ip)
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

// reachedAt returns a name of this server, and if it can an address, that the client is known to reach.
func (e *endpoint) reachedAt(r *rooms.Request) (name string, ip netip.Addr) {
	if e.publicURL != nil {
		return e.publicURL.Hostname(), parseAddr(e.publicURL.Hostname())
	}
	if local, ok := r.Original.Context().Value(http.LocalAddrContextKey).(*net.TCPAddr); ok {
		ip = local.AddrPort().Addr()
	}
	return (&url.URL{Host: r.Host}).Hostname(), ip
}

func (e *endpoint) webSocketURL() string {
	if e.publicURL == nil {
		return path.Base(join.Path) // relative, so that it holds whatever a proxy does to the scheme, host and prefix
	}
	return "ws" + strings.TrimPrefix(e.publicURL.JoinPath(join.Path).String(), "http")
}

func (e *endpoint) webTransportURL(name string, ip netip.Addr) (string, error) {
	if e.config.WebTransportURL != "" {
		return e.config.WebTransportURL, nil
	}
	addr := e.config.advertisedAddrs(e.webTransportAddr, ip)[0]
	port := addr.Port()
	if e.config.WebTransportAddr != "" {
		port = e.webTransportAddr.Port()
	}
	if e.config.WebTransportTLS == nil {
		if addr.Addr().IsUnspecified() {
			return "", errors.New("the server needs PublicAddrs or WebTransportURL")
		}
		name = addr.Addr().Unmap().WithZone("").String()
	}
	return "https://" + net.JoinHostPort(name, fmt.Sprint(port)) + "/", nil
}

// advertisedAddrs returns the UDP addresses to give a client that has reached this server at ip, which may be zero.
func (c *Config) advertisedAddrs(bound netip.AddrPort, ip netip.Addr) []netip.AddrPort {
	if len(c.PublicAddrs) > 0 {
		return c.PublicAddrs
	}
	if ip.IsValid() && bound.Addr().IsUnspecified() {
		bound = netip.AddrPortFrom(ip, bound.Port())
	}
	return []netip.AddrPort{bound}
}
