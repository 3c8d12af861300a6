//go:build !js

package websocket

import "github.com/coder/websocket"

// acceptOptions leaves the origin to the judge of tokens.
func acceptOptions(l *limits) *websocket.AcceptOptions {
	return &websocket.AcceptOptions{InsecureSkipVerify: true, OnPingReceived: l.onPing, OnPongReceived: l.onPong}
}
