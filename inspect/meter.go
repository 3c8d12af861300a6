package inspect

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/server/snapshot"
)

// maxMeters bounds the work that open pages add to a tick.
const maxMeters = 8

// A meter itemizes every frame that is sent to one client, for as long as a page keeps asking.
type meter struct {
	sender      *snapshot.Sender
	bill        *snapshot.Breakdown
	lease       int // ticks
	first, last int64
	firstBytes  int64
}

// A bill holds sums since a client was selected.
type bill struct {
	Seconds float64    `json:"seconds"`
	Bytes   int64      `json:"bytes"`
	Types   []typeBill `json:"types"`
}

type typeBill struct {
	Name    string      `json:"name"`
	Records int         `json:"records"`
	Fields  []fieldBill `json:"fields"`
}

type fieldBill struct {
	Name  string  `json:"name"`
	Bytes float64 `json:"bytes"`
}

// billOf starts a meter if need be. It returns nil if too many run.
func (in *Inspector) billOf(p *afterimage.Peer) *bill {
	m := in.meters[p]
	if m == nil {
		if len(in.meters) == maxMeters {
			return nil
		}
		f, frame := senderOf(p), in.source.Frame
		m = &meter{sender: f, bill: snapshot.NewBreakdown(in.source), first: frame, last: frame, firstBytes: f.BytesSent}
		in.meters[p] = m
		in.server.Post(func() { in.runMeter(p, m) })
	}
	m.lease = leaseSeconds * in.server.TickRate()
	m.catchUp(in.source)
	return m.sum(in.source)
}

func (in *Inspector) runMeter(p *afterimage.Peer, m *meter) {
	if m.lease--; m.lease == 0 || p.Err() != nil {
		delete(in.meters, p)
		return
	}
	m.catchUp(in.source)
	in.server.Post(func() { in.runMeter(p, m) })
}

func (m *meter) catchUp(source *snapshot.Source) {
	if m.last < source.Frame {
		m.last = source.Frame
		m.sender.Itemize(m.bill)
	}
}

func (m *meter) sum(source *snapshot.Source) *bill {
	cadence := source.Cadence
	b := &bill{
		Seconds: cadence.Duration(float64(cadence.Tick(m.last) - cadence.Tick(m.first))).Seconds(),
		Bytes:   m.sender.BytesSent - m.firstBytes,
	}
	for i, kind := range source.World.Kinds {
		t := typeBill{Name: kind.Type.Name, Records: m.bill.Records[i]}
		for field, bits := range m.bill.Bits[i] {
			t.Fields = append(t.Fields, fieldBill{kind.Type.Fields[field].Name, bits / 8})
		}
		b.Types = append(b.Types, t)
	}
	return b
}
