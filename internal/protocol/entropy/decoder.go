package entropy

import "encoding/binary"

// A Decoder reads one packet. Any bytes decode to something; Failed tells when they cannot be an Encoder's.
type Decoder struct {
	code, span uint64
	pos        int
	data       []byte
	failed     bool
}

// Reset starts on a packet.
func (d *Decoder) Reset(data []byte) {
	*d = Decoder{span: 1<<windowBits - 1, data: data}
	d.fill(windowBytes)
	d.narrow(0, d.span)
}

// Failed reports whether the packet was damaged or has run out. Loops whose length a packet states must check it.
func (d *Decoder) Failed() bool { return d.failed }

// Fail marks the packet as damaged.
func (d *Decoder) Fail() { d.failed = true }

func (d *Decoder) narrow(offset, span uint64) {
	d.code -= offset
	if d.code >= span {
		d.code, d.failed = 0, true
	}
	shift := settledBits(span)
	d.span = span << shift
	d.fill(int(shift >> 3))
}

func (d *Decoder) fill(n int) {
	if d.pos+8 <= len(d.data) {
		shift := uint(8 * n)
		d.code = d.code<<shift | binary.BigEndian.Uint64(d.data[d.pos:])>>(64-shift)
		d.pos += n
		return
	}
	for range n {
		d.code <<= 8
		if d.pos < len(d.data) {
			d.code |= uint64(d.data[d.pos])
		} else if d.pos >= len(d.data)+windowBytes {
			d.failed = true
		}
		d.pos++
	}
}

// Bits reads n bits, for n up to 24.
func (d *Decoder) Bits(n uint) uint32 {
	unit := d.span >> n
	v := min(d.code/unit, 1<<n-1)
	d.narrow(unit*v, unit)
	return uint32(v)
}

// Flag reads a bit at the given probability, and teaches it the outcome.
func (d *Decoder) Flag(prob *Prob) bool {
	split := (d.span >> 16) * uint64(*prob)
	if d.code < split {
		prob.raise()
		d.narrow(0, split)
		return true
	}
	prob.lower()
	d.narrow(split, d.span-split)
	return false
}

// Bytes reads n bytes onto dst.
func (d *Decoder) Bytes(dst []byte, n int) []byte {
	for ; n > 0 && !d.failed; n-- {
		dst = append(dst, byte(d.Bits(8)))
	}
	return dst
}

// Count reads a count.
func (d *Decoder) Count(m *CountModel) uint32 {
	length := 0
	for length < 32 && d.Flag(&m.longer[min(length, len(m.longer)-1)]) {
		length++
	}
	n, digits := uint32(min(length, 1)), max(length-1, 0)
	if digits > 0 && digits <= len(m.second) {
		digits--
		n <<= 1
		if d.Flag(&m.second[digits]) {
			n |= 1
		}
	}
	for digits > 0 {
		take := min(digits, 16)
		digits -= take
		n = n<<take | d.Bits(uint(take))
	}
	return n
}
