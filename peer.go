package afterimage

import (
	"errors"
	"iter"
	"slices"
	"time"
	"unsafe"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/server"
)

// A DisconnectError is the reason that one end gave for ending a connection on purpose.
type DisconnectError struct{ Reason string }

func (e *DisconnectError) Error() string { return (*wire.DisconnectError)(e).Error() }

// publicError gives a disconnect its public type. It keeps the pointer, so that the same error compares equal.
func publicError(err error) error {
	if disconnect, ok := errors.AsType[*wire.DisconnectError](err); ok {
		return (*DisconnectError)(disconnect)
	}
	return err
}

// A Peer is a client, as the server sees it.
type Peer server.Peer

func (p *Peer) core() *server.Peer { return (*server.Peer)(p) }

// Data returns what the game attached to the peer when it authenticated.
func (p *Peer) Data() any { return p.core().Data() }

// Err returns why the peer left, or nil. It is a [*DisconnectError] if either end meant to disconnect.
// A peer that has moved to another server of the same world has left this one too.
func (p *Peer) Err() error { return publicError(p.core().Err()) }

// Kick disconnects the peer and tells it why, in up to 255 bytes. It leaves in the next tick. The reliable messages
// that were sent to it arrive first, if they can within 3 s.
func (p *Peer) Kick(reason string) { p.core().Kick(reason) }

// Owned yields the entities that the peer owns.
func (p *Peer) Owned() iter.Seq[Entity] {
	return func(yield func(Entity) bool) { slices.Values(p.core().Owned())(entities(yield)) }
}

// Follow has the peer see from where these entities are, in place of any that it followed before. Until a game calls
// Follow or LookFrom, a peer follows the oldest entity that it owns and that has a position. When all that it followed
// are gone, it goes on seeing from where they were. With no entities, Follow restores that default and undoes LookFrom.
func (p *Peer) Follow(entities ...Entity) {
	p.core().Follow(unsafe.Slice((*uint64)(unsafe.SliceData(entities)), len(entities))...)
}

// LookFrom has the peer see from fixed points, beside the entities that it follows. A 2D game leaves Z zero.
func (p *Peer) LookFrom(points ...geom.Vec3) { p.core().LookFrom(points...) }

// Spectate has the peer see just what another sees, with the fields that that one receives, beside its own entities and
// those shown to it. With nil, or once the other has left, it has its own view again.
func (p *Peer) Spectate(target *Peer) { p.core().Spectate(target.core()) }

// SpectateTeam has the peer see all that the players in a zone see, with that team's fields, but nothing private and no
// owner's fields. Spectate(nil) ends it.
func (p *Peer) SpectateTeam(zone string) { p.core().SpectateTeam(zone) }

// SetViewRadius sets how far the peer sees. Zero is no limit.
func (p *Peer) SetViewRadius(radius float32) { p.core().SetViewRadius(radius) }

// SetZones replaces the zones that the peer is in. See [Server.SetZones].
func (p *Peer) SetZones(zones ...string) { p.core().SetZones(zones...) }

// Show has the peer see an entity, whatever the distance, zones and rules.
func (p *Peer) Show(e Entity) { p.core().Sender().Override(uint64(e), true) }

// Hide keeps an entity from the peer, even from its owner.
func (p *Peer) Hide(e Entity) { p.core().Sender().Override(uint64(e), false) }

// ResetVisibility undoes Show and Hide.
func (p *Peer) ResetVisibility(e Entity) { p.core().Sender().ClearOverride(uint64(e)) }

// SetPriority multiplies an entity's priority for this peer alone, as for its current target.
func (p *Peer) SetPriority(e Entity, factor float32) { p.core().SetPriority(uint64(e), factor) }

// SetBudget replaces [ServerConfig.Budget] for this peer.
func (p *Peer) SetBudget(bytesPerSecond int) { p.core().SetBudget(bytesPerSecond) }

// SetTolerance replaces [ServerConfig.Tolerance] for this peer.
func (p *Peer) SetTolerance(t Tolerance) { p.core().SetTolerance(server.Tolerance(t)) }

// PeerStats describes a peer's connection.
type PeerStats struct {
	RoundTrip time.Duration
	// Loss is the recent share of packets lost on the way to the client.
	Loss float64
	// Budget is the bytes a second now in force: the set budget, or less if the link is congested.
	Budget    int
	BytesSent int64
	InView    int
	// Away is set while the connection is down and the client may yet resume.
	Away bool
	// Corrections and Misprediction are the client's, as it reports them up to twice a second. It can claim anything.
	Corrections   int64
	Misprediction Misprediction
	// ViewFull is set while the peer may see over 65,536 entities, and gets its own and the nearest.
	ViewFull bool
	// MessagesDropped counts the unreliable messages for which the budget or the queue had no room.
	MessagesDropped int64
}

// Stats returns the peer's figures.
func (p *Peer) Stats() PeerStats {
	s := p.core().Stats()
	return PeerStats{
		s.RoundTrip, s.Loss, s.Budget, s.BytesSent, s.InView, s.Away, s.Corrections, Misprediction(s.Misprediction), s.ViewFull,
		s.MessagesDropped,
	}
}
