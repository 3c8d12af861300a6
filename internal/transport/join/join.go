// Package join defines the join route, on which a client trades its hello for a welcome and a token over HTTP. Package
// host serves it and package connect calls it. Every transport that a reply offers leads to the same seat, which is
// taken once. Start at [Request] and [Reply].
package join

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/internal/transport/async"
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
	// HandshakeTimeout is how long such a connection may stay open without presenting a token.
	HandshakeTimeout = 5 * time.Second
	// DefaultTimeout is the silence that ends a connection, unless the server says otherwise.
	DefaultTimeout = 5 * time.Second
	// HeadStart is how long a client gives datagrams before it also tries WebSocket.
	HeadStart = time.Second
)

// Request is what a client posts.
type Request struct {
	Hello json.RawMessage `json:"hello"`
}

// Reply admits a client. It has a field for each transport on offer.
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

// Timeout returns TimeoutMs, or the default if that makes no sense.
func (r *Reply) Timeout() time.Duration {
	if r.TimeoutMs <= 0 || r.TimeoutMs > time.Hour.Milliseconds() {
		return DefaultTimeout
	}
	return time.Duration(r.TimeoutMs) * time.Millisecond
}

// UDP is the offer for native clients.
type UDP struct {
	Token []byte `json:"token"`
}

// WebTransport is the offer for browsers.
type WebTransport struct {
	URL string `json:"url"`
	// CertificateHashes are SHA-256 hashes of self-signed certificates. With the operator's own there are none.
	CertificateHashes [][]byte `json:"certificateHashes,omitempty"`
}

// WebSocket is the offer for networks where UDP is blocked.
type WebSocket struct {
	// URL may be relative to the join route's.
	URL string `json:"url"`
}

// Refusal is the body of every other reply.
type Refusal struct {
	Reason string `json:"error"`
}

// Admit checks the token that a client presents over WebTransport or WebSocket. origin is that of the client's page,
// or empty. The client is shown an error's text; without an error, accept is called once with the connection.
type Admit func(token, origin string) (accept func(*async.Conn), err error)

// Answer returns what to tell a client that presented a token: nothing, or the reason for refusing it.
func Answer(refusal error) []byte {
	if refusal == nil {
		return nil
	}
	reason := cmp.Or(refusal.Error(), "refused")
	return bytes.ToValidUTF8([]byte(reason[:min(len(reason), MaxAnswer)]), nil)
}

// ReadAnswer is the reverse of Answer.
func ReadAnswer(answer []byte) error {
	if len(answer) == 0 {
		return nil
	}
	return fmt.Errorf("the server refused: %s", answer[:min(len(answer), MaxAnswer)])
}

// Marshal is json.Marshal without the escaping of HTML, which could swell a hello or welcome past MaxBody.
func Marshal(message any) ([]byte, error) {
	var body bytes.Buffer
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(message)
	return body.Bytes(), err
}
