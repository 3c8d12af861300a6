package main

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// headerBytes are those of IPv4 and UDP.
const headerBytes = 28

// A relay gives each client a socket of its own towards the server, on loopback.
type relay struct {
	front  *net.UDPConn
	oneWay time.Duration
	loss   float64
	down   atomic.Int64 // bytes from the server, on the wire

	mu     sync.Mutex
	server *net.UDPAddr
	backs  map[netip.AddrPort]*net.UDPConn
}

type datagram struct {
	from    netip.AddrPort
	payload []byte
	due     time.Time
}

// runRelay answers each line of commands with one line: "to PORT" names the server, "cut" breaks the path of every
// client so far, as a change of address would, and all give the bytes that the server has sent.
func runRelay(roundTrip, loss string) error {
	delay, delayErr := time.ParseDuration(roundTrip)
	share, lossErr := strconv.ParseFloat(loss, 64)
	front, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err := errors.Join(delayErr, lossErr, err); err != nil {
		return err
	}
	r := &relay{front: front, oneWay: delay / 2, loss: share, backs: map[netip.AddrPort]*net.UDPConn{}}
	go r.carry(front, r.toServer)
	fmt.Println(front.LocalAddr())
	for commands := bufio.NewScanner(os.Stdin); commands.Scan(); fmt.Println(r.down.Load()) {
		r.obey(commands.Text())
	}
	return nil
}

func (r *relay) obey(command string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text, ok := strings.CutPrefix(command, "to "); ok {
		port, _ := strconv.Atoi(text)
		r.server = &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1), Port: port}
	} else if command == "cut" {
		for _, back := range r.backs {
			back.Close()
		}
	}
}

func (r *relay) carry(socket *net.UDPConn, deliver func(from netip.AddrPort, payload []byte)) {
	_ = socket.SetReadBuffer(4 << 20) // it only lessens loss
	held := make(chan datagram, 4096) // one queue keeps their order
	defer close(held)
	go func() {
		for d := range held {
			time.Sleep(time.Until(d.due))
			deliver(d.from, d.payload)
		}
	}()
	for buffer := make([]byte, 65536); ; {
		n, from, err := socket.ReadFromUDPAddrPort(buffer)
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err == nil && socket != r.front {
			r.down.Add(int64(n + headerBytes))
		}
		if err == nil && rand.Float64() >= r.loss {
			held <- datagram{from, bytes.Clone(buffer[:n]), time.Now().Add(r.oneWay)}
		}
	}
}

func (r *relay) toServer(client netip.AddrPort, payload []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.backs[client] == nil {
		back, err := net.DialUDP("udp4", nil, r.server)
		if err != nil {
			return
		}
		r.backs[client] = back
		go r.carry(back, func(_ netip.AddrPort, reply []byte) { _, _ = r.front.WriteToUDPAddrPort(reply, client) })
	}
	_, _ = r.backs[client].Write(payload) // a datagram may be lost
}
