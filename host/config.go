package host

import (
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/transport"
)

// Config holds the settings of a Host or Rooms.
// The zero value admits anyone on this computer, at localhost:7777, by every transport.
type Config struct {
	// Addr is bound twice: by TCP for the join route and WebSocket, and by UDP for native clients and WebTransport.
	// Port 0 picks free ports; see [Host.URL]. An address with no host, such as ":7777", means every interface.
	Addr string
	// Transports are those on offer. The default is all three.
	Transports []transport.Kind

	// Authenticate decides who may join, from the request's headers and URL. Its data is attached to the peer; its
	// error refuses the client, which is shown the text. Calls overlap, and none is on the tick's goroutine.
	// It also judges each resume; see [Resuming], [Identity] and [ErrTryAgain]. The default admits everyone, with nil data.
	Authenticate func(*http.Request) (data any, err error)
	// Origins are the sites whose pages may join, such as "https://play.example.com", or "*" for any. The server's own
	// pages may, unless they come by plain HTTP from loopback under another name than localhost, which any site could arrange.
	// So may those from localhost in a browser on this computer.
	Origins []string

	// TLS secures the HTTP server. Off loopback it is required, unless AllowPlaintext or TrustedProxies is set.
	TLS *tls.Config
	// AllowPlaintext lets other computers join without TLS, so anyone on the path can read credentials and keys.
	AllowPlaintext bool
	// TrustedProxies are the networks whose X-Forwarded-For and X-Forwarded-Proto headers are believed.
	TrustedProxies []netip.Prefix

	// Handler serves the game's own pages: every path but /join and /health. It sees paths without Prefix.
	Handler http.Handler
	// Prefix is a path, such as "/arena", under which everything is served.
	Prefix string
	// OwnHTTP binds only UDP. The game serves the Host, an http.Handler, at a path that ends in "/join", and if it
	// likes at one that ends in "/health".
	OwnHTTP bool

	// UDPAddr is bound by UDP in place of Addr.
	UDPAddr string
	// PublicAddrs are the UDP addresses that clients are told to try, in order. Set them behind NAT or a proxy.
	// The default is the bound address or, on every interface, the one at which the join request arrived.
	PublicAddrs []netip.AddrPort
	// WebTransportAddr gives WebTransport a UDP socket of its own. By default it shares that of native clients.
	WebTransportAddr string
	// WebTransportURL is what browsers are told to open. The default is the first of PublicAddrs, or their default.
	WebTransportURL string
	// WebTransportTLS holds a certificate for the name in the join request, or in WebTransportURL.
	// The default is a self-signed certificate that rotates by itself, and which pages trust by its hash.
	WebTransportTLS *tls.Config
	// WebSocketURL is what clients are told to open. It must lead to the join route, which is the default.
	WebSocketURL string

	// MaxClients bounds the clients that are connected, hold a token or may yet resume, up to 65,536. The default is 4,096.
	MaxClients int
	// MaxClientsPerAddr bounds those from one IPv4 address or IPv6 /64, except loopback. The default is 64.
	// Such an address may have twice as many TCP connections and 128 more, unless it is a trusted proxy's.
	MaxClientsPerAddr int
	// MaxJoinsPerMinute bounds the join requests from such an address, refused ones too. The default is 240.
	MaxJoinsPerMinute int
	// MaxHandshakes bounds the join requests being served and the connections that have yet to present a token.
	// One address may have MaxClientsPerAddr of them. The default is 1,024.
	MaxHandshakes int
	// MaxRooms bounds the rooms of [ListenRooms] that are open at once. The default is 1,024.
	MaxRooms int
	// Timeout is the silence that ends a connection, up to an hour, rounded up to seconds. The default is 5 s.
	Timeout time.Duration
	// DrainTimeout is how long [Host.Run] lets players finish after its context ends. The default is not at all.
	DrainTimeout time.Duration

	// SaveFile, if set, keeps the world between runs. [Listen] loads it, and fails if it cannot. The server must have had no
	// entities: build a new world in the step in which Step.Tick is 1. The world is saved every SaveInterval, and when the
	// server closes. For rooms, set [Room.SaveFile].
	SaveFile string
	// SaveInterval is the time between saves, and so about the most play that a crash undoes. The default is 30 s.
	SaveInterval time.Duration

	// Logger gets warnings, draining at level Info, and each join and refusal at Debug. The default is slog.Default().
	Logger *slog.Logger

	fleetOption //nolint:unused // package cluster sets it through rooms.SetFleet
}

type fleetOption = rooms.FleetOption //nolint:unused // it keeps the embedded field unexported

var allTransports = []transport.Kind{transport.UDP, transport.WebTransport, transport.WebSocket}

