package wire

import "github.com/afterimage/afterimage/internal/protocol/link"

// A client's packet starts with one of these bytes.
const (
	dataPacket = iota
	disconnectPacket
)

// AppendClientHeader appends a client's packet up to its body.
func AppendClientHeader(dst []byte, ack *link.Ack) []byte {
	return ack.Append(append(dst, dataPacket))
}

// ParseClientHeader reads a client's packet up to its body. It returns a disconnect as a DisconnectError.
func ParseClientHeader(packet []byte, ack *link.Ack) (body []byte, err error) {
	if len(packet) > 0 && packet[0] == disconnectPacket {
		return nil, &DisconnectError{TrimReason(string(packet[1:]))}
	}
	if len(packet) > 0 && packet[0] == dataPacket {
		if body, ok := ack.Parse(packet[1:]); ok {
			return body, nil
		}
	}
	return nil, ErrDamaged
}
