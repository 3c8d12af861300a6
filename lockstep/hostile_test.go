package lockstep_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/transport/netsim"
	"github.com/afterimage/afterimage/lockstep"
	"github.com/afterimage/afterimage/nettest"
)

// A garbler damages some of what it sends.
type garbler struct {
	*netsim.Conn
	random *rand.Rand
	oneIn  int
}

func (g garbler) Send(payload []byte) {
	if g.oneIn > 0 && g.random.IntN(g.oneIn) == 0 {
		payload = bytes.Clone(payload)
		switch at := g.random.IntN(len(payload)); g.random.IntN(3) {
		case 0:
			payload = payload[:at]
		case 1:
			payload[at] = byte(g.random.Uint32())
		case 2:
			payload = append(append(payload[:at:at], bytes.Repeat([]byte{0xff}, g.random.IntN(10))...), payload[at:]...)
		}
	}
	g.Conn.Send(payload)
}

func TestDamagedPacketsEitherWayHarmOnlyTheirOwnConnection(t *testing.T) {
	m := newMatch(t, nettest.Average, lockstep.RelayConfig{Seats: 3, StartWith: 2})
	a, b := m.join(0, rollback), m.join(1, config{})
	m.run(time.Second)
	random, now, refused := rand.New(rand.NewPCG(1, 2)), m.Now(), 0
	for round := range marathonTicks / 200 {
		input := func(tick int64) Pad { return pressed(2, tick) }
		client := must(lockstep.NewClient(pads, new(ledger), config{MaxPrediction: 4, Input: input}))
		up, down := netsim.NewLink(netsim.Profile{}, 1), netsim.NewLink(netsim.Profile{}, 2)
		relayEnd, clientEnd := netsim.Connect(&now, up, down)
		oneIn := 2 + random.IntN(30)
		m.relay.Accept(garbler{relayEnd, random, oneIn * (round % 2)}, 2)
		err := client.Start(garbler{clientEnd, random, oneIn * (1 - round%2)}, must(m.relay.Greet(client.Hello())))
		for frame := 0; frame < 2*rate && err == nil; frame++ {
			if desync, ok := errors.AsType[*lockstep.Desync](m.Run(time.Second / rate)); ok && desync.Differ[0] != 2 {
				t.Fatal(desync)
			}
			now = m.Now()
			err = client.Update(now)
		}
		if err != nil {
			refused++
		}
		client.Close()
	}
	_ = m.Run(2 * time.Second)
	for i := range a.game.record {
		a.game.record[i].forged = false // a damaged input may still be a valid one
	}
	for i := range b.game.record {
		b.game.record[i].forged = false
	}
	if m.agree(a, b); refused == 0 || a.count(0, lockstep.Stalled)+a.count(1, lockstep.Stalled) > 0 {
		t.Errorf("%d connections were ended, or an honest player stalled", refused)
	}
}
