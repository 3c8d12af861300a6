// Package join defines the messages of the join route, which host serves and connect calls.
package join

import (
	"bytes"
	"encoding/json"
	"time"
)

const (
	// Path is the route's place under a server's URL.
	Path = "/join"
	// ContentType is that of requests and replies.
	ContentType = "application/json"
	// MaxBody bounds both: a hello or welcome of 1 MiB, and room for what wraps it.
	MaxBody = 1<<20 + 1<<14
	// MaxAnswer bounds a token that is presented over WebTransport or WebSocket, and the server's answer to it.
	MaxAnswer = 256
	// HeadStart is how long a client gives datagrams before it also tries WebSocket.
	HeadStart = time.Second
)

// Request is what a client posts.
type Request struct {
	Hello json.RawMessage `json:"hello"`
}

// Reply admits a client. It has a field for each way in that is on offer; all lead to one seat.
type Reply struct {
	Welcome json.RawMessage `json:"welcome"`
	// Token is presented once, over WebTransport or WebSocket.
	Token string `json:"token,omitempty"`
	// TimeoutMs is the silence that ends a connection.
	TimeoutMs    int64         `json:"timeoutMs,omitempty"`
	UDP          *UDP          `json:"udp,omitempty"`
	WebTransport *WebTransport `json:"webtransport,omitempty"`
	WebSocket    *WebSocket    `json:"websocket,omitempty"`
}

// UDP is the way in for native clients.
type UDP struct {
	Token []byte `json:"token"`
}

// WebTransport is the way in for browsers.
type WebTransport struct {
	URL string `json:"url"`
	// CertificateHashes are SHA-256 hashes of self-signed certificates. With the operator's own there are none.
	CertificateHashes [][]byte `json:"certificateHashes,omitempty"`
}

// WebSocket is the way in where UDP is blocked.
type WebSocket struct {
	// URL may be relative to the join route's.
	URL string `json:"url"`
}

// Refusal is the body of every other reply.
type Refusal struct {
	Reason string `json:"error"`
}

// Marshal is json.Marshal without the escaping of HTML, which could swell a hello or welcome past MaxBody.
func Marshal(message any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(message)
	return body.Bytes(), err
}
