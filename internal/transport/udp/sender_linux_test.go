package udp

import (
	"net/netip"
	"testing"
	"time"
)

// batching returns a sender with no keep-alives to flush it, and a count of the packets that wait in it.
func batching(t *testing.T, cork *Cork) (sender sender, waiting func() int) {
	if !canBatch() {
		t.Skip("this sandbox refuses sendmmsg")
	}
	socket, _ := loopbackSocket(t)
	sender = newSender(socket)
	cork.sender.Store(&sender)
	return sender, func() (count int) {
		queues := sender.(*batchSender).queues
		for i := range queues {
			count += int(queues[i].waiting.Load())
		}
		return count
	}
}

func TestAPacketWaitsOnlyDuringItsOwnTick(t *testing.T) {
	var cork, other Cork
	sender, waiting := batching(t, &cork)
	_, addr := loopbackSocket(t)
	write := sender.writerTo(addr, netip.Addr{})
	send := func(when string, by *Cork, count, want int) {
		for range count {
			write([]byte("x"), by)
		}
		if waiting() != want {
			t.Errorf("%s: %d packets wait, want %d", when, waiting(), want)
		}
	}
	send("before a tick", &cork, 1, 0)
	cork.During(func() {
		send("in another room's tick", &other, 1, 0)
		send("with no cork", nil, 1, 0)
		send("in a tick", &cork, sendBatchSize+3, 3)
	})
	send("after a tick", &cork, 0, 0)

	defer func() {
		_ = recover()
		send("after a panic", &cork, 0, 0)
	}()
	cork.During(func() {
		send("in the next tick", &cork, 1, 1)
		panic("a fault in the game")
	})
}

func TestARefusedPacketDoesNotLoseItsBatch(t *testing.T) {
	var cork Cork
	sender, _ := batching(t, &cork)
	receiver, addr := loopbackSocket(t)
	good, refused := sender.writerTo(addr, netip.Addr{}), sender.writerTo(netip.AddrPortFrom(addr.Addr(), 0), netip.Addr{})
	cork.During(func() {
		good([]byte("a"), &cork)
		refused([]byte("x"), &cork)
		good([]byte("b"), &cork)
	})
	_ = receiver.SetReadDeadline(time.Now().Add(patience)) // fails only on a closed socket
	buffer := make([]byte, readSize)
	for _, want := range []string{"a", "b"} {
		if got := string(buffer[:must(receiver.Read(buffer))]); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
