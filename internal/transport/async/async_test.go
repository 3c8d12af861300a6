package async_test

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage/internal/transport/async"
	"github.com/afterimage/afterimage/transport"
)

// fakeSocket takes writes once flowing is closed, and reads what is put in incoming.
type fakeSocket struct {
	flowing  chan struct{}
	incoming chan []byte
	written  []byte
}

func start(t *testing.T) (*fakeSocket, *async.Conn) {
	w := &fakeSocket{flowing: make(chan struct{}), incoming: make(chan []byte, 10000)}
	return w, async.Start(t.Context(), w, 4)
}

func (w *fakeSocket) Read(ctx context.Context) ([]byte, error) {
	select {
	case payload := <-w.incoming:
		return payload, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (w *fakeSocket) Ready(ctx context.Context) {
	select {
	case <-w.flowing:
	case <-ctx.Done():
	}
}

func (w *fakeSocket) Write(_ context.Context, payload []byte) {
	w.written = append(w.written, payload[0])
}
func (*fakeSocket) Close(context.Context) {}

func TestOnlyFreshPayloadsOutlastABackUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, conn := start(t)
		for tick := range byte(100) {
			conn.Send([]byte{tick})
			time.Sleep(20 * time.Millisecond)
		}
		conn.Send(nil)
		conn.Send(make([]byte, transport.MaxPayload+1))
		conn.Close()
		close(w.flowing)
		<-conn.Done()
		if !slices.Equal(w.written, []byte{97, 98, 99}) {
			t.Errorf("wrote %v", w.written)
		}
	})
}

func TestCloseGivesUpOnAStuckSocket(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, conn := start(t)
		began := time.Now()
		conn.Send([]byte{1})
		conn.Close()
		<-conn.Done()
		if _, _, err := conn.Receive(); !errors.Is(err, transport.ErrClosed) || time.Since(began) != async.Linger {
			t.Errorf("%v after %v", err, time.Since(began))
		}
	})
}

func TestAFloodIsReadAtALimitedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		w, _ := start(t)
		for range cap(w.incoming) {
			w.incoming <- []byte{1}
		}
		time.Sleep(1500 * time.Millisecond)
		if read := cap(w.incoming) - len(w.incoming); read != 8000 {
			t.Errorf("read %d payloads in two seconds' allowance", read)
		}
	})
}
