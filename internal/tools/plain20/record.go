// Package plain20 is the usual hand-written replication scheme, kept as the benchmark's baseline.
//
// Each entity in view costs a 20-byte record: every tick within a third of the view radius, every second tick within
// two thirds, and every fourth beyond. There are no acks, spawns, health or animation.
//
// A datagram is a 32-bit tick and then records: a 16-bit id, three floats and three 16-bit angles, all little-endian.
// Start at Encoder.Encode.
package plain20

import (
	"encoding/binary"
	"math"

	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/tools/crowd"
)

const (
	headerSize  = 4
	recordSize  = 20
	maxDatagram = 1150
	maxEntities = 1 << 16
	angleStep   = 2 * math.Pi / (1 << 16)
)

var le = binary.LittleEndian

type record [recordSize]byte

// set leaves the last two angles, pitch and roll, at zero: walkers stay upright.
func (r *record) set(id int, w *crowd.Walker) {
	le.PutUint16(r[0:], uint16(id))
	le.PutUint32(r[2:], math.Float32bits(float32(w.X)))
	le.PutUint32(r[6:], math.Float32bits(float32(w.Y)))
	le.PutUint32(r[10:], math.Float32bits(float32(w.Z)))
	le.PutUint16(r[14:], uint16(int(w.Yaw/angleStep+0.5)))
}

func (r *record) id() int { return int(le.Uint16(r[0:])) }

func (r *record) pose() Pose {
	float := func(at int) float32 { return math.Float32frombits(le.Uint32(r[at:])) }
	return Pose{Pos: geom.Vec3{X: float(2), Y: float(6), Z: float(10)}, Yaw: float32(le.Uint16(r[14:])) * angleStep}
}
