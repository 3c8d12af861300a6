package afterimage

import (
	"encoding/json"

	"github.com/afterimage/afterimage/internal/schema"
)

// Version gives the schema a number, for [ServerConfig.MinVersion]. Like the next two, it returns the schema.
func (s *Schema) Version(version int) *Schema {
	s.core().Edit().Version = version
	return s
}

// Retire has a server admit older clients that still have what is at some paths, such as "Ship.Fuel" or "Mine".
// They read it as zero, so never retire what was only renamed.
func (s *Schema) Retire(paths ...string) *Schema {
	described := s.core().Edit()
	described.Retired = append(described.Retired, paths...)
	return s
}

// Optional lets a client join older servers that lack what is at some paths. It reads that as zero.
func (s *Schema) Optional(paths ...string) *Schema {
	described := s.core().Edit()
	described.Optional = append(described.Optional, paths...)
	return s
}

// MarshalJSON describes the schema, for `afterimage compare`. No declaration may follow.
func (s *Schema) MarshalJSON() ([]byte, error) {
	types, err := s.core().Compile()
	if err != nil {
		return nil, err
	}
	return json.Marshal(&types.Described)
}

// A Difference is one way in which a client's schema differs from its server's.
type Difference struct {
	// Path is as in "Ship.Guns.Ammo", or empty for the schema as a whole.
	Path   string
	Detail string
}

func (d Difference) String() string { return schema.Change{Path: d.Path, Detail: d.Detail}.String() }

func differences(changes []schema.Change) (list []Difference) {
	for _, c := range changes {
		list = append(list, Difference{c.Path, c.Detail})
	}
	return list
}

// Differences lists how the server's schema differs from the client's, once that has started.
func (c *Client) Differences() []Difference { return differences(c.core().Changes()) }
