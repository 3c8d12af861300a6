package udp

import (
	"errors"
	"net"
	"net/netip"
	"testing"
	"time"
)

func TestRepliesLeaveFromTheAddressThatTheRequestCameTo(t *testing.T) {
	for _, network := range []string{"udp", "udp4"} {
		for name, way := range map[string]struct {
			read   func(*net.UDPConn, handler)
			sender func(*net.UDPConn) sender
		}{
			"batched": {readBatches, newSender},
			"plain":   {readEach, func(socket *net.UDPConn) sender { return plainSender{socket} }},
		} {
			server, err := net.ListenUDP(network, nil)
			if err != nil {
				t.Fatal(err)
			}
			askForLocalAddrs(server)
			sender, stopped := way.sender(server), make(chan struct{})
			go func() {
				defer close(stopped)
				way.read(server, func(packet []byte, from netip.AddrPort, local netip.Addr, _ time.Time) {
					sender.writerTo(from, local)(packet, nil)
				})
			}()
			for _, ip := range []string{"127.0.0.2", "127.0.0.1", "127.0.0.3"} {
				if err := echoAt(netip.AddrPortFrom(netip.MustParseAddr(ip), LocalAddr(server).Port())); err != nil {
					t.Errorf("%s, %s: %v", network, name, err)
				}
			}
			server.Close()
			<-stopped
		}
	}
}

func TestQUICRepliesFromThereToo(t *testing.T) {
	l, err := Listen(":0", Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer l.Close()
	shared, stopped := l.ShareWithQUIC(), make(chan struct{})
	go func() {
		defer close(stopped)
		buffer := make([]byte, readSize)
		if n, from, err := shared.ReadFrom(buffer); err == nil {
			_, _ = shared.WriteTo(buffer[:n], from)
		}
	}()
	if err := echoAt(netip.AddrPortFrom(netip.MustParseAddr("127.0.0.2"), l.Addr().Port())); err != nil {
		t.Error(err)
	}
	shared.Close()
	<-stopped
}

// echoAt waits for an answer on a connected socket, which takes one only from the address that it sent to.
func echoAt(server netip.AddrPort) error {
	client, err := net.DialUDP("udp", nil, net.UDPAddrFromAddrPort(server))
	if err != nil {
		return err
	}
	defer client.Close()
	_, err = client.Write([]byte{0x40})
	err = errors.Join(err, client.SetReadDeadline(time.Now().Add(30*time.Second)))
	_, readErr := client.Read(make([]byte, 1))
	return errors.Join(err, readErr)
}
