package inspect

import (
	"fmt"

	"github.com/afterimage/afterimage/internal/server/interest"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/server/world"
)

// An explanation says why a client sees an entity, or does not.
type explanation struct {
	Type    string `json:"type"`
	Seen    bool   `json:"seen"`
	Because string `json:"because"`
}

var plainReasons = map[interest.Reason]string{
	interest.Shown:      "Peer.Show shows it to this client.",
	interest.Owned:      "The client owns it.",
	interest.Global:     "It is always visible, or has no position.",
	interest.Spectated:  "The client spectates a player or a team that sees it.",
	interest.WithParent: "It is attached to an entity that the client sees.",
	interest.WithChild:  "It carries an entity that the client sees from anywhere.",

	interest.NotSpectated: "The client spectates, and those whom it watches do not see it.",
	interest.Hidden:       "Peer.Hide hides it from this client.",
	interest.Private:      "It is private, and the client does not own it.",
	interest.RuledOut:     "A Rule on its type refuses it to the client's group.",
	interest.NoViewpoint:  "The client has no viewpoint. Give it an entity with a position, or call Follow or LookFrom.",
	interest.JustLeft:     "It has just left the view, and hysteresis keeps it out until it comes further in, or stays.",
	interest.NotCaptured:  "It was spawned after state was last sent.",
}

func explain(w *world.World, s *snapshot.Sender, id uint64, at *place) *explanation {
	e := w.Find(id)
	switch {
	case e != nil:
	case at != nil && at.EntityIn != nil:
		return &explanation{Because: "It is out of this region's sight."}
	case at != nil:
		return &explanation{Because: "This region neither keeps nor mirrors it. Ask the others, at the top of the page."}
	default:
		return &explanation{Because: "There is no such entity. It may have been destroyed."}
	}
	slot, inView := s.SlotOf(e)
	admitted := s.Explain(w, e).Reason.Admits()
	x := &explanation{Type: e.Kind.Type.Name, Seen: inView && s.Delivered(slot), Because: because(w, s, e)}
	switch {
	case inView && !admitted:
		x.Because += " But that is new: it leaves the view when state is next sent."
	case !inView && admitted && s.Full:
		x.Because += " But the client's view is full, and keeps what is nearer."
	case !inView && admitted:
		x.Because += " But it has not been sent yet: that is new, or its last departure is not acknowledged."
	case inView && !x.Seen:
		x.Because += " But the client has not acknowledged it yet. Look at its round trip, loss and budget."
	}
	return x
}

func because(w *world.World, s *snapshot.Sender, e *world.Entity) string {
	switch x := s.Explain(w, e); x.Reason {
	case interest.Near:
		if x.Reach >= world.Everywhere/2 {
			return "The client's view has no limit."
		}
		return fmt.Sprintf("It is %.1f away, within the reach of %.1f.", x.Distance, x.Reach)
	case interest.TooFar:
		return fmt.Sprintf("It is %.1f away, beyond the reach of %.1f.", x.Distance, x.Reach)
	case interest.OtherZone:
		return fmt.Sprintf("They share no zone: it is in %q, and the client in %q.", e.Access.Zones, x.Zones)
	case interest.ParentUnseen:
		parent := e.Parent()
		return fmt.Sprintf("Its parent, %s %d, is not seen. %s", parent.Kind.Type.Name, parent.ID, because(w, s, parent))
	default:
		return plainReasons[x.Reason]
	}
}
