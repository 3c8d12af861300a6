package replica

import (
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/codec"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/message"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
)

// A Listener hears of each sample and departure as it is decoded.
type Listener interface {
	Sampled(e *Entity, frame int64)
	Departed(e *Entity)
}

// A Replica is a client's copy of what it may see.
type Replica struct {
	*wire.PacketReader
	Meter
	Types    []*Type
	Listener Listener
	// DrawnFrame is the frame on screen. The samples around it are kept.
	DrawnFrame int64
	// Status is that of the newest packet, and LoadedFrame the first frame known to have it Loaded.
	Status      wire.Status
	LoadedFrame int64
	// WholeFrame is the newest of which every record of a predicted entity has arrived.
	WholeFrame int64
	// Delegations is set once any entity has been delegated to this client.
	Delegations bool
	// MessageAck is the Ack of the client's mail that the last packet held, if any.
	MessageAck []byte
	// Messages takes each letter as it is complete.
	Messages *message.ReceiveQueue
	// Region is the latest. It is nil unless the server holds a region.
	Region *wire.RegionStatus

	cadence   clock.Cadence
	slots     []*Entity
	streams   []link.InStream
	maxParcel []int      // by stream
	tallies   [256]tally // by frame
	header    wire.Header
	newest    int64 // frame

	surprises []surprise
	coder     codec.Coder
	basis     codec.Basis
	row       []int32
	blobs     [][]byte
	segment   [link.SegmentBytes]byte
}

// New returns an empty Replica.
func New(s *schema.Schema, cadence clock.Cadence, firstSeq int64) *Replica {
	r := &Replica{PacketReader: wire.NewPacketReader(cadence, firstSeq), cadence: cadence, Meter: Meter{MaxBytes: DefaultMaxBytes}}
	r.maxParcel, r.Messages = wire.StreamLimits(s, false), &message.ReceiveQueue{MaxBytes: maxMailBytes}
	r.streams = link.NewInStreams(len(r.maxParcel)+1, firstSeq)[:len(r.maxParcel)] // one more is for ExpectRegion
	for i, described := range s.Entities {
		t := newType(i, described)
		r.Types = append(r.Types, t)
		r.row = make([]int32, max(len(r.row), t.width))
		for _, l := range t.Layouts {
			r.blobs = make([][]byte, max(len(r.blobs), len(l.Blobs)))
		}
	}
	return r
}

// Receive decodes a packet. It returns false for one that is ignored. After an error the Replica is of no more use.
func (r *Replica) Receive(packet []byte, at time.Time) (wire.Header, bool, error) {
	header, ok, err := r.Open(packet, at)
	if !ok {
		return header, false, err
	}
	r.header, r.workBefore = header, r.Work
	var status wire.Status
	status, r.MessageAck = r.Extras(r.MessageAck[:0])
	r.noteStatus(status)
	if err = r.readSegments(); err == nil {
		r.readArrivals()
		r.readKnown()
	}
	switch {
	case r.exceeded():
		return header, false, r.err()
	case err != nil:
		return header, false, err
	case r.Failed():
		return header, false, wire.ErrDamaged
	}
	r.count(header.Frame, int(status.Predicted), 0)
	return header, true, nil
}

// maxMailBytes is far more than a server lets queue up, so only one that is broken reaches it.
const maxMailBytes = 256 << 20

func (r *Replica) noteStatus(status wire.Status) {
	if r.header.Frame < r.newest {
		return
	}
	if status.Round != r.Status.Round {
		r.LoadedFrame = 0
	}
	if r.newest, r.Status = r.header.Frame, status; status.Loaded && r.LoadedFrame == 0 {
		r.LoadedFrame = r.header.Frame
	}
}

// NewestFrame returns the latest frame of which a packet has arrived.
func (r *Replica) NewestFrame() int64 { return r.newest }

// A tally counts one frame's records of predicted entities.
type tally struct {
	frame       int64
	got, wanted int
}

// count adds to a frame's tally. wanted is -1 if it is not known from here.
func (r *Replica) count(frame int64, wanted, got int) {
	t := &r.tallies[frame%int64(len(r.tallies))]
	if t.frame != frame {
		*t = tally{frame: frame, wanted: -1}
	}
	if t.got, t.wanted = t.got+got, max(t.wanted, wanted); t.wanted >= 0 && t.got >= t.wanted {
		r.WholeFrame = max(r.WholeFrame, frame)
	}
}

func (r *Replica) readSegments() error {
	for {
		stream, segment, ok := r.Segment(&r.segment)
		if !ok {
			return nil
		}
		var err error
		switch {
		case stream == wire.Unreliable:
			err = r.Messages.Add(stream, r.header.Frame, segment.Data)
		case stream >= len(r.streams):
			err = wire.ErrDamaged
		case stream == wire.TransferStream:
			err = r.streams[stream].Add(segment, r.maxParcel[stream], r.readTransfer)
		case r.Region != nil && stream == len(r.streams)-1:
			err = r.streams[stream].Add(segment, r.maxParcel[stream], r.readNotice)
		default:
			err = r.streams[stream].Add(segment, r.maxParcel[stream], func(letter []byte) error {
				return r.Messages.Add(stream, 0, letter)
			})
		}
		if err != nil {
			return err
		}
	}
}

func (r *Replica) readArrivals() {
	for {
		slot, born, ok := r.Arrival()
		if !ok {
			return
		}
		e := r.appearance(slot, born)
		switch op := r.Op(wire.Arriving); {
		case e != nil && op == wire.Whole:
			r.readWhole(&r.Decoder, e, r.header.Frame)
		case e != nil && (op == wire.Left || op == wire.Destroyed):
			r.depart(e, op)
		default:
			r.Fail()
		}
	}
}

// maxAppearances bounds a slot's chain. Each link needs a round trip, and is dropped soon after.
const maxAppearances = link.Window

// appearance finds or begins an appearance. It returns nil for one that is long over.
func (r *Replica) appearance(slot int, born int64) *Entity {
	for len(r.slots) <= slot {
		r.slots = append(r.slots, nil)
	}
	latest := r.slots[slot]
	if latest != nil && born <= latest.Born {
		if e := r.Find(slot, born); e != nil && e.Born == born {
			return e
		}
		return nil
	}
	// A slot is given out again only once its departure has been acknowledged.
	if latest != nil && latest.Left == 0 {
		return nil
	}
	e := &Entity{Slot: slot, Born: born, earlier: latest}
	r.slots[slot] = e
	r.weigh(e)
	for at, depth := e, 0; at.earlier != nil; {
		if old := at.earlier; old.leftArrival <= r.Horizon() && old.User == nil || depth == maxAppearances {
			r.forget(old)
			at.earlier, old.earlier = old.earlier, nil // an earlier one may still be on screen
		} else {
			at, depth = old, depth+1
		}
	}
	return e
}

// Find returns the appearance that had a slot in a frame, as far as is known, or nil.
func (r *Replica) Find(slot int, frame int64) *Entity {
	if slot >= len(r.slots) {
		return nil
	}
	e := r.slots[slot]
	for e != nil && e.Born > frame {
		e = e.earlier
	}
	return e
}

func (r *Replica) depart(e *Entity, op wire.Op) {
	if e.Left == 0 {
		e.Left, e.leftArrival = r.header.Frame, r.header.Arrival
	}
	e.Left, e.Destroyed = min(e.Left, r.header.Frame), op == wire.Destroyed
	r.Listener.Departed(e)
}
