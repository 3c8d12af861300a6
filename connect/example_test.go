package connect_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
)

func ExampleDialer_Dial() {
	game := afterimage.NewSchema("example", 30)
	server, _ := afterimage.NewServer(game, afterimage.ServerConfig{})
	h, err := host.Listen(server, host.Config{Addr: "localhost:0", Authenticate: func(r *http.Request) (any, error) {
		if r.Header.Get("Authorization") != "sesame" {
			return nil, errors.New("please sign in")
		}
		return nil, nil
	}})
	if err != nil {
		log.Fatal(err)
	}
	defer h.Close()

	for _, password := range []string{"barley", "sesame"} {
		dialer := connect.Dialer{Header: http.Header{"Authorization": {password}}}
		client, err := dialer.Dial(context.Background(), h.URL(), game)
		if refused, ok := errors.AsType[*connect.RefusedError](err); ok {
			fmt.Println(refused.Reason)
		} else if err == nil {
			fmt.Println("connected")
			client.Close()
		}
	}
	// Output:
	// please sign in
	// connected
}

func ExampleLocal() {
	game := afterimage.NewSchema("example", 30)
	server, _ := afterimage.NewServer(game, afterimage.ServerConfig{})
	client, err := connect.Local(server, game, "the host", afterimage.ClientConfig{})
	if err != nil {
		log.Fatal(err)
	}
	defer client.Close()

	server.Tick(time.Now(), func(*afterimage.Step) {
		for peer := range server.Joined() {
			fmt.Println(peer.Data(), "has joined")
		}
	})
	// Output: the host has joined
}
