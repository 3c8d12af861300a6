// Package probe lets the project's own checkers and benchmarks see inside the root package's types, which export
// none of this. The root package sets the functions.
package probe

import (
	"github.com/afterimage/afterimage/internal/feed"
	"github.com/afterimage/afterimage/internal/playback"
	"github.com/afterimage/afterimage/internal/replica"
)

var (
	// Source takes an *afterimage.Server.
	Source func(server any) *feed.Source
	// Peer takes an *afterimage.Peer.
	Peer func(peer any) (f *feed.Feed, conn any)
	// MailWaits reports whether the game has yet to be given something that a client has sent its peer.
	MailWaits func(peer, client any) bool
	// Client takes an *afterimage.Client that has been started.
	Client func(client any) (*replica.Replica, *playback.Stage)
)
