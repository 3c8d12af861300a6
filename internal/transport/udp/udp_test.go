package udp

import (
	"bytes"
	"context"
	"errors"
	"net"
	"net/netip"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/afterimage/afterimage/internal/transport/inbox"
	"github.com/afterimage/afterimage/internal/transport/netcode"
	"github.com/afterimage/afterimage/transport"
)

// patience is how long a test waits for something that must happen.
const patience = 30 * time.Second

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func listen(t testing.TB, addr string, config Config) *Listener {
	l := must(Listen(addr, config))
	t.Cleanup(func() { l.Close() })
	return l
}

func proceed() error { return nil }

func pair(t testing.TB, l *Listener, id uint64, via ...netip.AddrPort) (client, server *Conn) {
	client = must(Dial(t.Context(), must(l.Token(id, via...)), proceed))
	t.Cleanup(func() { client.Close() })
	return client, must(l.Accept(t.Context()))
}

// next waits for a payload or the end.
func next(c *Conn) ([]byte, error) {
	for start := time.Now(); time.Since(start) < patience; time.Sleep(20 * time.Microsecond) {
		if payload, _, err := c.Receive(); payload != nil || err != nil {
			return payload, err
		}
	}
	return nil, context.DeadlineExceeded
}

func expect(t *testing.T, c *Conn, want string, wantErr error) {
	t.Helper()
	if got, err := next(c); string(got) != want || !errors.Is(err, wantErr) {
		t.Errorf("got %.20q, %v; want %.20q, %v", got, err, want, wantErr)
	}
}

func loopbackSocket(t *testing.T) (*net.UDPConn, netip.AddrPort) {
	socket := must(net.ListenUDP("udp", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)}))
	t.Cleanup(func() { socket.Close() })
	return socket, canonical(socket.LocalAddr().(*net.UDPAddr).AddrPort())
}

// relay stands between one client and l, and forwards each packet as many times as copies says.
func relay(t *testing.T, l *Listener, copies func() int) netip.AddrPort {
	socket, addr := loopbackSocket(t)
	go func() {
		var client netip.AddrPort
		for buffer := make([]byte, readSize); ; {
			n, from, err := socket.ReadFromUDPAddrPort(buffer)
			if err != nil {
				return
			}
			to := client
			if from != l.Addr() {
				client, to = from, l.Addr()
			}
			for range copies() {
				_, _ = socket.WriteToUDPAddrPort(buffer[:n], to)
			}
		}
	}()
	return addr
}

func TestPayloadsCrossAndCloseFollowsThem(t *testing.T) {
	for _, addr := range []string{"127.0.0.1:0", "[::1]:0"} {
		t.Run(addr, func(t *testing.T) {
			if probe, err := net.ListenPacket("udp", addr); err != nil || probe.Close() != nil {
				t.Skip("this computer lacks the address family:", err)
			}
			client, server := pair(t, listen(t, addr, Config{}), 7)
			if server.ClientID() != 7 {
				t.Errorf("client id %d", server.ClientID())
			}
			largest := bytes.Repeat([]byte("x"), transport.MaxPayload)
			client.Send(nil)
			client.Send(append(largest, 'x'))
			client.Send(largest)
			expect(t, server, string(largest), nil)
			server.Send([]byte("bye"))
			server.Close()
			expect(t, client, "bye", nil)
			expect(t, client, "", transport.ErrDisconnected)
			expect(t, server, "", transport.ErrClosed)
		})
	}
}

func TestAPayloadArrivesThoughTheCloseHasOvertakenIt(t *testing.T) {
	client, server := pair(t, listen(t, "127.0.0.1:0", Config{}), 1)
	client.mu.Lock()
	last := slices.Clone(client.seal(netcode.Payload, []byte("bye")))
	client.sendNow(netcode.Disconnect, nil)
	client.write(last, nil)
	client.mu.Unlock()
	expect(t, server, "bye", nil)
	expect(t, server, "", transport.ErrDisconnected)
}

func TestHandshakeSurvivesLossAndRepeatsArriveOnce(t *testing.T) {
	t.Parallel()
	l, count, lossy := listen(t, "127.0.0.1:0", Config{}), 0, 6
	client, server := pair(t, l, 1, relay(t, l, func() int {
		if count++; count <= 2*lossy && count%3 != 0 {
			return 0
		}
		return 2
	}))
	for range 2 * lossy { // uses up the losses
		client.Send([]byte("filler"))
	}
	client.Send([]byte("once"))
	client.Close()
	for string(must(next(server))) != "once" {
		continue
	}
	expect(t, server, "", transport.ErrDisconnected)
}

