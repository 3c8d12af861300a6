package uplink

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/schema/bind"
)

// timeSteps is the resolution of a State's time, in steps to the tick.
const timeSteps = 128

// A State is a client's version of an entity that was delegated to it.
type State struct {
	wire.NetID
	// OldestBaseline identifies the grant that it was made under (see wire.RecordHeader). Seq orders those of one grant.
	OldestBaseline, Seq int64
	// Time is the server's tick at which the entity is to be in this state.
	Time float64
	// Packed holds the lanes, and then each blob with its length.
	Packed []byte
}

// MaxStateBytes bounds a State's Packed for a layout.
func MaxStateBytes(l *schema.Layout) int {
	size := 5 * len(l.Lanes)
	for _, blob := range l.Blobs {
		size += 3 + blob.MaxBytes
	}
	return size
}

// PackRow appends a state in the form of State.Packed.
func PackRow(dst []byte, l *schema.Layout, row []int32, blobs [][]byte) []byte {
	dst = wire.AppendLanes(dst, row[:len(l.Lanes)])
	for _, blob := range blobs {
		dst = wire.AppendBytes(dst, blob)
	}
	return dst
}

// Pack appends a value in the form of State.Packed. It also returns the value's row.
func Pack(dst []byte, p *bind.Projection, value unsafe.Pointer) (packed []byte, row []int32) {
	row = p.ZeroRow()
	p.Quantize(value, row, nil)
	blobs := make([][]byte, len(p.Layout.Blobs))
	for i := range blobs {
		blobs[i] = p.AppendBlob(nil, i, value, nil, nil)
	}
	return PackRow(dst, p.Layout, row, blobs), row
}

// Unpack undoes Pack. The value's references and reliable fields stay as they are, since a client may not set them.
func Unpack(packed []byte, p *bind.Projection, value unsafe.Pointer) error {
	s, row, refs := wire.Scanner{Rest: packed}, p.ZeroRow(), p.AppendRefs(nil, value)
	p.Quantize(value, row, nil)
	for i, lane := range p.Layout.Lanes {
		if sent := s.Lane(lane); !slices.Contains(p.Layout.Reliable, i) {
			row[i] = sent
		}
	}
	// A NaN passes any test of the form "too far", so it must not reach the game.
	var invalid notFinite
	p.SetRow(value, row)
	p.Quantize(value, row, &invalid)
	if invalid {
		return errors.New("a number is not finite")
	}
	for i, blob := range p.Layout.Blobs {
		if err := p.SetBlob(value, i, s.Bytes(blob.MaxBytes)); err != nil {
			return err
		}
	}
	p.SetRefs(value, refs)
	return s.Err()
}

type notFinite bool

func (n *notFinite) Fault(_ int, problem string) { *n = *n || notFinite(bind.IsNotFinite(problem)) }
