package main

import (
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/transport/join"

	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// A target is the server that a command joins.
type target struct {
	URL    string   `arg:"" help:"A server of your own, such as http://localhost:7777."`
	Header []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for joining, such as credentials."`
}

func (t *target) parse() (*url.URL, http.Header, error) {
	base, err := url.Parse(t.URL)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, nil, fmt.Errorf("%q is not a server's URL, such as http://localhost:7777", t.URL)
	}
	header := http.Header{}
	for _, line := range t.Header {
		name, value, ok := strings.Cut(line, ":")
		if !ok || name == "" {
			return nil, nil, errors.New("--header needs a name, a colon and a value")
		}
		header.Add(name, strings.TrimSpace(value))
	}
	return base, header, nil
}

// fetchSchema leaves the reply's token unused, so that the game sees nobody join.
func (t *target) fetchSchema(ctx context.Context) (*schema.Schema, error) {
	base, header, err := t.parse()
	if err != nil {
		return nil, err
	}
	body := bytes.NewReader(fmt.Appendf(nil, `{"hello":{"protocol":%d,"tool":true}}`, wire.Version))
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, base.JoinPath(join.Path).String(), body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	request.Header.Set("Content-Type", join.ContentType)
	response, err := join.Client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var reply struct {
		join.Reply
		join.Refusal
	}
	if err := json.NewDecoder(io.LimitReader(response.Body, join.MaxBody)).Decode(&reply); err != nil {
		return nil, fmt.Errorf("the reply, HTTP %s, is not from a join route: %w", response.Status, err)
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("the server refused with HTTP %s: %q", response.Status, reply.Reason)
	}
	welcome, err := wire.ParseHandshake(reply.Welcome, "server")
	if err != nil {
		return nil, err
	}
	if welcome.Schema == nil {
		return nil, errors.New("the server's welcome holds no schema")
	}
	return welcome.Schema, schema.Validate(welcome.Schema)
}
