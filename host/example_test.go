package host_test

import (
	"context"
	"errors"
	"fmt"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
)

func ExampleListenRooms() {
	type Ship struct{ Hull uint8 }
	game := afterimage.NewSchema("arena", 30)
	shipType := afterimage.Entities[Ship](game)

	open := func(name string) (host.Room, error) {
		if name == "" {
			return host.Room{}, errors.New("choose a room")
		}
		server, err := afterimage.NewServer(game, afterimage.ServerConfig{Workers: 1})
		if err != nil {
			return host.Room{}, err
		}
		ships := shipType.Table(server)
		return host.Room{Server: server, Step: func(*afterimage.Step) {
			for peer := range server.Joined() {
				ships.SpawnFor(peer, Ship{Hull: 100})
			}
		}}, nil
	}
	rooms, err := host.ListenRooms(open, host.Config{Addr: "localhost:0"})
	if err != nil {
		panic(err)
	}
	defer rooms.Close() // a real server calls Run

	for _, name := range []string{"red", "blue", "red"} {
		client, err := connect.Dial(context.Background(), rooms.URL()+"?room="+name, game)
		if err != nil {
			panic(err)
		}
		defer client.Close()
	}
	fmt.Println(rooms.Clients(), "clients in", rooms.Names())

	_, err = connect.Dial(context.Background(), rooms.URL(), game)
	fmt.Println(errors.Unwrap(err))
	// Output:
	// 3 clients in [blue red]
	// the server refused: choose a room
}
