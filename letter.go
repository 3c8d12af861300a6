package afterimage

import (
	"fmt"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/deflate"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// firstFault makes an error of a value that would not arrive as it was given.
type firstFault struct {
	of  *bind.Binding
	err error
}

func (f *firstFault) Fault(field int, problem string) {
	if f.err != nil {
		return
	}
	name := f.of.Type.Name + "." + f.of.Type.Fields[field].Name
	if f.err = fmt.Errorf("afterimage: %s is not a value that its tag allows", name); bind.IsTooLong(problem) {
		f.err = fmt.Errorf("afterimage: %w: %s is longer than its len tag allows", ErrTooLarge, name)
	}
}

func (t *messageType) stream() int {
	if t.config.Delivery != Reliable {
		return wire.Unreliable
	}
	return wire.FirstChannel + t.described.Channel
}

// seal packs and compresses a message or a reply, once for all its recipients.
func (t *messageType) seal(b *bind.Binding, value unsafe.Pointer, maxDatagram int) (*snapshot.Message, error) {
	l := &snapshot.Message{Stream: t.stream(), NewestOnly: t.config.Delivery == NewestOnly}
	fault := firstFault{of: b}
	l.Type = wire.FirstMessage + t.index
	if l.Body, l.RefIDs = b.Marshal(nil, nil, value, &fault); fault.err != nil {
		return nil, fault.err
	}
	if size := len(l.Body) + len(l.RefIDs)*wire.MaxNetIDBytes; size > t.described.MaxBytes {
		return nil, fmt.Errorf("afterimage: %w: this %s takes %d bytes, and its MaxBytes is %d",
			ErrTooLarge, b.Type.Name, size, t.described.MaxBytes)
	}
	if small, ok := deflate.Compress(l.Body); ok {
		l.Body, l.Deflated = small, true
	}
	if most := maxDatagram - wire.UnreliableMargin; l.Stream == wire.Unreliable && l.WireSize() > most {
		return nil, fmt.Errorf("afterimage: %w: this %s takes %d bytes, and an unreliable message at most %d",
			ErrTooLarge, b.Type.Name, l.WireSize(), most)
	}
	return l, nil
}

// typeOf returns the message type of a letter that came the way its type should.
func (s *Schema) typeOf(l *message.Received) (*messageType, error) {
	if i := l.Type - wire.FirstMessage; i >= 0 && i < len(s.messages) && s.messages[i].stream() == l.Stream {
		return s.messages[i], nil
	}
	return nil, wire.ErrDamaged
}

// open returns a letter's body, inflated.
func (t *messageType) open(l *message.Received) ([]byte, error) {
	if l.Deflated {
		return deflate.Decompress(l.Body, t.described.MaxBytes)
	}
	return l.Body, nil
}
