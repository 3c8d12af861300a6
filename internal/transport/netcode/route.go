package netcode

import (
	"encoding/binary"
	"fmt"
	"net/netip"
)

// MaxServers is how many addresses a token can list.
const MaxServers = 32

const (
	familyIPv4 = 1
	familyIPv6 = 2
)

// Route says where to connect and with which keys. Both parts of a token hold one, and only Servers may differ.
type Route struct {
	TimeoutSeconds       int32 // negative: never
	Servers              []netip.AddrPort
	ClientKey, ServerKey Key // for what each side sends
}

func (t *Route) appendTo(data []byte) []byte {
	data = le.AppendUint32(data, uint32(t.TimeoutSeconds))
	data = le.AppendUint32(data, uint32(len(t.Servers)))
	for _, server := range t.Servers {
		data = le.AppendUint16(appendIP(data, server.Addr()), server.Port())
	}
	return append(append(data, t.ClientKey[:]...), t.ServerKey[:]...)
}

func (t *Route) read(r *reader) error {
	t.TimeoutSeconds = int32(r.uint32())
	count := r.uint32()
	if count < 1 || count > MaxServers {
		return fmt.Errorf("it lists %d servers, not 1 to %d", count, MaxServers)
	}
	for range count {
		ip, err := readIP(r)
		if err != nil {
			return err
		}
		t.Servers = append(t.Servers, netip.AddrPortFrom(ip, r.uint16()))
	}
	t.ClientKey, t.ServerKey = Key(r.bytes(len(Key{}))), Key(r.bytes(len(Key{})))
	return nil
}

// appendIP writes an IPv6 address as eight little-endian groups, not in network order.
func appendIP(data []byte, ip netip.Addr) []byte {
	if ip.Is4() {
		return append(append(data, familyIPv4), ip.AsSlice()...)
	}
	data = append(data, familyIPv6)
	octets := ip.As16()
	for i := 0; i < len(octets); i += 2 {
		data = le.AppendUint16(data, binary.BigEndian.Uint16(octets[i:]))
	}
	return data
}

func readIP(r *reader) (netip.Addr, error) {
	switch family := r.bytes(1)[0]; family {
	case familyIPv4:
		return netip.AddrFrom4([4]byte(r.bytes(4))), nil
	case familyIPv6:
		var octets [16]byte
		for i := 0; i < len(octets); i += 2 {
			binary.BigEndian.PutUint16(octets[i:], r.uint16())
		}
		return netip.AddrFrom16(octets), nil
	default:
		return netip.Addr{}, fmt.Errorf("it has an address of unknown type %d", family)
	}
}
