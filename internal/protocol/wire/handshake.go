package wire

import (
	"encoding/json"
	"fmt"

	"github.com/afterimage/afterimage/internal/schema"
)

// The bounds of a welcome's MaxDatagram, and of a hello or a welcome with its schema.
const (
	MinDatagram       = 512
	MaxDatagram       = 1200
	MaxHandshakeBytes = 1 << 20
)

// A Handshake is a client's hello or a server's welcome.
type Handshake struct {
	Protocol int `json:"protocol"`
	// Schema may be left out of a hello, by a tool that takes the server's.
	Schema *schema.Schema `json:"schema,omitempty"`
	// Resume, in a hello, is the secret of the session to carry on.
	Resume []byte `json:"resume,omitempty"`
	// Exact, in a hello, asks to be refused unless the server's schema is the same.
	Exact bool `json:"exact,omitempty"`
	// Tool, in a hello with no schema, says that it is from no build of the game, and so has no version.
	Tool bool `json:"tool,omitempty"`

	// The rest is in a welcome only.
	Changes       []schema.Change `json:"differences,omitempty"`
	ResumeSeconds float64         `json:"resumeSeconds,omitempty"`
	SendRate      int             `json:"sendRate,omitempty"`
	MaxDatagram   int             `json:"maxDatagram,omitempty"`
	// Region says that the server holds one region of a larger world. See RegionStatus.
	Region bool `json:"region,omitempty"`
}

// Marshal returns the Handshake as JSON, stamped with this Version.
func (h Handshake) Marshal() ([]byte, error) {
	h.Protocol = Version
	data, err := json.Marshal(h)
	if len(data) > MaxHandshakeBytes {
		return nil, fmt.Errorf("the schema takes %d bytes as JSON, over the limit of %d; shorten its tables of strings",
			len(data), MaxHandshakeBytes)
	}
	return data, err
}

// ParseHandshake reads what the peer, "client" or "server", sent. It checks the version before anything else, as
// another version may have another form.
func ParseHandshake(data []byte, peer string) (h Handshake, err error) {
	var stamp struct{ Protocol int }
	if len(data) > MaxHandshakeBytes {
		return h, fmt.Errorf("the %s's handshake takes %d bytes, over the limit of %d", peer, len(data), MaxHandshakeBytes)
	}
	err = json.Unmarshal(data, &stamp)
	if err == nil && stamp.Protocol != Version {
		other := map[string]string{"client": "server", "server": "client"}[peer]
		return h, fmt.Errorf("the %s speaks protocol version %d and the %s version %d; update the older one",
			peer, stamp.Protocol, other, Version)
	}
	if err == nil {
		err = json.Unmarshal(data, &h)
	}
	if err != nil {
		return h, fmt.Errorf("the %s's handshake is not valid: %w", peer, err)
	}
	return h, nil
}
