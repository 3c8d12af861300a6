package udp

import (
	"bytes"
	"net"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netcode"
	"github.com/afterimage/afterimage/internal/transport/wait"
	"github.com/afterimage/afterimage/transport"
)

// rawClient plays a client by hand. It fails the test if the server ever repeats a nonce under a token's key.
type rawClient struct {
	t      *testing.T
	socket *net.UDPConn
	tokens []*netcode.Token
	nonces map[nonce]bool
}

type nonce struct {
	key      netcode.Key
	sequence [8]byte
}

func newRawClient(t *testing.T) *rawClient {
	socket, _ := loopbackSocket(t)
	return &rawClient{t: t, socket: socket, nonces: map[nonce]bool{}}
}

func (c *rawClient) token(l *Listener, id uint64) *netcode.Token {
	c.tokens = append(c.tokens, must(netcode.ParseToken(must(l.Token(id)))))
	return c.tokens[len(c.tokens)-1]
}

func (c *rawClient) send(l *Listener, packet []byte) {
	must(c.socket.WriteToUDPAddrPort(packet, l.Addr()))
}

// read returns the next packet and the token whose key opens it, if the caller has that token.
func (c *rawClient) read() (*netcode.Token, netcode.Kind, []byte) {
	packet := make([]byte, readSize)
	_ = c.socket.SetReadDeadline(time.Now().Add(patience))
	packet = packet[:must(c.socket.Read(packet))]
	for _, token := range c.tokens {
		if kind, body, ok := netcode.NewCipher(&token.ServerKey, ProtocolID).Open(slices.Clone(packet)); ok {
			used := nonce{key: token.ServerKey}
			copy(used.sequence[:], packet[1:1+packet[0]>>4])
			if c.nonces[used] {
				c.t.Errorf("nonce %x was used twice", used.sequence)
			}
			c.nonces[used] = true
			return token, kind, body
		}
	}
	return nil, 0, nil
}

// connect returns the server's end and the response that won it.
func (c *rawClient) connect(l *Listener, token *netcode.Token) (*Conn, []byte) {
	c.send(l, token.Request())
	c.send(l, token.Request())
	c.read()
	_, _, challenge := c.read()
	response := netcode.NewCipher(&token.ClientKey, ProtocolID).Seal(nil, netcode.Response, 0, challenge)
	c.send(l, response)
	return must(l.Accept(c.t.Context())), response
}

// disconnect has the server send and close, and reads all that it sent.
func (c *rawClient) disconnect(server *Conn) {
	server.Send([]byte("state"))
	server.Close()
	for disconnects := 0; disconnects < disconnectCopies; {
		if _, kind, _ := c.read(); kind == netcode.Disconnect {
			disconnects++
		}
	}
}

// expectIgnored sends the packets and then a good request. The server works in order, so the first answer tells.
func (c *rawClient) expectIgnored(l *Listener, packets ...[]byte) {
	c.t.Helper()
	probe := c.token(l, 999)
	for _, packet := range append(packets, probe.Request()) {
		c.send(l, packet)
	}
	if token, kind, _ := c.read(); token != probe {
		c.t.Errorf("the server answered with a packet of kind %d", kind)
	}
}

func TestNoNonceRepeatsWhenATokenReturnsFromTheSameAddress(t *testing.T) {
	l, c := listen(t, "127.0.0.1:0", Config{}), newRawClient(t)
	token := c.token(l, 1)
	server, response := c.connect(l, token)
	c.disconnect(server)
	c.expectIgnored(l, response, token.Request(), response)
}

func TestNoNonceRepeatsAfterARestart(t *testing.T) {
	l, c := listen(t, "127.0.0.1:0", Config{}), newRawClient(t)
	token := c.token(l, 1)
	server, response := c.connect(l, token)
	c.disconnect(server)
	l.Close()

	l = listen(t, l.Addr().String(), Config{})
	c.expectIgnored(l, token.Request(), response)
	server, _ = c.connect(l, c.token(l, 1))
	c.disconnect(server)
}

