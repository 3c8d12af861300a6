// Package join defines the messages of the join route, which host serves and connect calls.
package join

import (
	"bytes"
	"encoding/json"
)

const (
	// Path is the route's place under a server's URL.
	Path = "/join"
	// ContentType is that of requests and replies.
	ContentType = "application/json"
	// MaxBody bounds both: a hello or welcome of 1 MiB, and room for what wraps it.
	MaxBody = 1<<20 + 1<<14
)

// Request is what a client posts.
type Request struct {
	Hello json.RawMessage `json:"hello"`
}

// Reply admits a client. It has a field for each way in.
type Reply struct {
	Welcome json.RawMessage `json:"welcome"`
	UDP     *UDP            `json:"udp,omitempty"`
}

// UDP is the way in for native clients.
type UDP struct {
	Token []byte `json:"token"`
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
