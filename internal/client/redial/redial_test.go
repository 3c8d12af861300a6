package redial

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
)

const frame, grace = 10 * time.Millisecond, 15 * time.Second

var errReset, errRefused = errors.New("reset"), errors.New("refused")

type fakeConn struct {
	waiting []byte
	err     error
	sent    int
	closed  bool
}

func (c *fakeConn) Send([]byte) { c.sent++ }

func (c *fakeConn) Close() error {
	c.closed = true
	return nil
}

func (c *fakeConn) Receive() ([]byte, time.Time, error) {
	payload := c.waiting
	c.waiting = nil
	return payload, time.Time{}, c.err
}

// A fakeDial hangs until the test gives it a result.
type fakeDial struct {
	server    string
	conn      link.Conn
	err       error
	cancelled bool
	reached   bool
}

func (d *fakeDial) Result() (link.Conn, error) { return d.conn, d.err }
func (d *fakeDial) Welcome() []byte            { return nil }
func (d *fakeDial) Cancel()                    { d.cancelled = true }

func (d *fakeDial) Reached() bool { return d.reached }

// A network holds the time, and every dial so far.
type network struct {
	now     time.Time
	dials   []*fakeDial
	failure error // of each new dial
}

func newNetwork() *network { return &network{now: time.Unix(1e9, 0)} }

func (n *network) clock() time.Time { return n.now }

func (n *network) dial(server, _ string, _ []byte) Attempt {
	n.dials = append(n.dials, &fakeDial{server: server, err: n.failure})
	return n.dials[len(n.dials)-1]
}

func (n *network) connect() (*Conn, *fakeConn) {
	first := new(fakeConn)
	return &Conn{Inner: first, Grace: grace, Now: n.clock, Dial: func() Attempt { return n.dial("", "", nil) }}, first
}

// poll receives in every frame for a while, or until that fails.
func (n *network) poll(c *Conn, d time.Duration) (err error) {
	for end := n.now.Add(d); err == nil && n.now.Before(end); n.now = n.now.Add(frame) {
		_, _, err = c.Receive()
	}
	return err
}

func TestABrokenConnectionIsReplacedWithNoError(t *testing.T) {
	n, second := newNetwork(), &fakeConn{waiting: []byte{1}}
	c, first := n.connect()
	first.err = errReset
	if err := n.poll(c, 3*time.Second); err != nil || !c.Broken() || len(n.dials) != 1 {
		t.Fatalf("got error %v and %d dials", err, len(n.dials))
	}
	c.Send(nil)
	n.dials[0].conn = second
	if err := n.poll(c, time.Second); err != nil || c.Broken() || second.waiting != nil || !first.closed {
		t.Fatalf("got error %v, with connections %+v and %+v", err, first, second)
	}
	c.Send(nil)
	if first.sent != 0 || second.sent != 1 || len(n.dials) != 1 {
		t.Errorf("sent %d and %d packets, after %d dials", first.sent, second.sent, len(n.dials))
	}
}

func TestFailedDialsAreRetriedUntilTheGraceEnds(t *testing.T) {
	n := newNetwork()
	c, first := n.connect()
	first.err, n.failure = errReset, errRefused
	if err := n.poll(c, grace); err != nil || len(n.dials) < 25 || len(n.dials) > 31 {
		t.Fatalf("got error %v and %d dials, want about two a second", err, len(n.dials))
	}
	if err := n.poll(c, frame); !errors.Is(err, errReset) {
		t.Errorf("got error %v, want the connection's own", err)
	}
}

func TestASessionThatCannotResumeEndsAtOnce(t *testing.T) {
	n := newNetwork()
	c, first := n.connect()
	first.err, c.Grace = errReset, 0
	if err := n.poll(c, frame); !errors.Is(err, errReset) || len(n.dials) != 0 {
		t.Errorf("with no grace, got error %v and %d dials", err, len(n.dials))
	}

	c, first = n.connect()
	first.err, n.failure = errReset, NewPermanent(errRefused)
	if err := n.poll(c, 2*frame); !errors.Is(err, errReset) || !errors.Is(err, errRefused) {
		t.Errorf("after a permanent failure, got error %v, want both causes", err)
	}
}

