package fragment

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/transport"
)

func noise(random *rand.ChaCha8, size int) []byte {
	data := make([]byte, size)
	_, _ = random.Read(data)
	return data
}

func TestFragmentsAreAsDocumented(t *testing.T) {
	var s Splitter
	s.Split([]byte("xy"))
	got := s.Split([]byte("abcde"))
	if string(got[0]) != "\xff\xff\xff\xff\x02\x00\x00\x00ab" || string(got[1]) != "\xff\xff\xff\xff\x03\x00\x00\x00cde" {
		t.Errorf("got %q", got)
	}
}

func TestEverySizeFitsAndArrivesInEitherOrder(t *testing.T) {
	random, s, j := rand.NewChaCha8([32]byte{}), new(Splitter), new(Joiner)
	for size := 1; size <= transport.MaxPayload; size++ {
		for _, payload := range [][]byte{noise(random, size), bytes.Repeat([]byte{0xff}, size)} {
			datagrams := [][]byte{payload}
			if Needed(payload, MaxBytes) {
				halves := s.Split(payload)
				datagrams = [][]byte{halves[size%2], halves[1-size%2]}
			}
			var got []byte
			for _, datagram := range datagrams {
				if len(datagram) > MaxBytes {
					t.Fatalf("%d bytes made a datagram of %d", size, len(datagram))
				}
				got = append(got, j.Join(datagram)...)
			}
			if !bytes.Equal(got, payload) {
				t.Fatalf("%d bytes arrived as %d others", size, len(got))
			}
		}
	}
}

func TestLossAndReorderingCostOnlyThePayloadsThatLoseAHalf(t *testing.T) {
	source, s, j := rand.NewChaCha8([32]byte{}), &Splitter{next: 1<<32 - 1000}, new(Joiner)
	random := rand.New(source)
	for range 200 {
		want, datagrams := map[string]bool{}, [][]byte{}
		for range window {
			payload, before := noise(source, transport.MaxPayload), len(datagrams)
			for _, datagram := range s.Split(payload) {
				if random.IntN(3) > 0 {
					datagrams = append(datagrams, datagram)
				}
			}
			if len(datagrams) == before+2 {
				want[string(payload)] = true
			}
		}
		random.Shuffle(len(datagrams), func(a, b int) { datagrams[a], datagrams[b] = datagrams[b], datagrams[a] })
		for _, datagram := range datagrams {
			if payload := j.Join(datagram); payload != nil {
				if !want[string(payload)] {
					t.Fatal("a payload was damaged or repeated")
				}
				delete(want, string(payload))
			}
			clear(datagram) // a transport may use its buffer again
		}
		if len(want) > 0 {
			t.Fatalf("%d payloads were lost with both halves there", len(want))
		}
	}
}

func TestMalformedFragmentsAreIgnored(t *testing.T) {
	first, second := marker+"\x00\x00\x00\x00", marker+"\x01\x00\x00\x00"
	for _, bad := range []string{marker, first[:7], first, first + strings.Repeat("x", 601)} {
		var j Joiner
		if j.Join([]byte(bad)) != nil || j.Join([]byte(second+"y")) != nil {
			t.Errorf("a fragment of %d bytes made a payload", len(bad))
		}
	}
}

// Of a server's packets, the longest disconnect starts with the most bits set.
func TestADisconnectIsNotMarked(t *testing.T) {
	if packet := wire.AppendServerDisconnect(nil, strings.Repeat("\U0010ffff", 63)+"abc"); isMarked(packet) {
		t.Errorf("it starts with %x", packet[:4])
	}
}
