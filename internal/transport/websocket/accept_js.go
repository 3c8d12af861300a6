package websocket

import "github.com/coder/websocket"

// A page accepts no connections, but a game that imports its own server must still build for one.
func acceptOptions(*readLimits) *websocket.AcceptOptions { return nil }
