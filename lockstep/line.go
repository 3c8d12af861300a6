package lockstep

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/lockstep/beat"
	"github.com/afterimage/afterimage/internal/lockstep/courier"
)

const (
	goodbyeMark = 0x41
	// A goodbye is never acknowledged, so it is sent several times.
	goodbyeCopies  = 5
	maxReasonBytes = 255

	// history is how long inputs are kept, and so how far a client may fall behind.
	history = time.Minute
)

// A line is either end's connection. It carries beats, parcels and a goodbye.
type line struct {
	conn    afterimage.Conn
	courier *courier.Courier
	err     error
}

// A listener is what a line delivers to.
type listener interface {
	onBeat(b beat.Beat, arrived time.Time) error
	onParcel(data []byte) error
	maxParcel() int
}

func newLine(conn afterimage.Conn) line {
	return line{conn: conn, courier: courier.New(conn.Send, 2*maxSnapshotBytes)}
}

// receive reads at most limit packets. It ends the line if one is wrong.
func (l *line) receive(now time.Time, limit int, to listener) {
	for ; limit > 0 && l.err == nil; limit-- {
		packet, arrived, err := l.conn.Receive()
		if packet == nil {
			if err != nil {
				l.drop(err)
			}
			return
		}
		if arrived.IsZero() {
			arrived = now
		}
		l.check(l.read(packet, arrived, to))
	}
}

func (l *line) read(packet []byte, arrived time.Time, to listener) error {
	switch {
	case len(packet) == 0:
		return errors.New("a packet is empty")
	case packet[0] == courier.Mark:
		return l.courier.Receive(packet, arrived, to.maxParcel(), to.onParcel)
	case packet[0] == goodbyeMark:
		l.drop(&afterimage.DisconnectError{Reason: shorten(string(packet[1:]))})
		return nil
	case !beat.Is(packet):
		return fmt.Errorf("a packet is of unknown kind %#x", packet[0])
	}
	b, err := beat.Parse(packet)
	if err != nil {
		return err
	}
	return to.onBeat(b, arrived)
}

// check ends the line if there is an error, and tells the other end.
func (l *line) check(err error) {
	if err != nil {
		l.hangUp(fmt.Errorf("lockstep: %w", err), err.Error())
	}
}

func (l *line) leave(reason string) { l.hangUp(&afterimage.DisconnectError{Reason: reason}, reason) }

func (l *line) hangUp(err error, told string) {
	if l.err != nil {
		return
	}
	goodbye := append([]byte{goodbyeMark}, shorten(told)...)
	for range goodbyeCopies {
		l.conn.Send(goodbye)
	}
	l.drop(err)
}

func (l *line) drop(err error) {
	l.err = err
	_ = l.conn.Close() // nothing could be done about a failure
}

func shorten(reason string) string {
	return strings.ToValidUTF8(reason[:min(len(reason), maxReasonBytes)], "")
}
