package link_test

import (
	"cmp"
	"encoding/binary"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/transport/netsim"
)

// A flow sends as a server does: in each tick, as much of a frame as the budget allows. Its receiver acknowledges once
// in each of its own frames.
type flow struct {
	budget   link.Budget
	sender   link.Sender[struct{}]
	receiver link.Receiver
	down, up *netsim.Link

	demand                  int // bytes a second
	tick, tickTime, frame   time.Duration
	now, nextTick, nextDraw time.Time
	lastSent                time.Time
	wantsMore               bool
	// whole sends all of a frame or none, as if it were one record, and so overdraws the budget.
	whole bool
	// delays are those of the packets that arrived.
	delays []time.Duration
}

func newFlow(profile netsim.Profile, demand int, seed uint64) *flow {
	f := &flow{demand: demand, tick: 50 * ms, frame: time.Second / 60, now: time.Unix(1000, 0)}
	f.down, f.up = netsim.NewLink(profile, 2*seed), netsim.NewLink(profile, 2*seed+1)
	f.nextTick, f.nextDraw = f.now, f.now.Add(time.Duration(seed)*ms)
	f.sender.Start(0, struct{}{})
	return f
}

func (*flow) Acked(*struct{}) {}
func (*flow) Lost(*struct{})  {}

// run returns the bytes sent in a time.
func (f *flow) run(d time.Duration) int {
	before, end := f.down.Stats().Sent.Bytes, f.now.Add(d)
	for f.nextTick.Before(end) || f.nextDraw.Before(end) {
		if f.nextTick.Before(f.nextDraw) {
			f.now, f.nextTick = f.nextTick, f.nextTick.Add(max(f.tick, f.tickTime))
			f.readAcks()
			f.sendFrame()
		} else {
			f.now, f.nextDraw = f.nextDraw, f.nextDraw.Add(f.frame)
			f.acknowledge()
		}
	}
	f.now = end
	return int(f.down.Stats().Sent.Bytes - before)
}

func (f *flow) readAcks() {
	var ack, newest link.Ack
	var newestSeq int64
	var arrived time.Time
	for d, ok := f.up.Receive(f.now); ok; d, ok = f.up.Receive(f.now) {
		ack.Parse(d.Payload)
		if seq, _ := f.sender.Expand(&ack); seq > newestSeq {
			newest, newestSeq, arrived = ack, seq, d.Arrived
		}
	}
	if newestSeq > 0 {
		f.sender.Apply(&newest, arrived, f)
	}
}

func (f *flow) sendFrame() {
	f.budget.Refill(&f.sender.Path, f.sender.InFlight(), f.now, f.tick, f.wantsMore)
	wanted := int(float64(f.demand) * f.tick.Seconds())
	left := min(wanted, f.budget.Allowance())
	if f.whole && left > 0 {
		left = wanted
	}
	f.wantsMore = left < wanted
	if left == 0 && f.budget.Open() && f.now.Sub(f.lastSent) >= 250*ms {
		left = 1
	}
	var payload [1200]byte
	for ; left > 0 && f.sender.Room() > 0; left -= len(payload) {
		p, size := f.sender.Begin(f.now), min(max(left, 8), len(payload))
		binary.LittleEndian.PutUint32(payload[:], uint32(p.Seq))
		binary.LittleEndian.PutUint32(payload[4:], uint32(f.sender.Basis().Seq))
		f.down.Send(f.now.Add(f.tickTime), payload[:size])
		f.sender.Sent(p, size)
		f.budget.Spend(size)
		f.lastSent = f.now
	}
}

func (f *flow) acknowledge() {
	heard := false
	for d, ok := f.down.Receive(f.now); ok; d, ok = f.down.Receive(f.now) {
		heard = true
		if seq := int64(binary.LittleEndian.Uint32(d.Payload)); f.receiver.Wants(seq) {
			f.receiver.Accept(seq, int64(binary.LittleEndian.Uint32(d.Payload[4:])), d.Arrived)
			f.delays = append(f.delays, d.Arrived.Sub(d.Sent))
		}
	}
	if heard {
		var ack link.Ack
		f.receiver.Ack(&ack, f.now)
		f.up.Send(f.now, ack.Append(nil))
	}
}

// narrow puts a bottleneck on the way down, or with 0 lifts it.
func (f *flow) narrow(rate, queueBytes int) {
	profile := f.down.Profile()
	profile.BytesPerSecond, profile.QueueBytes = rate, cmp.Or(queueBytes, 1<<20)
	f.down.SetProfile(profile)
}

func network(name string) netsim.Profile {
	profile, err := netsim.Named(name)
	if err != nil {
		panic(err)
	}
	return profile
}
