package wire

import (
	"errors"
	"strings"

	"github.com/afterimage/afterimage/internal/protocol/entropy"
)

// MaxReasonBytes bounds the text of a disconnect.
const MaxReasonBytes = 255

// AppendClientDisconnect appends a client's last packet.
func AppendClientDisconnect(dst []byte, reason string) []byte {
	return append(append(dst, disconnectPacket), TrimReason(reason)...)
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

// AppendServerDisconnect appends a server's last packet.
func AppendServerDisconnect(dst []byte, reason string) []byte {
	reason = TrimReason(reason)
	var e entropy.Encoder
	e.Reset(len(reason) + 8)
	e.Bits(basisCodes, basisBits)
	e.Bits(uint32(len(reason)), 8)
	e.Bytes([]byte(reason))
	return append(dst, e.Finish()...)
}

// TrimReason makes a reason valid text of at most MaxReasonBytes.
func TrimReason(reason string) string {
	return strings.ToValidUTF8(reason[:min(len(reason), MaxReasonBytes)], "")
}
