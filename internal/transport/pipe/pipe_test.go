package pipe

import (
	"errors"
	"testing"

	"github.com/afterimage/afterimage/transport"
)

func TestWhatWasSentOutlivesClose(t *testing.T) {
	near, far := New()
	payload := []byte("bye")
	near.Send(payload)
	clear(payload)
	near.Close()
	if got, _, err := far.Receive(); string(got) != "bye" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	far.Send([]byte("too late"))
	if _, _, err := far.Receive(); !errors.Is(err, transport.ErrDisconnected) {
		t.Errorf("the far end got %v", err)
	}
	if _, _, err := near.Receive(); !errors.Is(err, transport.ErrClosed) {
		t.Errorf("the near end got %v", err)
	}
}
