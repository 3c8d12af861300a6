package host

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const defaultAddr = "localhost:7777"

// Config holds a Host's settings. The zero value admits anyone on this computer, at localhost:7777.
type Config struct {
	// Addr is bound twice: by TCP for the join route and by UDP for play. Port 0 picks free ports; see [Host.URL].
	// An address with no host, such as ":7777", means every interface.
	Addr string
	// PublicAddrs are the UDP addresses that clients are told to try, in order. Set them behind NAT or a proxy.
	// The default is the bound address or, on every interface, the one at which the join request arrived.
	PublicAddrs []netip.AddrPort

	// Authenticate decides who may join, from the request's headers and URL. Its data is attached to the peer; its
	// error refuses the client, which is shown the text. Calls overlap, and none is on the tick's goroutine.
	// The default admits everyone, with nil data.
	Authenticate func(*http.Request) (data any, err error)

	// TLS secures the join route. Off loopback either it or AllowPlaintext is required.
	TLS *tls.Config
	// AllowPlaintext lets other computers join without TLS, so anyone on the path can read credentials and keys.
	// It is for a trusted network, or for a proxy on another computer that ends TLS.
	AllowPlaintext bool
	// OwnHTTP binds only UDP. The game serves the Host, an http.Handler, at a path that ends in "/join".
	OwnHTTP bool

	// MaxClients bounds the clients that are connected or hold a token, up to 65,536. The default is 4,096.
	MaxClients int
	// Timeout is the silence that ends a connection, up to an hour, rounded up to seconds. The default is 5 s.
	Timeout time.Duration
}

// check refuses settings that are unsafe or contradictory, given what Addr resolves to.
func (c *Config) check(ip net.IP) error {
	switch {
	case c.OwnHTTP && c.TLS != nil:
		return errors.New("host: with OwnHTTP, TLS belongs on the game's own http.Server, not in Config")
	case c.TLS != nil && len(c.TLS.Certificates) == 0 && c.TLS.GetCertificate == nil && c.TLS.GetConfigForClient == nil:
		return errors.New("host: Config.TLS has no certificate")
	case !ip.IsLoopback() && c.TLS == nil && !c.OwnHTTP && !c.AllowPlaintext:
		return fmt.Errorf("host: %q is open to the network and the join route hands out keys: "+
			"set Config.TLS, or Config.AllowPlaintext if the network is trusted", c.Addr)
	}
	return nil
}

// url keeps the name in Addr, which a certificate may be for.
func (c *Config) url(bound *net.TCPAddr) string {
	name, _, _ := net.SplitHostPort(c.Addr)
	if bound.IP.IsUnspecified() {
		name = "localhost"
	}
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(name, fmt.Sprint(bound.Port))}
	if c.TLS != nil {
		u.Scheme = "https"
	}
	return u.String()
}
