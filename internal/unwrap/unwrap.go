// Package unwrap gives the untyped core of a public type, for the packages of this module that need more than its API.
// Each public type is defined over its core, so these are plain conversions.
package unwrap

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/client"
	"github.com/afterimage/afterimage/internal/server"
)

// Server returns the core of a server.
func Server(s *afterimage.Server) *server.Server { return (*server.Server)(s) }

// Peer returns the core of a peer.
func Peer(p *afterimage.Peer) *server.Peer { return (*server.Peer)(p) }

// Client returns the core of a client.
func Client(c *afterimage.Client) *client.Client { return (*client.Client)(c) }
