package replica

import (
	"iter"

	"github.com/afterimage/afterimage/internal/protocol/wire"
)

// ExpectRegion readies a new Replica for a server that holds one region of a larger world.
func (r *Replica) ExpectRegion() {
	r.Region = new(wire.RegionStatus)
	r.streams, r.maxParcel = r.streams[:len(r.streams)+1], append(r.maxParcel, wire.MaxRegionStatusBytes)
}

func (r *Replica) readNotice(parcel []byte) (err error) {
	*r.Region, err = wire.ParseRegionStatus(parcel)
	return err
}

// Appearances yields those that have a sample and are still held, slot by slot.
func (r *Replica) Appearances() iter.Seq[*Entity] {
	return func(yield func(*Entity) bool) {
		for _, latest := range r.slots {
			for e := latest; e != nil; e = e.earlier {
				if len(e.Samples) > 0 && !yield(e) {
					return
				}
			}
		}
	}
}
