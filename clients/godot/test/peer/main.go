// Peer is the other end of the Godot addon's tests and benchmark: a UDP relay, or a Go server. Either prints its
// address, and ends with its standard input.
package main

import (
	"log"
	"os"
)

func main() {
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 3 && args[0] == "relay":
		err = runRelay(args[1], args[2])
	case len(args) == 2 && args[0] == "server":
		err = runServer(args[1])
	default:
		log.Fatal("usage: peer relay ROUND_TRIP LOSS | peer server SCHEMA_FILE")
	}
	if err != nil {
		log.Fatal(err)
	}
}
