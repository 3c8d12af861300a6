// Package replica decodes a server's packets into samples of each entity, and needs only the schema's description.
//
// Packets are lost, repeated and reordered, and a record does not name its baseline. Both ends work that out from the
// packet's basis, so a Replica keeps every sample that a future basis may include. Start reading at Replica.Receive.
package replica

import (
	"fmt"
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
	usage
	gaps
	Types    []*Type
	Listener Listener
	// DrawnFrame is the frame on screen. The samples around it are kept, and those of KeptFrames before it.
	DrawnFrame, KeptFrames int64
	// Status is that of the newest packet, and LoadedFrame the first frame known to have it Loaded.
	Status      wire.Status
	LoadedFrame int64
	// CompleteFrame is the newest frame for which the records of all predicted entities have arrived.
	CompleteFrame int64
	// GuessedFrame is the latest that told of a tick which ran without its input.
	GuessedFrame int64
	// Order is the server's, for the types that it was asked about. Receipts are for the caller to take.
	Order    Order
	Receipts []Receipt
	// Delegations is set once any entity has been delegated to this client.
	Delegations bool
	// MessageAck is the Ack of the client's messages that the last packet held, if any.
	MessageAck []byte
	// Messages takes each message as it is complete.
	Messages *message.ReceiveQueue
	// Region is the latest region status. It is nil unless the server holds a region.
	Region *wire.RegionStatus

	cadence    clock.Cadence
	slots      []*Entity
	streams    []link.InStream
	maxMessage []int            // by stream
	predicted  [256]recordCount // by frame
	header     wire.Header
	newest     int64 // frame
	firstFrame int64
	arrived    time.Time // of the last packet

	exceptions []exception
	coder      codec.Coder
	basis      codec.Basis
	row        []int32
	blobs      [][]byte
	segment    [link.SegmentBytes]byte
}

// New returns an empty Replica.
func New(s *schema.Schema, cadence clock.Cadence, firstSeq int64) *Replica {
	r := &Replica{PacketReader: wire.NewPacketReader(cadence, firstSeq), cadence: cadence}
	r.MaxBytes, r.MaxSlots = DefaultMaxBytes, wire.LiveSlots
	r.maxMessage, r.Messages = wire.StreamLimits(s, false), &message.ReceiveQueue{MaxBytes: maxQueuedBytes}
	r.streams = link.NewInStreams(len(r.maxMessage)+1, firstSeq)[:len(r.maxMessage)] // one more is for ExpectRegion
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

// ExpectRegion readies a new Replica for a server that holds one region of a larger world.
func (r *Replica) ExpectRegion() {
	r.Region = new(wire.RegionStatus)
	r.streams, r.maxMessage = r.streams[:len(r.streams)+1], append(r.maxMessage, wire.MaxRegionStatusBytes)
}

// Receive decodes a packet. It returns false for one that is ignored. After an error the Replica is of no more use.
func (r *Replica) Receive(packet []byte, at time.Time) (wire.Header, bool, error) {
	before := r.Newest()
	header, ok, err := r.Open(packet, at)
	if !ok {
		return header, false, err
	}
	r.header, r.workBefore, r.arrived = header, r.Work, at
	r.noteGap(r.Newest() - before)
	var status wire.Status
	status, r.MessageAck = r.Extras(r.MessageAck[:0])
	r.noteStatus(status)
	if err = r.readSegments(); err == nil {
		r.readArrivals()
		if part, ok := r.Known(); ok {
			r.readKnown(part)
		}
	}
	switch {
	case r.exceeded():
		return header, false, fmt.Errorf(
			"the server's entities take over %d bytes on this client; see ClientConfig.MaxStateBytes", r.MaxBytes)
	case err != nil:
		return header, false, err
	case r.Failed():
		return header, false, wire.ErrDamaged
	}
	r.countPredicted(header.Frame, int(status.Predicted), 0)
	return header, true, nil
}

// maxQueuedBytes is far more than a server lets queue up, so only one that is broken reaches it.
const maxQueuedBytes = 256 << 20

func (r *Replica) noteStatus(status wire.Status) {
	if r.header.Frame < r.newest {
		return
	}
	if status.Round != r.Status.Round {
		r.LoadedFrame = 0
	}
	if status.Guesses != r.Status.Guesses {
		r.GuessedFrame = r.header.Frame
	}
	if r.newest == 0 {
		r.firstFrame = r.header.Frame
	}
	r.newest, r.Status = r.header.Frame, status
	if status.Loaded && r.LoadedFrame == 0 {
		r.LoadedFrame = r.header.Frame
	}
}

// NewestFrame returns the latest frame of which a packet has arrived.
func (r *Replica) NewestFrame() int64 { return r.newest }

// Lull returns when the last packet arrived, and when those of the next frame should if the link is steady.
func (r *Replica) Lull() (from, until time.Time) {
	gap := r.cadence.Tick(r.newest+1) - r.cadence.Tick(r.newest)
	return r.arrived, r.arrived.Add(r.cadence.Duration(float64(gap)))
}

// A recordCount is of one frame's records of predicted entities.
type recordCount struct {
	frame       int64
	got, wanted int
}

// countPredicted adds to a frame's count. wanted is -1 if the caller does not know it.
func (r *Replica) countPredicted(frame int64, wanted, got int) {
	t := &r.predicted[frame%int64(len(r.predicted))]
	if t.frame != frame {
		*t = recordCount{frame: frame, wanted: -1}
	}
	t.got, t.wanted = t.got+got, max(t.wanted, wanted)
	if t.wanted >= 0 && t.got >= t.wanted {
		r.CompleteFrame = max(r.CompleteFrame, frame)
	}
}

func (r *Replica) readSegments() (err error) {
	for err == nil {
		stream, segment, ok := r.Segment(&r.segment)
		switch {
		case !ok:
			return nil
		case stream == wire.Unreliable:
			err = r.Messages.Add(stream, r.header.Frame, segment.Data)
		case stream >= len(r.streams):
			err = wire.ErrDamaged
		default:
			complete := func(data []byte) error { return r.readMessage(stream, data) }
			err = r.streams[stream].Add(segment, r.maxMessage[stream], complete)
		}
	}
	return err
}

// readMessage takes a message that a reliable stream has completed.
func (r *Replica) readMessage(stream int, data []byte) (err error) {
	switch {
	case stream == wire.TransferStream:
		return r.readTransfer(data)
	case stream == wire.FieldStream:
		return r.readControl(data)
	case r.Region != nil && stream == len(r.streams)-1:
		*r.Region, err = wire.ParseRegionStatus(data)
		return err
	}
	return r.Messages.Add(stream, 0, data)
}