func TestSilenceStartsADialAndKeepsTheOldConnection(t *testing.T) {
	n := newNetwork()
	c, first := n.connect()
	for range 5 {
		first.waiting = []byte{1}
		if err := n.poll(c, maxSilence); err != nil || len(n.dials) != 0 {
			t.Fatalf("while packets come, got error %v and %d dials", err, len(n.dials))
		}
	}
	n.failure = NewPermanent(errRefused)
	err := n.poll(c, 2*grace)
	c.Send(nil)
	if err != nil || len(n.dials) == 0 || first.sent != 1 || first.closed {
		t.Errorf("got error %v and %d dials, with connection %+v", err, len(n.dials), first)
	}
}

func TestAFrozenClientDoesNotTakeItsPauseForSilence(t *testing.T) {
	n := newNetwork()
	c, _ := n.connect()
	for range 2 {
		if err := n.poll(c, time.Second); err != nil || len(n.dials) != 0 {
			t.Fatalf("got error %v and %d dials", err, len(n.dials))
		}
		n.now = n.now.Add(time.Minute)
	}
}

func TestCloseCancelsTheDial(t *testing.T) {
	n := newNetwork()
	c, first := n.connect()
	first.err = errReset
	if err := errors.Join(n.poll(c, frame), c.Close()); err != nil {
		t.Fatal(err)
	}
	if n.poll(c, time.Second) == nil || len(n.dials) != 1 || !n.dials[0].cancelled || !first.closed {
		t.Errorf("got dial %+v of %d, and connection %+v", n.dials[0], len(n.dials), first)
	}
}

// search polls in every frame for a while, or until it connects. It returns every server dialled so far.
func (n *network) search(s *Search, d time.Duration) (conn link.Conn, dialled []string) {
	for end := n.now.Add(d); conn == nil && n.now.Before(end); n.now = n.now.Add(frame) {
		conn, _ = s.Poll([]string{"a", "b"}, func() []byte { return nil })
	}
	for _, dial := range n.dials {
		dialled = append(dialled, dial.server)
	}
	return conn, dialled
}

func TestASearchGoesRoundTheServersAndThePlayersOwnURL(t *testing.T) {
	for suspect, want := range map[bool][]string{false: {"a", "b", "", "a"}, true: {"b", "", "a", "b"}} {
		n := newNetwork()
		n.failure = errRefused
		s := (&RoomDialer{Dial: n.dial, Now: n.clock}).Search("room", suspect)
		if conn, got := n.search(s, time.Second); conn != nil || !slices.Equal(got, want) {
			t.Errorf("dialled %q in a second, want %q", got, want)
		}
	}
}

func TestASearchGoesPastServersThatHang(t *testing.T) {
	n := newNetwork()
	s := (&RoomDialer{Dial: n.dial, Now: n.clock}).Search("room", false)
	if _, got := n.search(s, hungAfter); len(got) != 1 {
		t.Fatalf("dialled %q before the first could answer", got)
	}
	if _, got := n.search(s, time.Minute); len(got) != maxAttempts {
		t.Fatalf("dialled %q, want %d at once", got, maxAttempts)
	}
	n.dials[1].conn = new(fakeConn)
	conn, _ := n.search(s, frame)
	if conn != n.dials[1].conn || !n.dials[0].cancelled || n.dials[1].cancelled || !n.dials[2].cancelled {
		t.Errorf("got %v from dials %+v, %+v and %+v", conn, n.dials[0], n.dials[1], n.dials[2])
	}
}

func TestASlowDialOutlastsTheGraceOnlyIfItHasReachedTheServer(t *testing.T) {
	for _, reached := range []bool{true, false} {
		n := newNetwork()
		c, first := n.connect()
		first.err = errReset
		_ = n.poll(c, frame)
		n.dials[0].reached = reached
		if err := n.poll(c, grace+5*time.Second); (err == nil) != reached || len(n.dials) != 4 || n.dials[0].cancelled || !n.dials[1].cancelled {
			t.Fatalf("reached %v: got error %v and %d dials", reached, err, len(n.dials))
		}
		n.dials[0].conn = new(fakeConn)
		if err := n.poll(c, time.Second); reached && (err != nil || c.Broken() || !n.dials[3].cancelled) {
			t.Errorf("the slow dial gave %v", err)
		}
	}
}
