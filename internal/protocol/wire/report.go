package wire

import (
	"errors"

	"github.com/afterimage/afterimage/internal/protocol/link"
)

// A client's packet starts with one of these bytes.
const (
	reportPacket = iota
	goodbyePacket
)

// AppendClientHeader appends a client's packet.
func AppendClientHeader(dst []byte, ack *link.Ack) []byte {
	return ack.Append(append(dst, reportPacket))
}

// AppendClientDisconnect appends a client's last packet.
func AppendClientDisconnect(dst []byte, reason string) []byte {
	return append(append(dst, goodbyePacket), TrimReason(reason)...)
}

// ParseClientHeader reads a client's packet up to its body. It returns the last packet's reason as a Goodbye.
func ParseClientHeader(packet []byte, ack *link.Ack) (body []byte, err error) {
	if len(packet) == 0 || packet[0] > goodbyePacket {
		return nil, ErrDamaged
	}
	if packet[0] == goodbyePacket {
		return nil, &DisconnectError{TrimReason(string(packet[1:]))}
	}
	body, ok := ack.Parse(packet[1:])
	if !ok {
		return nil, ErrDamaged
	}
	return body, nil
}

// A DisconnectError is the reason that one end gave for ending a connection on purpose.
type DisconnectError struct{ Reason string }

func (e *DisconnectError) Error() string { return "disconnected: " + e.Reason }

// ReasonOf returns what to tell the other end about an error.
func ReasonOf(err error) string {
	if disconnect, ok := errors.AsType[*DisconnectError](err); ok {
		return disconnect.Reason
	}
	return err.Error()
}
