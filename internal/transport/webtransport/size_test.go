package webtransport_test

import (
	"bytes"
	"context"
	"math/rand/v2"
	"testing"
	"time"

	raw "github.com/quic-go/webtransport-go"

	"github.com/afterimage/afterimage/internal/transport/fragment"
	"github.com/afterimage/afterimage/transport"
)

// receive returns the next payload, on a link that keeps its halves together.
func receive(t *testing.T, session *raw.Session) (payload []byte) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for joiner := new(fragment.Joiner); payload == nil; {
		datagram, err := session.ReceiveDatagram(ctx)
		if err != nil {
			t.Fatal(err)
		}
		payload = joiner.Join(datagram)
	}
	return payload
}

func TestEverySizeOfPayloadArrivesInPacketsThatFitIPv6(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		client, server := r.pair()
		random, splitter := rand.NewChaCha8([32]byte{}), new(fragment.Splitter)
		for size := 2; size <= transport.MaxPayload; size++ {
			payload := make([]byte, size)
			must(random.Read(payload))
			if size%7 == 0 {
				copy(payload, "\xff\xff\xff\xff") // as a fragment begins
			}
			server.Send(payload)
			if got := receive(t, client); !bytes.Equal(got, payload) {
				t.Fatalf("%d bytes reached the client as %d others", size, len(got))
			}
			for _, datagram := range splitter.Split(payload) {
				if err := client.SendDatagram(datagram); err != nil {
					t.Fatal(err)
				}
			}
			time.Sleep(time.Second)
			if got, _, _ := server.Receive(); !bytes.Equal(got, payload) {
				t.Fatalf("%d bytes reached the server as %d others", size, len(got))
			}
		}
		r.down.mu.Lock()
		defer r.down.mu.Unlock()
		if r.down.largest > 1232 {
			t.Errorf("the server sent a packet of %d bytes", r.down.largest)
		}
	})
}

func TestPayloadsOfTheDefaultSizeTravelWhole(t *testing.T) {
	inRig(t, func(t *testing.T, r *rig) {
		client, server := r.pair()
		payload := bytes.Repeat([]byte{7}, 1150)
		server.Send(payload)
		if got := must(client.ReceiveDatagram(t.Context())); !bytes.Equal(got, payload) {
			t.Errorf("got a datagram of %d bytes", len(got))
		}
	})
}