func (c Config) withDefaults() Config {
	c.Addr = cmp.Or(c.Addr, "localhost:7777")
	c.Prefix = strings.TrimSuffix(c.Prefix, "/")
	c.MaxClientsPerAddr = cmp.Or(c.MaxClientsPerAddr, 64)
	c.MaxJoinsPerMinute = cmp.Or(c.MaxJoinsPerMinute, 240)
	c.MaxHandshakes = cmp.Or(c.MaxHandshakes, 1024)
	c.MaxRooms = cmp.Or(c.MaxRooms, 1024)
	c.Logger = cmp.Or(c.Logger, slog.Default())
	return c
}

func (c *Config) offers(kind transport.Kind) bool {
	return len(c.Transports) == 0 || slices.Contains(c.Transports, kind)
}

// check refuses settings that are unsafe or contradictory, given what Addr resolves to.
func (c *Config) check(ip net.IP) error {
	switch {
	case c.OwnHTTP && (c.TLS != nil || c.Handler != nil || c.Prefix != ""):
		return errors.New("with OwnHTTP, TLS, Handler and Prefix belong on the game's own http.Server, not in Config")
	case lacksCertificate(c.TLS):
		return errors.New("Config.TLS has no certificate")
	case lacksCertificate(c.WebTransportTLS):
		return errors.New("Config.WebTransportTLS has no certificate")
	case !ip.IsLoopback() && c.TLS == nil && !c.OwnHTTP && !c.AllowPlaintext && len(c.TrustedProxies) == 0:
		return fmt.Errorf("%q is open to the network and the join route hands out keys: set Config.TLS, "+
			"Config.TrustedProxies if a proxy ends TLS, or Config.AllowPlaintext if the network is trusted", c.Addr)
	case min(c.MaxClientsPerAddr, c.MaxJoinsPerMinute, c.MaxHandshakes, c.MaxRooms) < 0 || c.DrainTimeout < 0:
		return errors.New(
			"MaxClientsPerAddr, MaxJoinsPerMinute, MaxHandshakes, MaxRooms and DrainTimeout cannot be negative")
	case c.SaveInterval < 0:
		return errors.New("Config.SaveInterval cannot be negative")
	case c.Prefix != "" && (c.Prefix != path.Join("/", c.Prefix) || c.Prefix != (&url.URL{Path: c.Prefix}).String()):
		return fmt.Errorf("Config.Prefix is %q, not a plain path such as /arena", c.Prefix)
	case c.WebTransportURL != "" && !isURL(c.WebTransportURL, "https"):
		return fmt.Errorf("Config.WebTransportURL is %q, not an https URL", c.WebTransportURL)
	case c.WebSocketURL != "" && !isURL(c.WebSocketURL, "ws", "wss"):
		return fmt.Errorf("Config.WebSocketURL is %q, not a ws or wss URL", c.WebSocketURL)
	}
	for _, kind := range c.Transports {
		if !slices.Contains(allTransports, kind) {
			return fmt.Errorf("Config.Transports has %q, which is not one of %v", kind, allTransports)
		}
	}
	for _, origin := range c.Origins {
		if u, err := url.Parse(origin); origin != "*" && (err != nil || origin != u.Scheme+"://"+u.Host) {
			return fmt.Errorf("Config.Origins has %q, not a scheme and host such as https://play.example.com", origin)
		}
	}
	for _, network := range c.TrustedProxies {
		if !network.IsValid() {
			return errors.New("Config.TrustedProxies has an invalid network")
		}
	}
	return nil
}

func lacksCertificate(c *tls.Config) bool {
	return c != nil && len(c.Certificates) == 0 && c.GetCertificate == nil && c.GetConfigForClient == nil
}

func isURL(text string, schemes ...string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && slices.Contains(schemes, u.Scheme)
}

// warnIfUnguarded warns if strangers can get tokens: off loopback, behind a proxy, or at a public address.
func (c *Config) warnIfUnguarded(ip net.IP) {
	public := slices.ContainsFunc(c.PublicAddrs, func(a netip.AddrPort) bool { return !a.Addr().IsLoopback() })
	if c.Authenticate == nil && (!ip.IsLoopback() || public || len(c.TrustedProxies) > 0) {
		c.Logger.Warn("ANYONE CAN JOIN: the server is open to the network and host.Config.Authenticate is not set",
			"addr", c.Addr)
	}
}

// url keeps the name in Addr, which a certificate may be for.
func (c *Config) url(bound *net.TCPAddr) string {
	name, _, _ := net.SplitHostPort(c.Addr)
	if bound.IP.IsUnspecified() {
		name = "localhost"
	}
	u := url.URL{Scheme: "http", Host: net.JoinHostPort(name, fmt.Sprint(bound.Port)), Path: c.Prefix}
	if c.TLS != nil {
		u.Scheme = "https"
	}
	return u.String()
}
