package host

import (
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
)

// caller is who made a request, as far as trusted proxies tell.
type caller struct {
	addr    netip.Addr // zero if unknown
	secure  bool       // it used TLS
	proxied bool
}

// local reports whether the caller is on this computer. All callers seem so behind an untrusted local proxy.
func (c caller) local() bool { return c.addr.IsLoopback() }

// identify reads X-Forwarded-For from the right, since the caller can write anything on the left.
func (c *Config) identify(r *http.Request) caller {
	peer := parseAddr(r.RemoteAddr)
	who := caller{addr: peer, secure: r.TLS != nil, proxied: c.trusts(peer)}
	if !who.proxied {
		return who
	}
	if protocols := listIn(r.Header, "X-Forwarded-Proto"); len(protocols) > 0 {
		last := protocols[len(protocols)-1]
		who.secure = strings.EqualFold(last, "https") || strings.EqualFold(last, "wss")
	}
	for _, hop := range slices.Backward(listIn(r.Header, "X-Forwarded-For")) {
		addr := parseAddr(hop)
		if !addr.IsValid() {
			break
		}
		who.addr = addr
		if !c.trusts(addr) {
			break
		}
	}
	return who
}

func (c *Config) trusts(addr netip.Addr) bool {
	return slices.ContainsFunc(c.TrustedProxies, func(network netip.Prefix) bool { return network.Contains(addr) })
}

// allowsOrigin checks the page, if any, that made a request.
func (c *Config) allowsOrigin(r *http.Request, from caller) bool {
	origin := r.Header.Get("Origin")
	if origin == "" || c.allowsListed(origin) {
		return true
	}
	page, err := url.Parse(origin)
	if err != nil || page.Host == "" {
		return false
	}
	if from.local() && !from.secure {
		// Any site can point its own name at loopback, so here a matching Host header proves nothing.
		return page.Hostname() == "localhost" || parseAddr(page.Hostname()).IsLoopback()
	}
	return strings.EqualFold(page.Host, r.Host) && (page.Scheme == "https") == from.secure
}

func (c *Config) allowsListed(origin string) bool { return c.namesOrigin("*") || c.namesOrigin(origin) }

func (c *Config) namesOrigin(origin string) bool {
	return slices.ContainsFunc(c.Origins, func(listed string) bool { return strings.EqualFold(listed, origin) })
}

func listIn(header http.Header, name string) []string {
	return strings.FieldsFunc(strings.Join(header.Values(name), ","), func(r rune) bool { return r == ',' || r == ' ' })
}

// parseAddr takes an address with or without a port, and returns zero for anything else.
func parseAddr(text string) netip.Addr {
	addr, _ := netip.ParseAddr(text)
	if withPort, err := netip.ParseAddrPort(text); err == nil {
		addr = withPort.Addr()
	}
	return addr.Unmap().WithZone("")
}
