package afterimage

import (
	"fmt"
	"io"
	"iter"

	"github.com/afterimage/afterimage/internal/server/checkpoint"
)

// Save copies the world as it is, for [Server.Load] in a later run. Call it between ticks, or at the end of a step. The
// slow part is the copy's WriteTo, which any goroutine may call while the game goes on.
//
// To keep a world in a file, set SaveFile in the host package instead.
func (s *Server) Save() io.WriterTo { return checkpoint.Take(s.core()) }

// Load fills a server that has had no tick and no entity with what [Server.Save] wrote. Each entity is the same Entity as
// before, and ticks go on from the saved one. Types, fields and the values of enums are matched by name. After an error
// the server is as it was.
func (s *Server) Load(save io.Reader) error {
	if _, err := checkpoint.Load(s.core(), save); err != nil {
		return fmt.Errorf("afterimage: cannot load the save: %w", err)
	}
	return nil
}

// Orphans yields the loaded entities whose owner played in an earlier run. They have none now, and stay until the game
// destroys them. [Server.SetOwner] takes one off this list. It goes over the whole world, so do not call it in every tick.
func (s *Server) Orphans() iter.Seq[Entity] {
	return func(yield func(Entity) bool) { s.core().Orphans(entities(yield)) }
}
