package netcode

import (
	"bytes"
	"math"
	"math/rand/v2"
	"net/netip"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/crypto/chacha20poly1305"
)

const protocol = 0x0807060504030201

var key = Key{1, 2, 3}

func sampleToken() (*Token, *Grant) {
	route := Route{TimeoutSeconds: 5, ClientKey: Key{4}, ServerKey: Key{5}, Servers: []netip.AddrPort{
		netip.MustParseAddrPort("127.0.0.1:258"), netip.MustParseAddrPort("[::1]:772"),
	}}
	token := &Token{Protocol: protocol, Created: 100, Expires: 130, Route: route}
	grant := &Grant{ClientID: 9, Route: route}
	token.Seal(&key, grant)
	return token, grant
}

func TestPacketIsLaidOutAsTheStandardSays(t *testing.T) {
	nonce := []byte{0, 0, 0, 0, 0xe8, 0x03, 0, 0, 0, 0, 0, 0}
	associated := []byte("NETCODE 1.02\x00\x01\x02\x03\x04\x05\x06\x07\x08\x25")
	want := must(chacha20poly1305.New(key[:])).Seal([]byte{0x25, 0xe8, 0x03}, nonce, []byte("hi"), associated)
	if got := NewCipher(&key, protocol).Seal(nil, Payload, 1000, []byte("hi")); !bytes.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}

func TestTokenIsLaidOutAsTheStandardSays(t *testing.T) {
	token, _ := sampleToken()
	want := "NETCODE 1.02\x00\x01\x02\x03\x04\x05\x06\x07\x08" +
		"\x64\x00\x00\x00\x00\x00\x00\x00\x82\x00\x00\x00\x00\x00\x00\x00" +
		string(token.nonce[:]) + string(token.sealed[:]) + "\x05\x00\x00\x00\x02\x00\x00\x00" +
		"\x01\x7f\x00\x00\x01\x02\x01" + "\x02" + strings.Repeat("\x00", 14) + "\x01\x00\x04\x03" +
		string(token.ClientKey[:]) + string(token.ServerKey[:])
	if got := token.Bytes(); !bytes.Equal(got, padded([]byte(want), 2048)) {
		t.Errorf("got %x", got)
	}
	if parsed, err := ParseToken(token.Bytes()); err != nil || !reflect.DeepEqual(parsed, token) {
		t.Errorf("parsed %+v, %v", parsed, err)
	}
}

func TestBadTokensAreExplained(t *testing.T) {
	token, _ := sampleToken()
	for want, offset := range map[string]int{"1.02": 11, "before": 21, "200 servers": 1089, "type 200": 1093} {
		data := token.Bytes()
		data[offset] = 200
		if _, err := ParseToken(data); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestOnlyGenuineRequestsOpen(t *testing.T) {
	token, grant := sampleToken()
	opens := func(packet []byte, key Key, protocol, now uint64) bool {
		claim, ok := OpenRequest(packet, &key, protocol, now)
		return ok && reflect.DeepEqual(&claim.Grant, grant)
	}
	if len(token.Request()) != 1078 || !opens(token.Request(), key, protocol, 129) {
		t.Fatal("a genuine request was refused")
	}
	if opens(token.Request(), key, protocol, 130) || opens(token.Request(), Key{}, protocol, 0) ||
		opens(token.Request(), key, protocol+1, 0) {
		t.Error("an expired or foreign request opened")
	}
	for i := range requestSize {
		damaged := token.Request()
		damaged[i] ^= 0x10
		if opens(damaged, key, protocol, 0) || opens(token.Request()[:i], key, protocol, 0) {
			t.Fatalf("opened although damaged or cut at byte %d", i)
		}
	}
}

func TestDamagedPacketsDoNotOpenOrMoveTheWindow(t *testing.T) {
	c := NewCipher(&key, protocol)
	packet := c.Seal(nil, Payload, 70000, []byte("hello"))
	for bit := range 8 * len(packet) {
		damaged := slices.Clone(packet)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, _, flipped := c.Open(damaged)
		if _, _, cut := c.Open(slices.Clone(packet[:bit/8])); flipped || cut {
			t.Fatalf("opened although damaged or cut at bit %d", bit)
		}
	}
	if _, body, ok := c.Open(packet); !ok || string(body) != "hello" {
		t.Error("the genuine packet was refused")
	}
	for kind, size := range map[Kind]int{Denied: 1, Challenge: 307, KeepAlive: 9, Payload: 1201, Disconnect: 1, 7: 1} {
		if _, _, ok := c.Open(c.Seal(nil, kind, 80000+uint64(kind), make([]byte, size))); ok {
			t.Errorf("kind %d opened with %d bytes", kind, size)
		}
	}
}

func TestEachRecentPacketOpensOnce(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, base := range []uint64{0, math.MaxUint64 - 5299} {
		c, seen, newest := NewCipher(&key, protocol), map[uint64]bool{}, uint64(0)
		for i := range uint64(5001) {
			sequence := base + i + random.Uint64N(300)
			want := !seen[sequence] && (sequence > newest || newest-sequence < windowSize)
			if _, _, ok := c.Open(c.Seal(nil, Payload, sequence, []byte{1})); ok != want {
				t.Fatalf("sequence %d after %d: opened is %v", sequence, newest, ok)
			}
			seen[sequence], newest = true, max(newest, sequence)
		}
	}
}

func TestChallengeIsForOneClientAndServer(t *testing.T) {
	_, grant := sampleToken()
	c := NewChallenger()
	body := c.Challenge(grant.ClientID)
	if !c.Verify(body, 9) || c.Verify(body, 10) || NewChallenger().Verify(body, 9) {
		t.Error("only client 9 should pass, and only here")
	}
}
