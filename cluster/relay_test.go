//go:build unix

package cluster_test

import (
	"net"
	"net/http"
	"net/netip"
	"slices"
	"time"
)

const oneWay = 50 * time.Millisecond

// A relay stands between a server's UDP socket and its clients, and gives them a round trip of 100 ms.
// It lasts as long as its process.
type relay struct{ socket *net.UDPConn }

func newRelay() (relay, error) {
	socket, err := net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	return relay{socket}, err
}

func (r relay) addr() netip.AddrPort { return r.socket.LocalAddr().(*net.UDPAddr).AddrPort() }

func (r relay) run(server netip.AddrPort) {
	backs := map[netip.AddrPort]*net.UDPConn{}
	delayFrom(r.socket, func(client netip.AddrPort, datagram []byte) {
		if backs[client] == nil {
			back, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(server))
			if err != nil {
				return
			}
			backs[client] = back
			go delayFrom(back, func(_ netip.AddrPort, reply []byte) {
				_, _ = r.socket.WriteToUDPAddrPort(reply, client) // a datagram may be lost
			})
		}
		_, _ = backs[client].Write(datagram)
	})
}

func delayFrom(conn *net.UDPConn, deliver func(from netip.AddrPort, datagram []byte)) {
	waiting := make(chan func(), 1024)
	defer close(waiting)
	go func() {
		for next := range waiting {
			next()
		}
	}()
	for buffer := make([]byte, 2048); ; {
		n, from, err := conn.ReadFromUDPAddrPort(buffer)
		if err != nil {
			return
		}
		datagram, due := slices.Clone(buffer[:n]), time.Now().Add(oneWay)
		waiting <- func() {
			time.Sleep(time.Until(due))
			deliver(from, datagram)
		}
	}
}

// slowHTTP gives a join the two round trips that it would take.
type slowHTTP struct{}

func (slowHTTP) RoundTrip(r *http.Request) (*http.Response, error) {
	time.Sleep(4 * oneWay)
	return http.DefaultTransport.RoundTrip(r)
}
