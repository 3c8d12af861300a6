package webtransport

import (
	"bytes"
	"context"
	"testing"

	"github.com/quic-go/quic-go"

	"github.com/afterimage/afterimage/internal/transport/fragment"
	"github.com/afterimage/afterimage/internal/transport/wait"
)

// narrow stands for a client that has declared a limit on datagrams, which quic-go's client cannot.
type narrow struct {
	datagrams
	limit  int
	joiner fragment.Joiner
	got    []byte
}

func (n *narrow) SendDatagram(datagram []byte) error {
	if len(datagram) > n.limit {
		return &quic.DatagramTooLargeError{MaxDatagramPayloadSize: int64(n.limit)}
	}
	n.got = append(n.got, n.joiner.Join(datagram)...)
	return nil
}

func TestAPayloadOverTheClientsOwnLimitIsSplit(t *testing.T) {
	client, payload := &narrow{limit: 1024}, bytes.Repeat([]byte("abcde"), 205)
	s := &socket{session: client, backlog: &backlog{shrunk: wait.NewSignal()}}
	s.Write(context.Background(), payload)
	if waiting := s.backlog.waiting.Load(); !bytes.Equal(client.got, payload) || waiting != 2 {
		t.Errorf("%d bytes arrived, and %d datagrams were counted", len(client.got), waiting)
	}
}
