package client

import (
	"time"

	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema/registry"
)

// An Observer hears what a headless client decodes.
type Observer interface {
	replica.Listener
	// Packet follows the decoding of each packet. fresh says that it is the first of its frame.
	Packet(size int, arrived time.Time, fresh bool)
	Message(*message.Received)
}

// NewHeadless returns a started client that decodes, acknowledges, keeps its clocks and sends inputs, but draws nothing.
// It holds no entity's or message's value, so it needs only the input types of the welcome, which must have passed
// CheckWelcome and schema.Validate. It neither resumes nor migrates.
func NewHeadless(inputs *registry.Types, welcome wire.Handshake, conn link.Conn, o Observer) *Client {
	c := newClient(inputs, Config{MaxReplay: headlessCatchUp, MaxStateBytes: replica.DefaultMaxBytes}, newTerms(inputs, welcome))
	c.replica.Listener, c.observer = o, o
	c.connect(conn, &welcome)
	return c
}

// headlessCatchUp bounds the ticks of input that are made up after a freeze, and with that the memory for them.
const headlessCatchUp = 7
