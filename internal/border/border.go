// Package border is what a server offers to the region that runs it, beyond its public API. The root package sets
// Enter, and knows nothing else of regions.
package border

import (
	"reflect"
	"slices"
	"time"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
	"github.com/afterimage/afterimage/internal/server/input"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// Enter makes a region of a new *afterimage.Server. Its IDs start with prefix. forward takes each message that other
// regions may need.
var Enter func(server any, prefix uint64, forward func(Parcel)) (Server, error)

// A Server is an *afterimage.Server in a region.
type Server interface {
	Source() *snapshot.Source
	// Types goes by the index of a world.Kind.
	Types() []Type
	// SkipTo makes tick the last that has run.
	SkipTo(tick int64)
	// Idle stands in for Tick while the game must not run. Clients stay connected, and see a pause.
	Idle(now time.Time)
	// Admit adds a player who has joined elsewhere, and has no connection here yet.
	Admit(p *Player, data any, now time.Time) Guest
	// Guest takes an *afterimage.Peer.
	Guest(peer any) Guest
	// Deliver takes another region's Parcel.
	Deliver(Parcel)
	// Abandon closes every connection with no goodbye, so that the clients look for their region again.
	Abandon()
}

// A Type is an entity type with all its fields, whatever their audience.
type Type struct {
	Name string
	Go   reflect.Type
	*bind.Projection
	// Local are the indexes of the struct's fields that the Projection leaves out.
	Local []int
}

// NewType takes a binding that was compiled with Open.
func NewType(t reflect.Type, open *bind.Binding) Type {
	made := Type{Name: open.Type.Name, Go: t, Projection: open.For(0)}
	for field := range t.Fields() {
		if !slices.ContainsFunc(open.Type.Fields, func(f schema.Field) bool { return f.Name == field.Name }) {
			made.Local = append(made.Local, field.Index[0])
		}
	}
	return made
}

// A Guest is an *afterimage.Peer in a region.
type Guest interface {
	Peer() any
	Sender() *snapshot.Sender
	Describe() (*Player, error)
	// Seat takes a connection, if the player was admitted and has no session here that its client could resume.
	Seat(conn redial.Carrier) bool
	// Unacquainted is true once after a session begins.
	Unacquainted() bool
	// ReadyFor returns the last crossing that the client is ready for, once the game has had all its messages.
	ReadyFor() int64
	// Depart takes the player out of the game. Its client is still sent the world, until it leaves or Dismiss.
	Depart()
	// Dismiss ends a departed player's session, and Gone reports whether that has ended in any way.
	Dismiss()
	Gone() bool
}

// A Player is what a game has set for a peer. It is stored by the names of its fields.
type Player struct {
	ID    uint64
	Data  []byte
	Owned []uint64

	Following []uint64
	Fixed     []geom.Vec3
	Aimed     bool
	// Points are where it last saw from, which holds once all that it followed is gone.
	Points    []geom.Vec3
	Radius    float32
	Zones     []string
	Overrides map[uint64]bool
	// Groups has the player's group in each rule.
	Groups [][]byte

	Relevance map[uint64]float32
	Tolerance snapshot.Tolerance
	Budget    int

	Inputs input.Backlog
}

// A Parcel is a message for the viewers of an entity, or for the server that keeps it.
type Parcel struct {
	Entity   uint64
	ToKeeper bool
	// Tick is that in which it was sent.
	Tick   int64
	Letter wire.Message
	Refs   []uint64
}

// Message returns the index of the parcel's message type.
func (p *Parcel) Message() int { return p.Letter.Type - wire.FirstMessage }
