package udp

import (
	"bytes"
	"net"
	"net/netip"
	"testing"
	"time"
)

func TestReadersPassOnABurstInOrderWithItsSender(t *testing.T) {
	const burst = 150 // several batches, and within the smallest socket buffer
	type datagram struct {
		data []byte
		from netip.AddrPort
	}
	for name, read := range map[string]func(*net.UDPConn, handler){"each": readEach, "batches": readBatches} {
		for _, addr := range []string{"127.0.0.1:0", "[::1]:0"} {
			t.Run(name+" "+addr, func(t *testing.T) {
				bound, err := net.ListenPacket("udp", addr)
				if err != nil {
					t.Skip("this computer lacks the address family:", err)
				}
				sender := must(net.DialUDP("udp", nil, bound.LocalAddr().(*net.UDPAddr)))
				defer sender.Close()
				defer bound.Close()
				payload := func(i int) []byte { return bytes.Repeat([]byte{byte(i)}, i) } // the first is empty
				for i := range burst {
					must(sender.Write(payload(i)))
				}
				got := make(chan datagram, burst)
				go read(bound.(*net.UDPConn), func(packet []byte, from netip.AddrPort, _ netip.Addr, _ time.Time) {
					got <- datagram{bytes.Clone(packet), from}
				})
				for i := range burst + 1 {
					if i == burst {
						must(sender.Write(payload(i))) // after the socket has run dry
					}
					select {
					case d := <-got:
						if !bytes.Equal(d.data, payload(i)) || d.from != sender.LocalAddr().(*net.UDPAddr).AddrPort() {
							t.Fatalf("datagram %d is %v from %v", i, d.data, d.from)
						}
					case <-time.After(patience):
						t.Fatalf("datagram %d never came", i)
					}
				}
			})
		}
	}
}
