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
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/unwrap"
)

// An entityMap matches the scene's entities with the server's.
type entityMap struct {
	ids       []afterimage.Entity
	indexOfID map[afterimage.Entity]int
}

// An afterimageScheme replicates with this library, for entities declared as T.
type afterimageScheme[T model[T]] struct {
	*afterimage.Server
	*entityMap
	scene scene
	// versions are the schemas that clients take in turn. The first is the server's.
	versions []version[T]
	table    *afterimage.Table[T]
	present  bool
	follows  bool

	peers  []*afterimage.Peer // by client
	audits map[int]*audit.Audit
}

func newAfterimageScheme[T model[T]](r *run, config afterimage.ServerConfig) (*afterimageScheme[T], error) {
	config.Tolerance = afterimage.Tolerance{Distance: float32(r.Tolerance), Degrees: float32(r.Tolerance * degreesPerMetre)}
	config.Budget, config.MaxDatagram, config.Workers = r.Budget, maxDatagram, r.workers
	game := afterimage.NewSchema("bench", r.Rate)
	kind := afterimage.Entities[T](game, afterimage.EntityConfig{Smoothing: smoothings[r.Smoothing]})
	server, err := afterimage.NewServer(game, config)
	if err != nil {
		return nil, err
	}
	r.entities = &entityMap{make([]afterimage.Entity, r.scene.size()), map[afterimage.Entity]int{}}
	return &afterimageScheme[T]{
		Server: server, entityMap: r.entities, scene: r.scene, versions: []version[T]{{game, kind}}, table: kind.Table(server),
		present: r.Present, follows: config.ViewRadius > 0,
		peers: make([]*afterimage.Peer, len(r.clients)), audits: map[int]*audit.Audit{},
	}, nil
}

func (a *afterimageScheme[T]) updateWorld() {
	for entity := range a.scene.changing() {
		s := a.scene.present(entity)
		if entity%10 == 1 {
			s.target = a.ids[entity-1]
		}
		a.setEntity(entity, s)
	}
	for peer := range a.Joined() {
		client := peer.Data().(int)
		a.peers[client] = peer
		if a.follows {
			peer.Follow(a.ids[client])
		}
	}
}

func (a *afterimageScheme[T]) setEntity(entity int, s state) {
	var value T
	switch id := a.ids[entity]; {
	case s.alive && id == 0:
		id = a.table.Spawn(value.of(s))
		a.ids[entity], a.indexOfID[id] = id, entity
	case s.alive:
		stored, _ := a.table.Get(id)
		*stored = value.of(s)
		if s.jumped {
			a.Teleport(id)
		}
	case id != 0:
		a.Destroy(id)
		a.ids[entity] = 0
	}
}

func (a *afterimageScheme[T]) afterTick() (tickStats, error) {
	c := tickStats{faults: a.Faults()}
	for client, peer := range a.peers {
		if err := peer.Err(); err != nil {
			return c, fmt.Errorf("the server lost client %d: %w", client, err)
		}
		sender := unwrap.Peer(peer).Sender()
		c.inView += int64(sender.InView())
		c.longestWait = max(c.longestWait, sender.LongestWait())
	}
	for client, audit := range a.audits {
		audit.Record(a.peers[client])
	}
	return c, nil
}

func (a *afterimageScheme[T]) dropViewers() { a.audits = nil }

type afterimageViewer[T model[T]] struct {
	*afterimage.Client
	*entityMap
	view  *afterimage.View[T]
	audit *audit.Audit
	kind  *replica.Type
	// indexes holds, by the client's ids, which count up, the numbers found so far plus one.
	indexes []int32
}

func (a *afterimageScheme[T]) newViewer(number int, open opener) (viewer, error) {
	own := a.versions[number%len(a.versions)]
	client, err := afterimage.NewClient(own.schema, afterimage.ClientConfig{Present: a.present})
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
	a.audits[number] = audit.New(a.Server, client)
	return &afterimageViewer[T]{client, a.entityMap, own.kind.View(client), a.audits[number], kind, nil}, nil
}

func (v *afterimageViewer[T]) drawn() iter.Seq2[int, trace.Pose] {
	return func(yield func(int, trace.Pose) bool) {
		for e, value := range v.view.All() {
			if entity := v.indexOf(e); entity >= 0 && !yield(entity, (*value).pose()) {
				return
			}
		}
	}
}

// indexOf returns the scene's number for one of the client's entities, or -1.
func (v *afterimageViewer[T]) indexOf(e afterimage.Entity) int {
	for len(v.indexes) <= int(e) {
		v.indexes = append(v.indexes, 0)
	}
	if v.indexes[e] == 0 {
		if number, known := v.indexOfID[afterimage.Entity(v.audit.ServerID(uint64(e)))]; known {
			v.indexes[e] = int32(number) + 1
		}
	}
	return int(v.indexes[e]) - 1
}

func (v *afterimageViewer[T]) fieldBits() ([]schema.Field, []float64) {
	return v.kind.Fields, v.kind.FieldBits
}

func (v *afterimageViewer[T]) quiet() bool { return v.audit.Quiet() }

func (v *afterimageViewer[T]) checks() (checked, mismatches int64, first error) {
	checked, mismatches, first = v.audit.Result()
	for _, err := range v.audit.Differences() {
		mismatches, first = mismatches+1, cmp.Or(first, err)
	}
	return checked, mismatches, first
}

// newHeadless connects a client that acknowledges packets through the real link layer, and decodes only their headers.
func (a *afterimageScheme[T]) newHeadless(number int, open opener) (updateFunc, error) {
	client, err := afterimage.NewClient(a.versions[number%len(a.versions)].schema, afterimage.ClientConfig{})
	if err != nil {
		return nil, err
	}
	conn, _, err := open(client.Hello())
	reader := wire.NewPacketReader(clock.Cadence{TickRate: a.TickRate(), SendRate: a.TickRate()}, 0)
	var ack link.Ack
	var reply []byte
	return func(now time.Time) error {
		received := false
		err := drain(conn, func(packet []byte, arrived time.Time) error {
			received = true
			_, _, err := reader.Open(packet, arrived)
			return err
		})
		if received && err == nil {
			reader.Ack(&ack, now)
			reply = wire.AppendClientHeader(reply[:0], &ack)
			conn.Send(reply)
		}
		return err
	}, err
}
