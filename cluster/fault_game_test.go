//go:build unix

package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/transport"
)

// In the game of the fault test, traders roam three strips. Each pays the others, tells its neighbour's keeper a count,
// and calls the same count to the whole world. The test plays it in rounds, and takes a census after each.
type (
	trader struct {
		Pos    geom.Vec3 `net:"position,step=0.01"`
		Number int8

		coins int
		speed float32
		// These are of the round. got counts what the neighbour has told it, and disorder what came out of turn.
		round, sent, got, last, disorder int
	}
	count struct {
		To            afterimage.Entity
		Trader        int8
		Round, Number int32
	}
	// A lastStep is each region's own.
	lastStep struct {
		Unused bool // an entity needs a field that travels
		tick   int64
	}
)

const traderCount, startingCoins = 9, 1000

var (
	market    = afterimage.NewSchema("market", 20)
	traders   = afterimage.Entities[trader](market, afterimage.EntityConfig{AlwaysVisible: true})
	lastSteps = afterimage.Entities[lastStep](market)
	visitors  = afterimage.Entities[runner](market)
	counts    = afterimage.Messages[count](market)
	payments  = afterimage.Transfers[int](market)
)

func init() { roles["market"] = serveMarket }

// serveMarket takes the URLs of NATS, the lease, and by how much its wall clock is wrong. It is told "round N", in which
// an even N is a census, or "clock D".
func serveMarket(ctx context.Context, args []string, told <-chan string) error {
	lease, _ := time.ParseDuration(args[1])
	wrongBy, _ := time.ParseDuration(args[2])
	var round, offset atomic.Int64
	offset.Store(int64(wrongBy))
	cluster.SetWallClock(func() time.Time { return time.Now().Round(0).Add(time.Duration(offset.Load())) })
	go func() {
		for line := range told {
			order, argument, _ := strings.Cut(line, " ")
			if n, _ := strconv.ParseInt(argument, 10, 64); order == "round" {
				round.Store(n)
			} else {
				offset.Add(n)
			}
		}
	}()
	hosting := host.Config{Addr: "127.0.0.1:0", Transports: []transport.Kind{transport.UDP}, Logger: slog.New(slog.NewTextHandler(os.Stderr, nil))}
	world, err := cluster.ListenWorld(market, func(r *cluster.Region) (func(*afterimage.Step), error) {
		for number := 0; r.Fresh() && r.Index() == 0 && number < traderCount; number++ {
			traders.Table(r.Server()).Spawn(trader{Number: int8(number), coins: startingCoins, speed: float32(number+1) / 8})
		}
		return func(step *afterimage.Step) { stepMarket(r, step, int(round.Load())) }, nil
	}, stripes, hosting, cluster.Config{NATS: args[0], Lease: lease, Options: []nats.Option{nats.IgnoreDiscoveredServers()}})
	if err != nil {
		return err
	}
	fmt.Println("url", world.URL())
	return world.Run(ctx)
}

func stepMarket(r *cluster.Region, step *afterimage.Step, round int) {
	server, table := r.Server(), traders.Table(r.Server())
	own := lastSteps.Table(server).Single()
	fmt.Println("tick", r.Index(), r.Epoch(), step.Tick, own.tick, time.Now().UnixNano())
	own.tick = step.Tick

	for peer := range server.Joined() {
		visitors.Table(server).SpawnFor(peer, runner{Pos: geom.Vec3{X: stripWidth / 2}})
	}
	for _, v := range visitors.Table(server).All() {
		v.Pos.X = strips * stripWidth / 2 * (1 + 0.8*float32(math.Sin(float64(step.Tick)/40)))
	}
	for payment := range payments.Received(server) {
		to, _ := table.Get(payment.To)
		to.coins += payment.Value
	}
	for _, c := range counts.Received(server) {
		if to, _ := table.Get(c.To); to.begin(int(c.Round)) {
			if to.got++; int(c.Number) != to.last+1 {
				to.disorder++
			}
			to.last = int(c.Number)
		}
	}
	var byNumber [traderCount]afterimage.Entity
	for e, value := range traders.In(step).All() {
		byNumber[value.Number] = e
	}
	var census []string
	for e, t := range table.All() {
		if round%2 == 1 && t.begin(round) {
			t.trade(server, e, byNumber)
		}
		census = append(census, fmt.Sprint(t.Number, t.coins, t.round, t.sent, t.got, t.disorder))
	}
	if round%2 == 0 && step.Tick%4 == 0 {
		fmt.Println("census", round, step.Tick, strings.Join(census, ","))
	}
}

// begin reports false for a round that is over.
func (t *trader) begin(round int) bool {
	if round > t.round {
		t.round, t.sent, t.got, t.last, t.disorder = round, 0, 0, 0, 0
	}
	return round == t.round
}

func (t *trader) trade(server *afterimage.Server, e afterimage.Entity, byNumber [traderCount]afterimage.Entity) {
	if t.Pos.X += t.speed; t.Pos.X < 0 || t.Pos.X > strips*stripWidth {
		t.speed = -t.speed
	}
	if amount := rand.IntN(t.coins + 1); rand.IntN(10) == 0 && payments.Send(server, e, byNumber[rand.IntN(traderCount)], amount) == nil {
		t.coins -= amount
	}
	if to := byNumber[(t.Number+1)%traderCount]; to != 0 {
		t.sent++
		c := count{To: to, Trader: t.Number, Round: int32(t.round), Number: int32(t.sent)}
		if err := errors.Join(counts.Send(server.KeeperOf(to), c), counts.Send(server.Everyone().WorldWide(), c)); err != nil {
			panic(err)
		}
	}
}
