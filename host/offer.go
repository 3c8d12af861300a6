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

	"github.com/afterimage/afterimage/internal/join"
	"github.com/afterimage/afterimage/transport"
)

// offer lists the ways to a seat.
func (h *Host) offer(r *http.Request, reserved *seat) (*join.Reply, error) {
	reply := &join.Reply{Token: reserved.token, TimeoutMs: h.udp.Timeout().Milliseconds()}
	if h.config.offers(transport.UDP) {
		token, err := h.udp.Token(reserved.clientID, h.config.advertised(h.udp.Addr(), r)...)
		if err != nil {
			return nil, fmt.Errorf("the server needs PublicAddrs: %w", err)
		}
		reply.UDP = &join.UDP{Token: token}
	}
	if h.config.offers(transport.WebTransport) {
		address, urlErr := h.webTransportURL(r)
		hashes, err := h.webTransport.CertificateHashes()
		if err := errors.Join(urlErr, err); err != nil {
			return nil, err
		}
		reply.WebTransport = &join.WebTransport{URL: address, CertificateHashes: hashes}
	}
	if h.config.offers(transport.WebSocket) {
		// Relative, so that it holds whatever a proxy does to the scheme, host and prefix.
		reply.WebSocket = &join.WebSocket{URL: cmp.Or(h.config.WebSocketURL, path.Base(join.Path))}
	}
	return reply, nil
}

func (h *Host) webTransportURL(r *http.Request) (string, error) {
	if h.config.WebTransportURL != "" {
		return h.config.WebTransportURL, nil
	}
	addr := h.config.advertised(h.webTransportAddr, r)[0]
	name, port := addr.Addr().Unmap().WithZone("").String(), addr.Port()
	if h.config.WebTransportAddr != "" {
		port = h.webTransportAddr.Port()
	}
	if h.config.WebTransportTLS != nil {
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
