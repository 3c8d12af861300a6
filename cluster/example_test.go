package cluster_test

import (
	"context"
	"fmt"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
)

// Two servers, which would be two machines. Players who ask different ones meet in one room.
func ExampleListen() {
	type Ship struct{ Hull uint8 }
	game := afterimage.NewSchema("arena", 30)
	afterimage.Entities[Ship](game)
	open := func(name string) (host.Room, error) {
		fmt.Println("opening", name)
		server, err := afterimage.NewServer(game, afterimage.ServerConfig{Workers: 1})
		return host.Room{Server: server}, err
	}

	first, err := cluster.Listen(open, host.Config{Addr: "localhost:0"}, cluster.Config{}) // starts NATS
	if err != nil {
		panic(err)
	}
	defer first.Close() // a real server calls Run
	second, err := cluster.Listen(open, host.Config{Addr: "localhost:0"}, cluster.Config{NATS: first.NATSURL()})
	if err != nil {
		panic(err)
	}
	defer second.Close()

	for _, url := range []string{first.URL(), second.URL()} {
		client, err := connect.Dial(context.Background(), url+"?room=red", game)
		if err != nil {
			panic(err)
		}
		defer client.Close()
	}
	fmt.Println("clients:", first.Clients(), "and", second.Clients())
	// Output:
	// opening red
	// clients: 2 and 0
}
