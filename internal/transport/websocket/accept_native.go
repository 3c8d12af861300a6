//go:build !js

package websocket

import "github.com/coder/websocket"

// acceptOptions leaves the origin to join.Admit.
func acceptOptions(l *readLimits) *websocket.AcceptOptions {
	return &websocket.AcceptOptions{InsecureSkipVerify: true, OnPingReceived: l.onPing, OnPongReceived: l.onPong}
}
