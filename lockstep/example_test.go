package lockstep_test

import (
	"encoding/binary"
	"fmt"
	"time"

	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

type Pull struct {
	Force int8 `net:"min=-3,max=3"`
}

// A Rope is a tug of war.
type Rope struct{ At int64 }

func (r *Rope) Step(step *lockstep.Step[Pull]) {
	for _, in := range step.Inputs {
		r.At += int64(in.Value.Force)
	}
}

func (r *Rope) Save(dst []byte) []byte { return binary.LittleEndian.AppendUint64(dst, uint64(r.At)) }
func (r *Rope) Checksum() uint64       { return uint64(r.At) }

func (r *Rope) Load(state []byte) error {
	_, err := binary.Decode(state, binary.LittleEndian, r)
	return err
}

func Example() {
	schema := lockstep.NewSchema[Pull]("rope", 60)
	relay := must(lockstep.NewRelay(schema, lockstep.RelayConfig{}))
	match := nettest.NewMatch(relay, nettest.Config{Profile: nettest.Average})

	var ropes [2]Rope
	for seat, force := range []int8{3, -2} {
		pull := func(tick int64) Pull {
			if tick > 100 {
				return Pull{}
			}
			return Pull{force}
		}
		client := must(lockstep.NewClient(schema, &ropes[seat], lockstep.ClientConfig[Pull]{Input: pull, MaxPrediction: 8}))
		must(match.Join(client, nil))
	}
	err := match.Run(3 * time.Second)
	fmt.Println(ropes, err)
	// Output: [{100} {100}] <nil>
}
