package transport_test

import (
	"context"
	"fmt"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/transport"
)

func ExampleKind() {
	game := afterimage.NewSchema("example", 30)
	server, _ := afterimage.NewServer(game, afterimage.ServerConfig{})
	h, err := host.Listen(server, host.Config{Addr: "localhost:0", Transports: []transport.Kind{transport.UDP}})
	if err != nil {
		panic(err)
	}
	defer h.Close()

	_, err = connect.Dialer{Transport: transport.WebSocket}.Dial(context.Background(), h.URL(), game)
	fmt.Println(err)
	// Output: connect: the server does not offer websocket
}
