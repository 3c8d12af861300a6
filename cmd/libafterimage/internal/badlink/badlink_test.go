package badlink

import (
	"errors"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netsim"
)

func TestEachDirectionTakesHalfTheRoundTripAndAnErrorComesLast(t *testing.T) {
	start := time.Unix(1e9, 0)
	now := start
	far, near := netsim.Connect(&now, netsim.NewLink(netsim.Profile{}, 1), netsim.NewLink(netsim.Profile{}, 2))
	clock := func() time.Time { return now }
	c := Wrap(Wrap(near, netsim.Profile{Loss: 1}, clock), netsim.Profile{RoundTrip: 100 * time.Millisecond}, clock)
	c.Send([]byte("ping"))
	broken := errors.New("broken")
	for ; now.Sub(start) < time.Second; now = now.Add(time.Millisecond) {
		echo, arrived, err := c.Receive()
		if echo != nil || err != nil {
			if _, _, last := c.Receive(); string(echo) != "ping" || arrived.Sub(start) != 100*time.Millisecond || !errors.Is(last, broken) {
				t.Errorf("got %q and %v after %v, and then %v", echo, err, arrived.Sub(start), last)
			}
			return
		}
		if ping, _, _ := far.Receive(); ping != nil {
			far.Send(ping)
			far.Break(broken)
		}
	}
	t.Error("nothing came back")
}
