package inspect

import (
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/server/snapshot"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// maxMeters bounds the work that open pages add to a tick.
const maxMeters = 8

// A trafficMeter itemizes every frame that is sent to one client, for as long as a page keeps asking.
type trafficMeter struct {
	sender      *snapshot.Sender
	breakdown   *snapshot.Breakdown
	lease       int   // ticks
	first, last int64 // frames
	firstBytes  int64
}

// traffic is what a client has been sent since it was selected.
type traffic struct {
	Seconds float64       `json:"seconds"`
	Bytes   int64         `json:"bytes"`
	Types   []typeTraffic `json:"types"`
}

type typeTraffic struct {
	Name    string         `json:"name"`
	Records int            `json:"records"`
	Fields  []fieldTraffic `json:"fields"`
}

type fieldTraffic struct {
	Name  string  `json:"name"`
	Bytes float64 `json:"bytes"`
}

// trafficOf starts a meter if need be. It returns nil if too many run.
func (in *Inspector) trafficOf(p *afterimage.Peer) *traffic {
	m := in.meters[p]
	if m == nil {
		if len(in.meters) == maxMeters {
			return nil
		}
		m = &trafficMeter{sender: unwrap.Peer(p).Sender(), breakdown: snapshot.NewBreakdown(in.source)}
		m.first, m.last, m.firstBytes = in.source.Frame, in.source.Frame, m.sender.BytesSent
		in.meters[p] = m
		in.server.Post(func() { in.runMeter(p, m) })
	}
	m.lease = leaseSeconds * in.server.TickRate()
	m.catchUp(in.source)
	return m.sum(in.source)
}

func (in *Inspector) runMeter(p *afterimage.Peer, m *trafficMeter) {
	m.lease--
	if m.lease == 0 || p.Err() != nil {
		delete(in.meters, p)
		return
	}
	m.catchUp(in.source)
	in.server.Post(func() { in.runMeter(p, m) })
}

func (m *trafficMeter) catchUp(source *snapshot.Source) {
	if m.last < source.Frame {
		m.last = source.Frame
		m.sender.AddToBreakdown(m.breakdown)
	}
}

func (m *trafficMeter) sum(source *snapshot.Source) *traffic {
	cadence := source.Cadence
	total := &traffic{
		Seconds: cadence.Duration(float64(cadence.Tick(m.last) - cadence.Tick(m.first))).Seconds(),
		Bytes:   m.sender.BytesSent - m.firstBytes,
	}
	for i, kind := range source.World.Kinds {
		t := typeTraffic{Name: kind.Type.Name, Records: m.breakdown.Records[i]}
		for field, bits := range m.breakdown.Bits[i] {
			t.Fields = append(t.Fields, fieldTraffic{kind.Type.Fields[field].Name, bits / 8})
		}
		total.Types = append(total.Types, t)
	}
	return total
}
