package wire

import "github.com/afterimage/afterimage/internal/link"

// A client's packet starts with one of these bytes.
const (
	reportPacket = iota
	goodbyePacket
)

// AppendReport appends a client's packet.
func AppendReport(dst []byte, ack *link.Ack) []byte { return ack.Append(append(dst, reportPacket)) }

// AppendLeave appends a client's last packet.
func AppendLeave(dst []byte, reason string) []byte {
	return append(append(dst, goodbyePacket), TrimReason(reason)...)
}

// ParseReport reads a client's packet up to its body. It returns the last packet's reason as a Goodbye.
func ParseReport(packet []byte, ack *link.Ack) (body []byte, err error) {
	if len(packet) == 0 || packet[0] > goodbyePacket {
		return nil, ErrDamaged
	}
	if packet[0] == goodbyePacket {
		return nil, Goodbye(TrimReason(string(packet[1:])))
	}
	body, ok := ack.Parse(packet[1:])
	if !ok {
		return nil, ErrDamaged
	}
	return body, nil
}
