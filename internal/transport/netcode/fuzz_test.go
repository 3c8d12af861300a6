package netcode

import (
	"bytes"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/crypto/chacha20poly1305"
)

// FuzzToken reads the bytes as a token, as a request, and as what a genuine seal holds.
func FuzzToken(f *testing.F) {
	sample, grant := sampleToken()
	f.Add(sample.Bytes())
	f.Add(sample.Request())
	f.Add(grant.appendTo(make([]byte, 8)))
	f.Fuzz(func(t *testing.T, data []byte) {
		fit := func(size int) []byte { return padded(slices.Clone(data[:min(len(data), size)]), size) }
		if token, err := ParseToken(fit(tokenSize)); err == nil {
			if again, err := ParseToken(token.Bytes()); err != nil || !reflect.DeepEqual(token, again) {
				t.Errorf("a token changed when written and read again: %v", err)
			}
		}
		if claim, ok := OpenRequest(slices.Clone(data), &key, protocol, 100); ok && claim.ClientID != grant.ClientID {
			t.Error("a forged request opened")
		}
		token, plain := *sample, fit(sealedSize-tagSize)
		must(chacha20poly1305.NewX(key[:])).Seal(token.sealed[:0], token.nonce[:], plain, token.appendTerms(nil))
		claim, ok := OpenRequest(token.Request(), &key, protocol, 100)
		read := claim.appendTo(le.AppendUint64(nil, claim.ClientID))
		if ok && !bytes.HasPrefix(plain, read) {
			t.Errorf("the seal was misread as %+v", claim)
		}
	})
}

// FuzzPacket reads the bytes as a packet, and as the body of two genuine ones, which are then replayed.
func FuzzPacket(f *testing.F) {
	f.Add(byte(Payload), uint64(1), uint64(300), []byte("\x15state that is long enough"))
	f.Add(byte(Response), uint64(1<<63), uint64(0), make([]byte, challengeSize))
	challenger := NewChallenger()
	f.Fuzz(func(t *testing.T, prefix byte, first, second uint64, data []byte) {
		sealer, opener, kind := NewCipher(&key, protocol), NewCipher(&key, protocol), Kind(prefix&0x0f)
		if _, _, ok := opener.Open(slices.Clone(data)); ok || challenger.Verify(data, first) {
			t.Fatal("a forgery opened")
		}
		fit := kind != Request && kind <= Disconnect && kind.allows(len(data))
		if got, body, ok := opener.Open(sealer.Seal(nil, kind, first, data)); ok != fit {
			t.Fatalf("kind %d with %d bytes opened: %v", kind, len(data), ok)
		} else if ok && (got != kind || !bytes.Equal(body, data)) {
			t.Fatal("the packet changed")
		}
		opener.Open(sealer.Seal(nil, kind, second, data))
		for _, sequence := range []uint64{first, second} {
			if _, _, ok := opener.Open(sealer.Seal(nil, kind, sequence, data)); ok && kind >= KeepAlive {
				t.Errorf("packet %d was replayed", sequence)
			}
		}
	})
}