func TestATokenOrClientIDServesOneAddress(t *testing.T) {
	l, owner, other := listen(t, "127.0.0.1:0", Config{}), newRawClient(t), newRawClient(t)
	token := owner.token(l, 1)
	owner.send(l, token.Request())
	owner.read()
	other.expectIgnored(l, token.Request())
	owner.connect(l, token)
	other.expectIgnored(l, other.token(l, 1).Request())
}

func TestOnlyAGenuineUnexpiredTokenForThisAddressConnects(t *testing.T) {
	l, c := listen(t, "127.0.0.1:0", Config{}), newRawClient(t)
	key := l.key
	issue := func(key netcode.Key, lifetime int64, server netip.AddrPort) *netcode.Token {
		grant := netcode.Grant{Route: netcode.Route{TimeoutSeconds: -1, Servers: []netip.AddrPort{server}}}
		grant.ClientKey[0], grant.ServerKey[0] = 2, 3
		token := &netcode.Token{Protocol: ProtocolID, Expires: uint64(time.Now().Unix() + lifetime), Route: grant.Route}
		token.Seal(&key, &grant)
		return token
	}
	_, elsewhere := loopbackSocket(t)
	c.expectIgnored(l, issue(key, -5, l.Addr()).Request(), issue(netcode.Key{9}, 60, l.Addr()).Request(),
		issue(key, 60, elsewhere).Request(), nil, []byte{0x13}, bytes.Repeat([]byte{0x83}, 2000))

	client := must(Dial(t.Context(), issue(key, 60, l.Addr()).Bytes(), proceed))
	client.Close()
	expect(t, must(l.Accept(t.Context())), "", transport.ErrDisconnected)
}

func TestAResponseMustEchoTheChallenge(t *testing.T) {
	l, c := listen(t, "127.0.0.1:0", Config{}), newRawClient(t)
	token := c.token(l, 1)
	c.send(l, token.Request())
	_, _, challenge := c.read()
	challenge[20]++
	c.expectIgnored(l, netcode.NewCipher(&token.ClientKey, ProtocolID).Seal(nil, netcode.Response, 0, challenge))
}

func TestOnlyExpiredTokensAreForgotten(t *testing.T) {
	h, old := newHandshaker(nil), &tokenEntry{expires: 10}
	h.tokens[netcode.TokenID{1}], h.tokens[netcode.TokenID{2}], h.pending[old.from] = old, &tokenEntry{expires: 11}, old
	h.sweep(10)
	if len(h.pending) != 0 || len(h.tokens) != 1 || h.tokens[netcode.TokenID{2}] == nil {
		t.Errorf("left %v and %v", h.tokens, h.pending)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	for want, config := range map[string]Config{"MaxClients": {MaxClients: -1}, "Timeout": {Timeout: -1}} {
		if _, err := Listen("127.0.0.1:0", config); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if _, err := listen(t, "127.0.0.1:0", Config{}).Token(1, netip.AddrPort{}); err == nil {
		t.Error("made a token for no address")
	}
}

func TestAnUnverifiedAddressNeverGetsMoreThanItSent(t *testing.T) {
	l, c := listen(t, "127.0.0.1:0", Config{}), newRawClient(t)
	token := c.token(l, 1)
	guess := netcode.NewCipher(&token.ClientKey, ProtocolID).Seal(nil, netcode.Response, 0, make([]byte, 308))
	for range 3 {
		c.send(l, token.Request())
		_ = c.socket.SetReadDeadline(time.Now().Add(patience))
		if size := must(c.socket.Read(make([]byte, readSize))); size >= len(token.Request()) {
			t.Errorf("the answer to a request has %d bytes", size)
		}
	}
	time.Sleep(2 * wait.Heartbeat) // nothing is sent unasked
	c.expectIgnored(l, guess, token.Request()[:100], nil)
}
