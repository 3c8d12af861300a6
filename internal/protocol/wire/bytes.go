package wire

import (
	"encoding/binary"

	"github.com/afterimage/afterimage/internal/schema"
)

// A Scanner reads the parts of the protocol that are whole bytes. After a fault it returns zeros.
type Scanner struct {
	Rest   []byte
	failed bool
}

// Err returns ErrDamaged after a fault.
func (s *Scanner) Err() error {
	if s.failed {
		return ErrDamaged
	}
	return nil
}

// Fail notes a fault.
func (s *Scanner) Fail() { s.failed, s.Rest = true, nil }

// Number reads a varint that must not pass most.
func (s *Scanner) Number(most int64) int64 {
	v, n := binary.Uvarint(s.Rest)
	if n <= 0 || most < 0 || v > uint64(most) {
		s.Fail()
		return 0
	}
	s.Rest = s.Rest[n:]
	return int64(v)
}

// Index reads a number below count.
func (s *Scanner) Index(count int) int { return int(s.Number(int64(count) - 1)) }

// Frame reads a frame or a tick.
func (s *Scanner) Frame() int64 { return s.Number(maxFrame) }

// Take reads n bytes.
func (s *Scanner) Take(n int) []byte {
	if n > len(s.Rest) {
		s.Fail()
		return nil
	}
	taken := s.Rest[:n:n]
	s.Rest = s.Rest[n:]
	return taken
}

// Bytes reads what AppendBytes wrote.
func (s *Scanner) Bytes(most int) []byte { return s.Take(int(s.Number(int64(most)))) }

// NetID reads what AppendNetID wrote.
func (s *Scanner) NetID() (n NetID) {
	if n.Born = s.Frame(); n.Born != 0 {
		n.Slot = s.Index(MaxSlots)
	}
	return n
}

// NetIDs reads what AppendNetIDs wrote, onto dst.
func (s *Scanner) NetIDs(dst []NetID, most int) []NetID {
	for range s.Number(int64(min(most, len(s.Rest)))) {
		dst = append(dst, s.NetID())
	}
	return dst
}

// Signed reads a zigzag varint from least to most.
func (s *Scanner) Signed(least, most int64) int64 {
	v, n := binary.Varint(s.Rest)
	if n <= 0 || v < least || v > most {
		s.Fail()
		return least
	}
	s.Rest = s.Rest[n:]
	return v
}

// Lane reads one of the lanes that AppendLanes wrote.
func (s *Scanner) Lane(l schema.Lane) int32 { return int32(s.Signed(int64(l.Min), int64(l.Max))) }

// AppendNetID appends a NetID.
func AppendNetID(dst []byte, n NetID) []byte {
	if n.Born == 0 {
		return append(dst, 0)
	}
	return AppendNumbers(dst, n.Born, int64(n.Slot))
}

// AppendNetIDs appends a count and the NetIDs.
func AppendNetIDs(dst []byte, ids []NetID) []byte {
	dst = binary.AppendUvarint(dst, uint64(len(ids)))
	for _, n := range ids {
		dst = AppendNetID(dst, n)
	}
	return dst
}

// AppendNumbers appends a varint for each.
func AppendNumbers(dst []byte, numbers ...int64) []byte {
	for _, n := range numbers {
		dst = binary.AppendUvarint(dst, uint64(n))
	}
	return dst
}

// AppendBytes appends a length and the bytes.
func AppendBytes(dst, data []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(data))), data...)
}

// AppendLanes appends lanes, whose count the reader knows.
func AppendLanes(dst []byte, lanes []int32) []byte {
	for _, lane := range lanes {
		dst = binary.AppendVarint(dst, int64(lane))
	}
	return dst
}
