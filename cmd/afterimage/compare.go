package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/afterimage/afterimage/internal/schema"
)

type compareCommand struct {
	Server string   `arg:"" help:"The server's schema: a JSON file, or the URL of a running server."`
	Client string   `arg:"" help:"The schema that the client was built with, likewise."`
	Exact  bool     `help:"Fail on any difference."`
	Header []string `sep:"none" placeholder:"'NAME: VALUE'" help:"A header for joining, such as credentials."`
}

func (cmd *compareCommand) Run(ctx context.Context, c console) error {
	server, serverErr := readSchema(ctx, cmd.Server, cmd.Header)
	client, clientErr := readSchema(ctx, cmd.Client, cmd.Header)
	if err := errors.Join(serverErr, clientErr); err != nil {
		return err
	}
	changes, err := schema.Compare(server, client)
	if err != nil {
		return err
	}
	for _, change := range changes {
		fmt.Fprintln(c.out, map[bool]string{false: "bridged", true: "BREAKS "}[change.Breaks], change)
	}
	if schema.Refusal(changes, cmd.Exact) != nil {
		return errors.New("the server would refuse the client")
	}
	_, err = fmt.Fprintln(c.out, "They can play together.")
	return err
}

// readSchema reads a JSON file, or asks the server at a URL.
func readSchema(ctx context.Context, from string, header []string) (s *schema.Schema, err error) {
	if strings.Contains(from, "://") {
		return (&target{from, header}).fetchSchema(ctx)
	}
	data, err := os.ReadFile(from)
	if err != nil {
		return nil, err
	}
	if data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data); err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err == nil {
		err = schema.Validate(s)
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a schema: %w", from, err)
	}
	return s, nil
}