func TestFrozenGameStaysConnectedAndKeepsTheNewest(t *testing.T) {
	t.Parallel()
	client, server := pair(t, listen(t, "127.0.0.1:0", Config{Timeout: time.Second}), 1)
	const sent = inbox.ClientBacklog + 44
	for i := range sent {
		server.Send([]byte{byte(i)})
		time.Sleep(100 * time.Microsecond)
	}
	time.Sleep(1800 * time.Millisecond)
	client.Send([]byte("awake"))
	expect(t, server, "awake", nil)
	for i := sent - inbox.ClientBacklog; i < sent; i++ {
		expect(t, client, string([]byte{byte(i)}), nil)
	}
}

func TestSilenceTimesOutBothEndsAndFreesTheSlot(t *testing.T) {
	t.Parallel()
	l, cut := listen(t, "127.0.0.1:0", Config{Timeout: time.Second, MaxClients: 1}), make(chan int)
	client, server := pair(t, l, 1, relay(t, l, func() int {
		select {
		case <-cut:
			return 0
		default:
			return 1
		}
	}))
	if _, err := Dial(t.Context(), must(l.Token(2)), proceed); !errors.Is(err, ErrFull) {
		t.Errorf("a second client got %v", err)
	}
	close(cut)
	expect(t, client, "", transport.ErrTimedOut)
	expect(t, server, "", transport.ErrTimedOut)
	pair(t, l, 1)
}

func TestDialMovesOnFromASilentAddress(t *testing.T) {
	t.Parallel()
	l := listen(t, "127.0.0.1:0", Config{Timeout: time.Second})
	_, silent := loopbackSocket(t)
	if client, _ := pair(t, l, 1, silent, l.Addr()); client.remote != l.Addr() {
		t.Errorf("connected to %v", client.remote)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	token := must(l.Token(2, silent))
	if _, err := Dial(ctx, token, proceed); !errors.Is(err, context.Canceled) {
		t.Errorf("a cancelled Dial got %v", err)
	}
	if !bytes.Equal(token, make([]byte, len(token))) {
		t.Error("the token could be dialled again, with the same nonces")
	}
}

func TestManyClientsAtOnce(t *testing.T) {
	l := listen(t, "127.0.0.1:0", Config{Timeout: patience})
	var clients, servers [300]*Conn
	for i := range clients {
		clients[i], servers[i] = pair(t, l, uint64(i))
	}
	var group sync.WaitGroup
	for i := range clients {
		group.Go(func() { servers[i].Send([]byte{byte(i), byte(i >> 8)}) })
	}
	group.Wait()
	for i, client := range clients {
		expect(t, client, string([]byte{byte(i), byte(i >> 8)}), nil)
	}
	l.Close()
	for _, client := range clients {
		expect(t, client, "", transport.ErrDisconnected)
	}
	if _, err := l.Accept(t.Context()); !errors.Is(err, transport.ErrClosed) {
		t.Errorf("Accept got %v", err)
	}
}

// A busy computer may spoil any one try, so this waits for a run of good ones.
func TestArrivalIsNotWhenTheGameAsks(t *testing.T) {
	t.Parallel()
	client, server := pair(t, listen(t, "127.0.0.1:0", Config{Timeout: patience}), 1)
	for good, start := 0, time.Now(); good < 10; {
		if time.Since(start) > patience {
			t.Fatal("payloads do not arrive between being sent and being asked for")
		}
		sent := time.Now()
		server.Send([]byte("x"))
		time.Sleep(2 * time.Millisecond)
		asked := time.Now()
		payload, arrived, _ := client.Receive()
		if good++; payload == nil {
			must(next(client))
		}
		if arrived.Before(sent) || arrived.After(asked) {
			good = 0
		}
	}
}

func TestNoAllocationPerDatagram(t *testing.T) {
	client, server := pair(t, listen(t, "127.0.0.1:0", Config{}), 1)
	payload := make([]byte, 1000)
	var cork Cork
	server.SetCork(&cork)
	allocations := testing.AllocsPerRun(200, func() {
		client.Send(payload)
		server.Send(must(next(server)))
		must(next(client))
		cork.During(func() { server.Send(payload) })
		must(next(client))
	})
	if allocations != 0 {
		t.Errorf("%v allocations for a round trip", allocations)
	}
}

// BenchmarkTick is one tick of 1,000 clients, both ends included: 1,000 bytes down and 40 up for each.
func BenchmarkTick(b *testing.B) {
	l := listen(b, "127.0.0.1:0", Config{})
	var cork Cork
	var clients, servers [1000]*Conn
	for i := range clients {
		clients[i], servers[i] = pair(b, l, uint64(i))
		servers[i].SetCork(&cork)
	}
	payload := make([]byte, 1000)
	tick := func() {
		cork.During(func() {
			for _, server := range servers {
				server.Send(payload)
			}
		})
		for i, client := range clients {
			client.Send(must(next(client))[:40])
			if i%100 == 0 {
				runtime.Gosched() // lets the server read before a small socket buffer fills
			}
		}
		for _, server := range servers {
			must(next(server))
		}
	}
	for range 3 { // makes the buffers
		tick()
	}
	b.ReportAllocs()
	for b.Loop() {
		tick()
	}
}
