package bench

import (
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/internal/audit"
	"github.com/afterimage/afterimage/internal/client/replica"
	"github.com/afterimage/afterimage/internal/files/trace"
	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// A roster matches the scene's entities with the server's.
type roster struct {
	ids     []afterimage.Entity
	numbers map[afterimage.Entity]int
}

// ours is the Afterimage scheme, for entities declared as T.
type ours[T model[T]] struct {
	*afterimage.Server
	*roster
	scene   scene
	schema  *afterimage.Schema
	kind    afterimage.EntityType[T]
	table   *afterimage.Table[T]
	present bool
	follows bool

	peers  []*afterimage.Peer // by client
	audits map[int]*audit.Audit
}

func newOurs[T model[T]](r *run, config afterimage.ServerConfig) (*ours[T], error) {
	schema := afterimage.NewSchema("yardstick", r.Rate)
	kind := afterimage.Entities[T](schema, afterimage.EntityConfig{Smoothing: smoothings[r.Smoothing]})
	server, err := afterimage.NewServer(schema, config)
	if err != nil {
		return nil, err
	}
	r.roster = &roster{make([]afterimage.Entity, r.scene.size()), map[afterimage.Entity]int{}}
	return &ours[T]{
		Server: server, roster: r.roster, scene: r.scene, schema: schema, kind: kind, table: kind.Table(server),
		present: r.Present, follows: config.ViewRadius > 0,
		peers: make([]*afterimage.Peer, len(r.seats)), audits: map[int]*audit.Audit{},
	}, nil
}

func (o *ours[T]) play() {
	for entity := range o.ids {
		s := o.scene.present(entity)
		if entity%10 == 1 {
			s.target = o.ids[entity-1]
		}
		o.mirror(entity, s)
	}
	for peer := range o.Joined() {
		client := peer.Data().(int)
		if o.peers[client] = peer; o.follows {
			peer.Follow(o.ids[client])
		}
	}
}

func (o *ours[T]) mirror(entity int, s state) {
	var value T
	switch id := o.ids[entity]; {
	case s.alive && id == 0:
		id = o.table.Spawn(value.of(s))
		o.ids[entity], o.numbers[id] = id, entity
	case s.alive:
		stored, _ := o.table.Get(id)
		if *stored = value.of(s); s.jumped {
			o.Teleport(id)
		}
	case id != 0:
		o.Destroy(id)
		o.ids[entity] = 0
	}
}

func (o *ours[T]) survey() (census, error) {
	c := census{faults: o.Faults()}
	for client, peer := range o.peers {
		if err := peer.Err(); err != nil {
			return c, fmt.Errorf("the server lost client %d: %w", client, err)
		}
		sender := unwrap.Peer(peer).Sender()
		c.inView += int64(sender.InView())
		c.longestWait = max(c.longestWait, sender.LongestWait())
	}
	for client, a := range o.audits {
		a.Record(o.peers[client])
	}
	return c, nil
}

func (o *ours[T]) dropViewers() { o.audits = nil }

type ourViewer[T model[T]] struct {
	*afterimage.Client
	*roster
	view  *afterimage.View[T]
	audit *audit.Audit
	kind  *replica.Type
	// named holds, by the client's ids, which count up, the numbers found so far plus one.
	named []int32
}

func (o *ours[T]) newViewer(number int, open opener) (viewer, error) {
	client, err := afterimage.NewClient(o.schema, afterimage.ClientConfig{Present: o.present})
	if err != nil {
		return nil, err
	}
	conn, welcome, err := open(client.Hello())
	if err != nil {
		return nil, err
	}
	if err := client.Start(conn, welcome); err != nil {
		return nil, err
	}
	decoder := unwrap.Client(client).Replica()
	kind := decoder.Types[0]
	kind.FieldBits = make([]float64, len(kind.Fields))
	o.audits[number] = audit.New(o.Server, client)
	return &ourViewer[T]{client, o.roster, o.kind.View(client), o.audits[number], kind, nil}, nil
}

func (v *ourViewer[T]) drawn() iter.Seq2[int, trace.Pose] {
	return func(yield func(int, trace.Pose) bool) {
		for e, value := range v.view.All() {
			if entity := v.numberOf(e); entity >= 0 && !yield(entity, (*value).pose()) {
				return
			}
		}
	}
}

// numberOf returns the scene's number for one of the client's entities, or -1.
func (v *ourViewer[T]) numberOf(e afterimage.Entity) int {
	for len(v.named) <= int(e) {
		v.named = append(v.named, 0)
	}
	if v.named[e] == 0 {
		if number, known := v.numbers[afterimage.Entity(v.audit.ServerID(uint64(e)))]; known {
			v.named[e] = int32(number) + 1
		}
	}
	return int(v.named[e]) - 1
}

func (v *ourViewer[T]) fieldBits() (names []string, bits []float64) {
	for _, field := range v.kind.Fields {
		names = append(names, field.Name)
	}
	return names, v.kind.FieldBits
}

func (v *ourViewer[T]) quiet() bool { return v.audit.Quiet() }

func (v *ourViewer[T]) verdict(settled bool) (checked, mismatches int64, first error) {
	checked, mismatches, first = v.audit.Result()
	if settled {
		for _, err := range v.audit.Differences() {
			mismatches, first = mismatches+1, cmp.Or(first, err)
		}
	}
	return checked, mismatches, first
}

// An acker acknowledges packets through the real link layer, and decodes only their headers.
type acker struct {
	conn   afterimage.Conn
	intake *wire.PacketReader
	ack    link.Ack
	report []byte
}

func (o *ours[T]) newIdler(open opener) (updater, error) {
	hello, err := wire.Handshake{}.Marshal()
	if err != nil {
		return nil, err
	}
	conn, _, err := open(hello)
	if err != nil {
		return nil, err
	}
	return &acker{conn: conn, intake: wire.NewPacketReader(clock.Cadence{TickRate: o.TickRate(), SendRate: o.TickRate()}, 0)}, nil
}

func (a *acker) Update(now time.Time) error {
	heard := false
	err := drain(a.conn, func(packet []byte, arrived time.Time) error {
		heard = true
		_, _, err := a.intake.Open(packet, arrived)
		return err
	})
	if heard && err == nil {
		a.intake.Ack(&a.ack, now)
		a.report = wire.AppendClientHeader(a.report[:0], &a.ack)
		a.conn.Send(a.report)
	}
	return err
}
