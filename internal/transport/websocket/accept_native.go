//go:build !js

package websocket

import "github.com/coder/websocket"

// acceptOptions leaves the origin to the judge of tokens.
func acceptOptions(b *brakes) *websocket.AcceptOptions {
	return &websocket.AcceptOptions{InsecureSkipVerify: true, OnPingReceived: b.onPing, OnPongReceived: b.onPong}
}
