package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/afterimage/afterimage/internal/cluster/natsd"
)

// provideNATS checks the given server or, with none, starts one. release removes all that the fleet has stored.
func provideNATS(given, fleet string) (url string, release func() error, err error) {
	if given == "" {
		embedded, err := natsd.Start("", 0)
		if err != nil {
			return "", nil, err
		}
		return embedded.URL(), embedded.Close, nil
	}
	conn, err := nats.Connect(given, nats.MaxReconnects(-1))
	if err != nil {
		return "", nil, fmt.Errorf("connecting to NATS: %w", err)
	}
	return given, func() error {
		defer conn.Close()
		if err := deleteStreams(conn, fleet); err != nil {
			return fmt.Errorf("NATS may still hold streams with %q in their names: %w", fleet, err)
		}
		return nil
	}, nil
}

// deleteStreams relies on the fleet's name being random, and so in no other stream's.
func deleteStreams(conn *nats.Conn, fleet string) error {
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
	defer cancel()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	var names []string
	lister := js.StreamNames(ctx)
	for name := range lister.Name() {
		names = append(names, name)
	}
	err = lister.Err()
	for _, name := range slices.DeleteFunc(names, func(name string) bool { return !strings.Contains(name, fleet) }) {
		err = errors.Join(err, js.DeleteStream(ctx, name))
	}
	return err
}
