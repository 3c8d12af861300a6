package region_test

import (
	"errors"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/internal/client/redial"
	"github.com/afterimage/afterimage/internal/cluster/build"
	"github.com/afterimage/afterimage/internal/cluster/partition"
	"github.com/afterimage/afterimage/internal/cluster/region"
	"github.com/afterimage/afterimage/internal/protocol/link"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/rooms"
	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/internal/unwrap"
)

type (
	ship struct {
		Pos   geom.Vec3 `net:"position,step=0.01"`
		Name  string
		Shots int32
		Gold  int32 `net:"owner"`
	}
	rock struct {
		Parent afterimage.Entity `net:"parent"`
		Pos    geom.Vec3         `net:"position,step=0.01"`
		Number int32
		Hits   int32  `net:"reliable"`
		Plan   string `net:"team"`
		Loot   int32  `net:"server"`
		Metal  uint8  `net:"enum=tin|gold,server"`
		Grade  uint8  `net:"enum=low|high,server"`

		velocity geom.Vec3
		stealthy bool
		route    map[string][]float64
	}
	bullet struct {
		Pos geom.Vec3 `net:"position,step=0.01"`
		Age int32
	}
	purse struct{ Coins int32 }
	// A drone's client moves it.
	drone struct {
		Pos   geom.Vec3 `net:"position,step=0.01"`
		Laps  int32
		Cargo []byte `net:"len=50000,server"`
	}
	// A bell is the Number-th message of some series.
	bell  struct{ Series, Number int32 }
	stick struct {
		X, Z   int8
		Fire   bool `net:"press"`
		Target afterimage.Entity
	}
	note struct {
		Number int32
		About  afterimage.Entity
	}
	account struct {
		name        string
		heard, sent int32
		disorder    int
	}
)

const (
	tickRate   = 20
	viewRadius = 40
	frameTime  = time.Second / 60
)

