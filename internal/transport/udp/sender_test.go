package udp

import (
	"strconv"
	"sync"
	"testing"

	"github.com/afterimage/afterimage/transport"
)

func TestCorkedPayloadsOfManyWorkersArriveInOrder(t *testing.T) {
	const each = 45 // the batches fill in mid-tick, and the last is not full
	l := listen(t, "127.0.0.1:0", Config{Timeout: patience})
	var cork Cork
	var clients, servers [7]*Conn
	for i := range clients {
		clients[i], servers[i] = pair(t, l, uint64(i))
		servers[i].SetCork(&cork)
	}
	cork.During(func() {
		var workers sync.WaitGroup
		for i, server := range servers {
			workers.Go(func() {
				for n := range each {
					server.Send([]byte(strconv.Itoa(i*each + n)))
				}
			})
		}
		workers.Wait()
	})
	for i, client := range clients {
		for n := range each {
			expect(t, client, strconv.Itoa(i*each+n), nil)
		}
	}
}

func TestCloseDoesNotWaitForTheTickToEnd(t *testing.T) {
	client, server := pair(t, listen(t, "127.0.0.1:0", Config{}), 1)
	var cork Cork
	server.SetCork(&cork)
	cork.During(func() {
		server.Send([]byte("bye"))
		server.Close()
		expect(t, client, "bye", nil)
		expect(t, client, "", transport.ErrDisconnected)
	})
}
