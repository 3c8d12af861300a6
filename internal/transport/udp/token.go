package udp

import (
	"crypto/rand"
	"fmt"
	"net/netip"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netcode"
)

const (
	// ProtocolID is the netcode protocol id in every token: "afterimg" in little-endian ASCII.
	ProtocolID uint64 = 0x676d697265746661
	// TokenLifetime is how long a client has to use a token from [Listener.Token].
	TokenLifetime = 15 * time.Second
)

// Token returns a connect token for one connection. It holds keys, so send it only over a secure channel.
// No two clients with the same id can be connected at once.
//
// The client tries the given addresses in order. The default is Addr, which is of no use behind NAT or when the
// Listener is bound to every interface.
func (l *Listener) Token(clientID uint64, addrs ...netip.AddrPort) ([]byte, error) {
	servers, err := l.dialable(addrs)
	if err != nil {
		return nil, err
	}
	grant := netcode.Grant{ClientID: clientID}
	grant.TimeoutSeconds = int32(l.config.Timeout / time.Second)
	grant.Servers = []netip.AddrPort{l.addr}
	rand.Read(grant.ClientKey[:])
	rand.Read(grant.ServerKey[:])

	now := l.unixNow()
	token := netcode.Token{Protocol: ProtocolID, Created: now, Expires: now + uint64(TokenLifetime/time.Second)}
	token.Route = grant.Route
	token.Servers = servers
	token.Seal(&l.key, &grant)
	return token.Bytes(), nil
}

func (l *Listener) dialable(addrs []netip.AddrPort) ([]netip.AddrPort, error) {
	if len(addrs) == 0 {
		addrs = []netip.AddrPort{l.addr}
	}
	if len(addrs) > netcode.MaxServers {
		return nil, fmt.Errorf("udp: a token holds at most %d addresses, not %d", netcode.MaxServers, len(addrs))
	}
	servers := make([]netip.AddrPort, len(addrs))
	for i, addr := range addrs {
		servers[i] = canonical(addr)
		if !addr.IsValid() || servers[i].Addr().IsUnspecified() || addr.Port() == 0 {
			return nil, fmt.Errorf("udp: a client cannot dial %v; give the server's public address and port", addr)
		}
	}
	return servers, nil
}

// unixNow follows the monotonic clock. Setting the wall clock back must not revive a token that has been forgotten.
func (l *Listener) unixNow() uint64 {
	return uint64(l.started.Add(time.Since(l.started)).Unix())
}
