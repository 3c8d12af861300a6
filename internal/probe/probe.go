// Package probe lets the project's own checkers and benchmarks see inside the root package's types, which export
// none of this. The root package sets the functions.
package probe

import (
	"github.com/afterimage/afterimage/internal/client/interpolate"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

var (
	// Source takes an *afterimage.Server.
	Source func(server any) *snapshot.Source
	// Peer takes an *afterimage.Peer.
	Peer func(peer any) (f *snapshot.Sender, conn any)
	// MailWaits reports whether the game has yet to be given something that a client has sent its peer.
	MailWaits func(peer, client any) bool
	// Client takes an *afterimage.Client that has been started.
	Client func(client any) (*replica.Replica, *interpolate.Interpolator)
)
