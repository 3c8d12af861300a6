// Command trade has merchants pay each other across a border, while their regions crash. No coin is doubled or lost.
package main

import (
	"context"
	"fmt"
	"log"
	"log/slog"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/cluster"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/host"
)

// A Merchant walks to and fro along X.
type Merchant struct {
	Pos   geom.Vec3 `net:"position,step=0.01"`
	Coins int32

	speed float32
}

// A Payment passes from one merchant to another.
type Payment struct{ Coins int32 }

var (
	game      = afterimage.NewSchema("trade", 20)
	merchants = afterimage.Entities[Merchant](game)
	payments  = afterimage.Transfers[Payment](game)
)

const merchantsEach, coinsEach, roadLength = 4, 100, 40

// pay works whichever regions keep the two.
func pay(srv *afterimage.Server, from, to afterimage.Entity, coins int32) {
	payer, ok := merchants.Table(srv).Get(from)
	if ok && payer.Coins >= coins && payments.Send(srv, from, to, Payment{coins}) == nil {
		payer.Coins -= coins
	}
}

// collect runs in every step. A payment whose addressee has gone comes back to its payer in the same way.
func collect(srv *afterimage.Server) {
	for payment := range payments.Received(srv) {
		if payee, ok := merchants.Table(srv).Get(payment.To); ok {
			payee.Coins += payment.Value.Coins
		}
	}
}

func trade(step *afterimage.Step, srv *afterimage.Server) {
	for e, m := range merchants.Table(srv).All() {
		if m.Pos.X += m.speed * step.Dt; m.Pos.X*m.speed > roadLength/2*max(m.speed, -m.speed) {
			m.speed = -m.speed
		}
		for other := range srv.Near(m.Pos, roadLength) {
			if other != e && rand.IntN(20) == 0 {
				pay(srv, e, other, 1+rand.Int32N(20))
			}
		}
	}
}

// A market is the world's two regions. It trades and crashes until closing, and then counts the coins.
type market struct {
	closing time.Time
	crashes atomic.Int32
	coins   [2]atomic.Int32
}

func (m *market) open(r *cluster.Region) (func(*afterimage.Step), error) {
	srv := r.Server()
	for i := 0; r.Fresh() && i < merchantsEach; i++ {
		merchants.Table(srv).Spawn(Merchant{Pos: geom.Vec3{X: float32(10*r.Index() - 5)}, Coins: coinsEach, speed: float32(5 + 3*i)})
	}
	steps := 0
	return func(step *afterimage.Step) {
		collect(srv)
		if time.Now().Before(m.closing) {
			trade(step, srv)
			if steps++; steps == 25+30*r.Index() {
				m.crashes.Add(1)
				panic("the market has crashed")
			}
		}
		total := int32(0)
		for _, merchant := range merchants.Table(srv).All() {
			total += merchant.Coins
		}
		m.coins[r.Index()].Store(total)
	}, nil
}

func (m *market) total() int32 { return m.coins[0].Load() + m.coins[1].Load() }

func (m *market) run(ctx context.Context) error {
	world, err := cluster.ListenWorld(game, m.open, cluster.WorldConfig{
		Borders: cluster.Borders{X: []float32{0}}, Server: afterimage.ServerConfig{ViewRadius: roadLength},
	}, host.Config{Addr: "localhost:0", Logger: slog.New(slog.DiscardHandler)}, cluster.Config{})
	if err != nil {
		return err
	}
	return world.Run(ctx)
}

func main() {
	m := &market{closing: time.Now().Add(10 * time.Second)}
	ctx, cancel := context.WithDeadline(context.Background(), m.closing.Add(4*time.Second))
	err := m.run(ctx)
	if cancel(); err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%d coins of %d, after %d crashes\n", m.total(), 2*merchantsEach*coinsEach, m.crashes.Load())
}
