package lockstep

import (
	"cmp"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/lockstep/tickinput"
)

// Seats count from 0. These stand in for one.
const (
	// Spectator is the seat of a client that only watches.
	Spectator = -1
	// AnySeat asks for the lowest free seat, or to watch if there is none.
	AnySeat = -2
)

const maxPatience = 2 * time.Second

// RelayConfig sets up a match. The zero value is one for two players.
type RelayConfig struct {
	// Seats is the number of players, from 2 to 16. It defaults to 2.
	Seats int
	// StartWith is how many players the first tick waits for. It defaults to all.
	StartWith int
	// Seat places a new client, given its data from Authenticate. A client that is given a taken seat replaces the
	// one in it, so a player can come back before the old connection has timed out. The default is AnySeat for all.
	Seat func(data any) int
	// MaxSpectators defaults to 64. A negative number admits none.
	MaxSpectators int
	// Patience is how long a tick waits for an input before its player counts as Stalled. It must outlast the trip
	// from the slowest player to the relay. It defaults to 500 ms, and may be up to 2 s.
	Patience time.Duration
}

func (c *RelayConfig) complete(inputBytes int) error {
	c.Seats = cmp.Or(c.Seats, 2)
	c.StartWith = cmp.Or(c.StartWith, c.Seats)
	c.MaxSpectators = cmp.Or(c.MaxSpectators, 64)
	c.Patience = cmp.Or(c.Patience, 500*time.Millisecond)
	if c.Seat == nil {
		c.Seat = func(any) int { return AnySeat }
	}
	switch most := tickinput.MaxFrameBytes/c.Seats - tickinput.ChangeOverhead; {
	case c.Seats < 2 || c.Seats > tickinput.MaxSeats:
		return fmt.Errorf("there are %d Seats; choose from 2 to %d", c.Seats, tickinput.MaxSeats)
	case c.StartWith < 1 || c.StartWith > c.Seats:
		return fmt.Errorf("StartWith is %d; choose from 1 to the %d Seats", c.StartWith, c.Seats)
	case c.Patience < 0 || c.Patience > maxPatience:
		return fmt.Errorf("the Patience is %v; choose one up to %v", c.Patience, maxPatience)
	case inputBytes > most:
		return fmt.Errorf("an input packs to as many as %d bytes, but with %d Seats the limit is %d; narrow its fields",
			inputBytes, c.Seats, most)
	}
	return nil
}
