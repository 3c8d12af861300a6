package websocket

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage/internal/transport/async"
)

type hijackable struct {
	http.ResponseWriter
	conn net.Conn
}

func (h hijackable) Hijack() (net.Conn, *bufio.ReadWriter, error) {
	return h.conn, bufio.NewReadWriter(bufio.NewReader(h.conn), bufio.NewWriter(h.conn)), nil
}

// frame is a client's, with a mask of zeros.
func frame(first byte, payload []byte) []byte {
	return append([]byte{first, 0x80 | byte(len(payload)), 0, 0, 0, 0}, payload...)
}

// framesRead repeats a frame as fast as a server reads it for 2.5 s, over a pipe and in virtual time.
func framesRead(t *testing.T, opening, repeated []byte) int64 {
	var count, inTime atomic.Int64
	synctest.Test(t, func(t *testing.T) {
		client, server := net.Pipe()
		r := httptest.NewRequest(http.MethodGet, "/", nil)
		r.Header = http.Header{
			"Connection": {"Upgrade"}, "Upgrade": {"websocket"}, "Sec-Websocket-Version": {"13"},
			"Sec-Websocket-Key": {"AAAAAAAAAAAAAAAAAAAAAA=="},
		}
		go io.Copy(io.Discard, client) //nolint:errcheck // it ends with the pipe
		go func() {
			_, err := client.Write(append(frame(0x81, []byte("token")), opening...))
			for err == nil && count.Add(1) < 100_000 {
				_, err = client.Write(repeated)
			}
		}()
		ctx, cancel := context.WithTimeout(t.Context(), 2600*time.Millisecond)
		time.AfterFunc(2500*time.Millisecond, func() { inTime.Store(count.Load()) })
		defer cancel()
		err := Serve(ctx, hijackable{httptest.NewRecorder(), server}, r, 0,
			func(string, string) (func(*async.Conn), error) { return func(*async.Conn) {}, nil })
		if client.Close(); err != nil {
			t.Error(err)
		}
		time.Sleep(time.Minute)
	})
	return inTime.Load()
}

func TestFramesThatAreNoPayloadAreReadAtALimitedRate(t *testing.T) {
	for name, c := range map[string]struct {
		opening, repeated []byte
		perSecond         int64
	}{
		"pings":           {nil, frame(0x89, nil), maxPingsPerSecond},
		"pongs":           {nil, frame(0x8a, nil), maxPingsPerSecond},
		"empty fragments": {frame(0x02, nil), frame(0x00, nil), maxFramingPerSecond / 6},
		"payloads":        {nil, frame(0x82, bytes.Repeat([]byte{1}, 120)), 4000},
	} {
		if got, want := framesRead(t, c.opening, c.repeated), 3*c.perSecond; got < want-10 || got > want+10 {
			t.Errorf("%d %s were read, want %d", got, name, want)
		}
	}
}
