package test

import (
	"bytes"
	"crypto/sha256"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/geom"
	"github.com/afterimage/afterimage/nettest"
)

// randomBits returns what an entity costs a tick if all of its motion is drawn afresh in each.
func randomBits[T any](t *testing.T, draw func(*game[T]) T) float64 {
	const count, seconds = 100, 3
	g := newGame[T](t, setup{profile: nettest.Clean})
	for range count {
		g.Spawn(draw(g))
	}
	g.network.Step = func(*afterimage.Step) {
		for _, v := range g.All() {
			*v = draw(g)
		}
	}
	p := g.join()
	g.run(2 * second)
	return 8 * float64(g.bytesIn(p, seconds*second)) / (count * seconds * 20)
}

func TestRandomMotionCostsLittleMoreThanBitPacking(t *testing.T) {
	type bounded struct {
		Pos geom.Vec3 `net:"position,min=-500,max=500,bits=16"`
		Yaw float32   `net:"angle,bits=9"`
	}
	type unbounded struct {
		Pos geom.Vec3 `net:"position,step=0.01"`
	}
	cube := func(r *rand.Rand, side float32) geom.Vec3 {
		return geom.Vec3{X: r.Float32() - 0.5, Y: r.Float32() - 0.5, Z: r.Float32() - 0.5}.Scale(side)
	}
	between(t, "bits within bounds", randomBits(t, func(g *game[bounded]) bounded {
		return bounded{cube(g.random, 1000), 6.28 * g.random.Float32()}
	}), 57*0.99, 57*1.05)
	between(t, "bits in an undeclared cube of 2^16 steps", randomBits(t, func(g *game[unbounded]) unbounded {
		return unbounded{cube(g.random, 655.36)}
	}), 48*0.99, 48*1.05)
}

func TestStringsAndBytesAreCompressedWhenThatIsSmaller(t *testing.T) {
	type sign struct {
		Text string `net:"len=2000"`
		Data []byte `net:"len=2000"`
	}
	g := newGame[sign](t, setup{})
	p := g.join()
	cost := func(s sign) int64 {
		e := g.Spawn(s)
		sent := g.bytesIn(p, second)
		equal(t, "text", p.find(e).Text, s.Text)
		equal(t, "data", string(p.find(e).Data), string(s.Data))
		return sent
	}
	between(t, "bytes for text", cost(sign{Text: strings.Repeat("mind the gap ", 150)}), 1, 150)
	between(t, "bytes for a pattern", cost(sign{Data: bytes.Repeat([]byte{1, 2, 3, 4}, 500)}), 1, 150)
	between(t, "bytes for noise", cost(sign{Data: g.noise(2000)}), 2000, 2100)
}

// Far movers make coding ahead not worth while, and news for an owner keeps slots from going by the history.
func TestShortCutsDoNotAlterAPayload(t *testing.T) {
	skipIfRacing(t)
	type walker struct {
		Pos  geom.Vec3 `net:"position,step=0.01"`
		Ammo uint16    `net:"owner"`
	}
	digest := func(profile nettest.Profile, far int, ammo uint16) []byte {
		g := newGame[walker](t, setup{server: afterimage.ServerConfig{ViewRadius: 30}, profile: profile})
		p, owner, sum := g.join(), g.join(), sha256.New()
		owner.Peer().LookFrom(at(-1000))
		tap(p.Down, func(payload []byte) { sum.Write(payload) })
		var near []afterimage.Entity
		for range 60 {
			near = append(near, g.SpawnFor(owner.Peer(), walker{Pos: g.somewhere(30)}))
		}
		for range far {
			g.Spawn(walker{Pos: at(1000)})
		}
		g.network.Step = func(s *afterimage.Step) {
			for _, w := range g.All() {
				w.Pos.Y += w.Pos.X / 1000 * float32(int(w.Pos.X/1000))
			}
			for i, e := range near {
				// Walks and rests of many lengths, and stretches of steps at every third tick.
				w, phase := g.edit(e), (s.Tick+int64(7*i))/int64(12+2*i)
				if w.Ammo += ammo; phase%2 == 0 || phase%4 == 1 && i%3 == 0 && s.Tick%3 == 0 {
					w.Pos.X += float32(1-phase%4) * 0.1
				}
			}
		}
		g.run(20 * second)
		return sum.Sum(nil)
	}
	for _, profile := range []nettest.Profile{nettest.Clean, nettest.Average, nettest.Bad} {
		want := digest(profile, 0, 0)
		equal(t, "digest without coding ahead", digest(profile, 600, 0), want)
		equal(t, "digest without shared records", digest(profile, 0, 1), want)
	}
}