var (
	game     = afterimage.NewSchema("regions", tickRate)
	ships    = afterimage.Entities[ship](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	rocks    = afterimage.Entities[rock](game)
	bullets  = afterimage.Entities[bullet](game, afterimage.EntityConfig{Prediction: afterimage.PredictedByOwner})
	purses   = afterimage.Entities[purse](game, afterimage.EntityConfig{Private: true})
	drones   = afterimage.Entities[drone](game)
	bells    = afterimage.Messages[bell](game)
	payments = afterimage.Transfers[purse](game)
	sticks   = afterimage.Inputs[stick](game)
	notes    = afterimage.Messages[note](game, afterimage.MessageConfig{Sender: afterimage.FromAnyone})
	riddles  = afterimage.Requests[note, note](game, afterimage.RequestConfig{Name: "riddle"})
)

func fly(step *afterimage.Step, e afterimage.Entity, s *ship, in stick) {
	s.Pos.X += float32(float32(in.X) * step.Dt)
	s.Pos.Z += float32(float32(in.Z) * step.Dt)
	if in.Fire {
		s.Shots++
		bullets.In(step).Spawn(e, bullet{Pos: s.Pos})
	}
}

func age(_ *afterimage.Step, _ afterimage.Entity, b *bullet, _ stick) { b.Age++ }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A sim is a world in virtual time, with a ledger that is a few slices.
type sim struct {
	t       *testing.T
	borders partition.Map
	network netsim.Profile
	random  *rand.Rand
	now     time.Time
	frames  int64
	tick    int64
	epoch   int64

	nodes   []*node
	players []*player
	// step runs after the fixture's own.
	step func(*node, *afterimage.Step)
	open func(*node)

	timeouts  map[int64][]*netsim.Conn // by tick
	seq       uint64
	handovers []region.Handover
	// mirrorLoss is the share of frames that are dropped.
	mirrorLoss float64
	mayLog     bool
	logged     int
	// cut, if set, says which way frames are all dropped.
	cut      func(from, to int) bool
	sendRate int
	// Frames take up to this many ticks, and keep their order.
	frameDelay int
	inFlight   []delayedFrame
}

type delayedFrame struct {
	to    int
	due   int64
	frame []byte
}

type node struct {
	*sim
	*region.Region // nil while it is down
	index          int
	server         *afterimage.Server
	rule           *afterimage.Rule[bool]
	idle           bool
	// A slow node's writes wait, and one that is cutOff can hand nothing over.
	slow, cutOff bool
	conns        []*netsim.Conn

	// unstored are the writes that a crash would lose.
	unstored      []func()
	checkpoint    []byte
	checkpointSeq uint64
	checkpointIn  int64 // a tick

	// schema is what the node's next holder runs, and game its step, if that is not the fixture's.
	schema *afterimage.Schema
	game   func(*node, *afterimage.Step)
	build  *build.Description
	// A node that is moving has the lobby of its next holder. lingering are its former ones.
	lobby     *region.Lobby
	lingering []*region.Region
	// tickOffset is by how much its clock is wrong.
	tickOffset int64
}

func newSim(t *testing.T, network string, borders partition.Map) *sim {
	return newSimSending(t, network, borders, tickRate)
}

func newSimSending(t *testing.T, network string, borders partition.Map, sendRate int) *sim {
	s := &sim{t: t, borders: borders, random: rand.New(rand.NewPCG(1, 2)), now: time.Unix(1e9, 0), tick: 1 << 33}
	s.timeouts, s.sendRate = map[int64][]*netsim.Conn{}, sendRate
	var err error
	s.network, err = netsim.Named(network)
	check(t, err)
	for i := range borders.Len() {
		s.nodes = append(s.nodes, &node{sim: s, index: i, schema: game})
		s.nodes[i].start()
	}
	return s
}

// failOnError makes a test of every complaint in the log.
type failOnError struct{ *sim }

func (f failOnError) Write(line []byte) (int, error) {
	if f.logged++; !f.mayLog {
		f.t.Errorf("logged: %s", line)
	}
	return len(line), nil
}

func (n *node) newServer(log *slog.Logger) *afterimage.Server {
	server, err := afterimage.NewServer(n.schema, afterimage.ServerConfig{
		ViewRadius: viewRadius, SendRate: n.sendRate, Workers: 1, Logger: log,
	})
	check(n.t, err)
	return server
}

func (s *sim) tickets() *region.Tickets {
	return &region.Tickets{Key: region.Key{7}, Now: func() time.Duration { return s.now.Sub(time.Unix(1e9, 0)) }, Grace: 15 * time.Second}
}

var playerData = reflect.TypeFor[*account]()

func (n *node) start() {
	log := slog.New(slog.NewTextHandler(failOnError{n.sim}, nil))
	var err error
	n.build, err = region.Describe(n.newServer(log), playerData)
	check(n.t, err)
	n.epoch++
	n.server = n.newServer(log)
	n.Region, err = region.New(n.server, region.Config{
		Map: n.borders, Tickets: n.tickets(), PlayerData: playerData, ViewRadius: viewRadius,
		Margin: 10, Index: n.index, Epoch: n.epoch, Prefix: n.epoch, Build: n.build.ID, Lobby: n.lobby, Log: log,
	}, n, n.tick+n.tickOffset)
	check(n.t, err)
	if n.lobby = nil; n.schema == game {
		n.rule = afterimage.NewRule(rocks.Table(n.server), func(r *rock) bool { return r.stealthy },
			func(hasRadar, stealthy bool) bool { return hasRadar || !stealthy })
	}
	if n.open != nil {
		n.open(n)
	}
	since := slices.DeleteFunc(slices.Clone(n.handovers), func(h region.Handover) bool {
		return h.To != n.index && (h.From != n.index || h.Number < n.checkpointSeq)
	})
	check(n.t, n.Restore(n.checkpoint, since, n.now))
}

// beginMove has the region move as planned, to a holder that runs the node's schema.
func (n *node) beginMove() {
	greeter := n.newServer(nil)
	_, err := region.Describe(greeter, playerData)
	check(n.t, err)
	n.lobby = region.NewLobby(n.tickets(), unwrap.Server(greeter))
	n.BeginMove(true)
}

// continueMove runs once a tick. The next holder starts a tick after the last has stopped.
func (n *node) continueMove() {
	n.lingering = slices.DeleteFunc(n.lingering, func(r *region.Region) bool { return !r.Linger(n.now) })
	switch {
	case n.lobby == nil:
	case n.Region == nil:
		n.start()
	case n.ReadyToMove():
		n.keep(n.Move())
		n.store()
		n.Region, n.lingering = nil, append(n.lingering, n.Region)
	}
}

// crash loses some of the last writes, and tells nobody.
func (n *node) crash() {
	n.unstored = n.unstored[:n.random.IntN(len(n.unstored)+1)]
	n.store()
	n.Region, n.conns, n.timeouts[n.tick+5*tickRate] = nil, nil, append(n.timeouts[n.tick+5*tickRate], n.conns...)
}

func (n *node) store() {
	for _, write := range n.unstored {
		n.seq++
		write()
	}
	n.unstored = nil
}

func (n *node) takeCheckpoint() { n.keep(n.Checkpoint()) }

func (n *node) TryCheckpoint() error {
	if n.tick-n.checkpointIn >= tickRate/4 {
		n.takeCheckpoint()
	}
	return nil
}

func (n *node) keep(compress func() []byte, _ map[int]uint64, err error) {
	check(n.t, err)
	n.checkpointIn = n.tick
	n.unstored = append(n.unstored, func() { n.checkpoint, n.checkpointSeq = compress(), n.seq })
}

func (n *node) SendHandover(to int, compress func() []byte) {
	n.unstored = append(n.unstored, func() {
		h := region.Handover{From: n.index, To: to, Number: n.seq, Data: compress()}
		if n.handovers = append(n.handovers, h); n.nodes[to].Region != nil {
			n.nodes[to].ReceiveHandover(h.From, h.Number, h.Data)
		}
	})
}

func (n *node) SendMirrorFrame(to int, frame []byte) {
	if n.random.Float64() >= n.mirrorLoss && (n.cut == nil || !n.cut(n.index, to)) {
		due := n.tick
		if n.frameDelay > 0 {
			due += int64(n.random.IntN(n.frameDelay + 1))
		}
		n.inFlight = append(n.inFlight, delayedFrame{to, due, frame})
		n.deliverFrames()
	}
}

func (s *sim) deliverFrames() {
	waits := map[int]bool{}
	s.inFlight = slices.DeleteFunc(s.inFlight, func(f delayedFrame) bool {
		if waits[f.to] = waits[f.to] || f.due > s.tick; !waits[f.to] && s.nodes[f.to].Region != nil {
			s.nodes[f.to].ReceiveMirrorFrame(f.frame)
		}
		return !waits[f.to]
	})
}

func (n *node) Running(to int) bool   { return n.nodes[to].Region != nil }
func (n *node) Reachable(to int) bool { return !n.cutOff && n.nodes[to].lobby == nil }

func (n *node) Takes(to int, typeName string) bool {
	return !n.Mixed() || n.nodes[to].build.Refusals(n.build)[typeName] == ""
}

func (n *node) Mixed() bool {
	return slices.ContainsFunc(n.nodes, func(other *node) bool { return other.build != nil && other.build.ID != n.build.ID })
}

func (n *node) Servers() []string { return []string{"http://here"} }

func (n *node) play(step *afterimage.Step) {
	if n.game != nil {
		n.game(n, step)
		return
	}
	for peer := range n.server.Joined() {
		ships.Table(n.server).SpawnFor(peer, ship{Pos: n.startOf(peer), Name: peer.Data().(*account).name, Gold: 77})
		purses.Table(n.server).SpawnFor(peer, purse{5})
	}
	for e, s := range ships.Table(n.server).All() {
		fly(step, e, s, sticks.In(step).For(e).Value)
	}
	for e, b := range bullets.Table(n.server).All() {
		if age(step, e, b, stick{}); b.Age > tickRate {
			n.server.Destroy(e)
		}
	}
	for _, r := range rocks.Table(n.server).All() {
		r.Pos = r.Pos.Add(r.velocity.Scale(step.Dt))
	}
	if n.step != nil {
		n.step(n, step)
	}
}

func (s *sim) startOf(peer *afterimage.Peer) geom.Vec3 {
	return s.players[slices.IndexFunc(s.players, func(p *player) bool { return p.account == peer.Data() })].start
}

func (s *sim) run(d time.Duration) {
	s.t.Helper()
	for range d / frameTime {
		s.now, s.frames = s.now.Add(frameTime), s.frames+1
		if s.frames%(60/tickRate) == 0 {
			s.runTick()
		}
		for _, p := range s.players {
			p.frame()
		}
	}
}

func (s *sim) runTick() {
	s.tick++
	s.deliverFrames()
	for _, conn := range s.timeouts[s.tick] {
		conn.Break(errors.New("timed out"))
	}
	for _, n := range s.nodes {
		if n.Region != nil && !n.idle && !n.slow {
			n.store()
		}
	}
	for _, i := range s.random.Perm(len(s.nodes)) {
		switch n := s.nodes[i]; {
		case n.Region == nil:
		case n.idle:
			n.Idle(s.now)
		default:
			check(s.t, n.Tick(s.now, n.play))
		}
		s.nodes[i].continueMove()
	}
}

// kept returns every rock that a running region has authority over, and fails if two have the same.
func (s *sim) kept() map[afterimage.Entity]rock {
	s.t.Helper()
	all := map[afterimage.Entity]rock{}
	for _, n := range s.nodes {
		if n.Region == nil {
			continue
		}
		table := rocks.Table(n.server)
		ids := slices.Collect(table.Sleeping())
		for e := range table.All() {
			ids = append(ids, e)
		}
		for _, e := range ids {
			if _, twice := all[e]; twice {
				s.t.Fatalf("two regions keep entity %d", e)
			}
			all[e], _ = table.Peek(e)
		}
	}
	return all
}

type player struct {
	*afterimage.Client
	sim     *sim
	account *account
	start   geom.Vec3
	peer    *afterimage.Peer
	stick   stick
	onFrame func()
	err     error
	mayEnd  bool

	spawned, despawned map[int32]int // rocks, by number
	ownSpawns          int
	interruptions      int
}

func (s *sim) join(name string, start geom.Vec3) *player {
	client, err := afterimage.NewClient(game, afterimage.ClientConfig{})
	check(s.t, err)
	p := &player{
		Client: client, sim: s, account: &account{name: name}, start: start,
		spawned: map[int32]int{}, despawned: map[int32]int{},
	}
	n := s.nodes[0]
	welcome, err := n.Greet(client.Hello())
	check(s.t, err)
	far, near := n.connect()
	n.Accept(far, p.account)
	check(s.t, client.Start(&redial.Conn{
		Inner: near, Grace: 15 * time.Second, Now: func() time.Time { return s.now },
		DialRoom: func(_, room string, hello []byte) redial.Attempt {
			return &dial{sim: s, room: room, hello: hello, doneAt: s.now.Add(3 * s.network.RoundTrip)}
		},
	}, welcome))
	afterimage.Predict(ships.View(client), sticks.Outbox(client), fly)
	afterimage.Predict(bullets.View(client), sticks.Outbox(client), age)
	s.players = append(s.players, p)
	return p
}

func (n *node) connect() (far, near *netsim.Conn) {
	link := func() *netsim.Link { return netsim.NewLink(n.network, n.random.Uint64()) }
	far, near = netsim.Connect(&n.now, link(), link())
	n.conns = append(n.conns, far)
	return far, near
}

type dial struct {
	*sim
	room           string
	hello, welcome []byte
	doneAt         time.Time
}

func (d *dial) Cancel()         {}
func (d *dial) Welcome() []byte { return d.welcome }

func (d *dial) Result() (link.Conn, error) {
	if d.now.Before(d.doneAt) {
		return nil, nil
	}
	index, next, _ := region.OfRoom(d.room, len(d.nodes))
	n := d.nodes[index]
	var to interface {
		rooms.Acceptor
		rooms.Resumer
	} = n.Region
	if next && n.lobby != nil {
		to = n.lobby
	} else if n.Region == nil {
		return nil, errors.New("the region is down")
	}
	var err error
	if d.welcome, err = to.Greet(d.hello); err != nil {
		return nil, redial.NewPermanent(err)
	}
	hello, _ := wire.ParseHandshake(d.hello, "client")
	far, near := n.connect()
	to.Resume(far, hello.Resume)
	return near, nil
}

func (p *player) frame() {
	if p.err != nil {
		return
	}
	sticks.Outbox(p.Client).Set(p.stick)
	p.stick.Fire = false
	if p.err = p.Update(p.sim.now); p.err != nil && !p.mayEnd {
		p.sim.t.Fatalf("%s: %v", p.account.name, p.err)
	}
	for _, r := range rocks.View(p.Client).Spawned() {
		p.spawned[r.Number]++
	}
	for _, gone := range rocks.View(p.Client).Despawned() {
		p.despawned[gone.Value.Number]++
	}
	for _, s := range ships.View(p.Client).Spawned() {
		if s.Name == p.account.name {
			p.ownSpawns++
		}
	}
	for range purses.View(p.Client).Spawned() {
		p.ownSpawns++
	}
	if p.Interrupted() {
		p.interruptions++
	}
	if p.onFrame != nil {
		p.onFrame()
	}
}

func (p *player) ship() ship {
	for _, s := range ships.View(p.Client).Owned() {
		return *s
	}
	return ship{}
}

func (p *player) rock(number int32) (afterimage.Entity, *rock) {
	for e, r := range rocks.View(p.Client).All() {
		if r.Number == number {
			return e, r
		}
	}
	return 0, nil
}

// where returns the player's region and its peer there, or nil between two.
func (p *player) where() (*node, *afterimage.Peer) {
	for _, n := range p.sim.nodes {
		for peer := range n.server.Peers() {
			if n.Region != nil && peer.Data().(*account).name == p.account.name {
				return n, peer
			}
		}
	}
	return nil, nil
}

// peers returns the latest of each player's, which may be on another server or between two.
func (s *sim) peers() (all []*afterimage.Peer) {
	for _, p := range s.players {
		if _, peer := p.where(); peer != nil {
			p.peer = peer
		}
		all = append(all, p.peer)
	}
	return all
}

// pace has the player run to and fro along X, turning at a distance from zero.
func (p *player) pace(turn float32) {
	if x := p.ship().Pos.X; x > turn {
		p.stick.X = -8
	} else if x < -turn || p.stick.X == 0 {
		p.stick.X = 8
	}
}

var halves = partition.Map{{0}}
