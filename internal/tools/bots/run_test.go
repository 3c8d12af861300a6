package bots_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage"
	"github.com/afterimage/afterimage/connect"
	"github.com/afterimage/afterimage/host"
	"github.com/afterimage/afterimage/internal/protocol/wire"
	"github.com/afterimage/afterimage/internal/schema"
	"github.com/afterimage/afterimage/internal/tools/bots"
	"github.com/afterimage/afterimage/internal/transport/pipe"
)

// playLocally runs bots against a plaza in virtual time. before runs ahead of each tick.
func playLocally(t *testing.T, config bots.Config, before func(p *plaza, tick int)) (p *plaza, r *bots.Report) {
	synctest.Test(t, func(t *testing.T) {
		p = newPlaza(t, 50)
		config.Open = func(_ context.Context, hello []byte) (afterimage.Conn, []byte, error) {
			welcome, err := p.Greet(hello)
			near, far := pipe.New()
			p.Accept(far, nil)
			return near, welcome, err
		}
		ctx, stop := context.WithCancel(t.Context())
		stopped := make(chan struct{})
		go func() {
			defer close(stopped)
			for tick, pacer := 1, host.NewPacer(p.TickRate()); pacer.Wait(ctx) == nil; tick++ {
				before(p, tick)
				p.Tick(time.Now(), p.step)
			}
		}()
		var err error
		r, err = bots.Run(ctx, config)
		time.Sleep(time.Second)
		stop()
		<-stopped
		check(t, err)
	})
	return p, r
}

func TestBotsPlayAndChurn(t *testing.T) {
	config := bots.Config{Bots: 5, Duration: 30 * time.Second, Ramp: time.Second, Stay: 10 * time.Second}
	p, r := playLocally(t, config, func(*plaza, int) {})
	check(t, r.Err())
	if p.joins < 10 || p.joins > 25 || p.leaves != p.joins || r.Join.Count < p.joins-1 || r.Load.Count == 0 {
		t.Errorf("%d joined and %d left, and the report is\n%v", p.joins, p.leaves, r)
	}
	if p.steered < 2500 || p.guessed > p.steered/20 || p.presses < 30 || p.presses > 150 || p.Faults() > 0 {
		t.Errorf("%d inputs steered, %d were guessed and %d were presses", p.steered, p.guessed, p.presses)
	}
	if r.Updates < 100 || r.Messages == 0 || r.Upload == 0 || r.Download.Median == 0 || r.Stalls.Count > 0 ||
		r.Loss.Worst > 0 || r.Delay.Median < 50 || r.Delay.Median > 120 {
		t.Errorf("the report is\n%v", r)
	}
}

func TestStallsAndDropsAreReported(t *testing.T) {
	_, r := playLocally(t, bots.Config{Bots: 3, Duration: 10 * time.Second}, func(p *plaza, tick int) {
		if tick == 40 {
			time.Sleep(time.Second)
		}
		for peer := range p.Peers() {
			if tick == 100 {
				peer.Kick("closing \x1b[2J time")
			}
		}
	})
	text := r.String()
	if r.Stalls.Count != 3 || r.Stalls.Worst < 1000 || r.Stalls.Worst > 1100 || r.Drops.Total() != 3 || r.Join.Count != 6 ||
		r.Err() == nil || !strings.Contains(text, "closing") || strings.Contains(text, "\x1b") {
		t.Errorf("the report is\n%s", text)
	}
}

func TestRefusalsAreReported(t *testing.T) {
	h, stop := newPlaza(t, 1).serve(t, host.Config{
		Authenticate: func(*http.Request) (any, error) { return nil, errors.New("members only") },
	})
	defer stop()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	open, attempts := bots.Dialing(connect.Dialer{}, h.URL()), 0
	r, err := bots.Run(ctx, bots.Config{
		Bots: 1, Duration: time.Minute,
		Open: func(ctx context.Context, hello []byte) (afterimage.Conn, []byte, error) {
			if attempts++; attempts == 2 {
				cancel()
			}
			return open(ctx, hello)
		},
	})
	check(t, err)
	if r.Refusals.Total() != 1 || r.Err() == nil || !strings.Contains(r.String(), "members only") {
		t.Errorf("the report is\n%v", r)
	}
}

const bit, ref = `{"kind":"bool","max":"1"}`, `{"kind":"ref"}`

func array(n int, elem string) string {
	return fmt.Sprintf(`{"kind":"array","len":%d,"elem":%s}`, n, elem)
}

func named(fields []string) string {
	for i, f := range fields {
		fields[i] = fmt.Sprintf(`{"name":"F%d",%s`, i, f[1:])
	}
	return `"fields":[` + strings.Join(fields, ",") + `]}`
}

func structOf(fields ...string) string { return `{"kind":"struct",` + named(fields) }

func typeOf(name string, fields ...string) string { return `{"name":"` + name + `",` + named(fields) }

// runOn runs bots in virtual time, against a server that gives a welcome and then stays silent.
func runOn(t *testing.T, count int, types string) (err error) {
	welcome := fmt.Appendf(nil, `{"protocol":%d,"sendRate":20,"maxDatagram":1150,"schema":{"tickRate":20,%s}}`,
		wire.Version, types)
	if !json.Valid(welcome) {
		t.Fatalf("%s is not JSON", welcome)
	}
	synctest.Test(t, func(t *testing.T) {
		_, err = bots.Run(t.Context(), bots.Config{
			Bots: count, Duration: time.Second,
			Open: func(context.Context, []byte) (afterimage.Conn, []byte, error) {
				near, _ := pipe.New()
				return near, welcome, nil
			},
		})
	})
	return err
}

func TestAShortWelcomeCostsABotLittleMemory(t *testing.T) {
	const count, choice = 20, `{"kind":"choice","tables":["t"],"max":"10000"}`
	huge := array(1e6, structOf(bit, `{"kind":"bytes"}`, `{"kind":"bytes"}`, `{"kind":"bytes"}`))
	for name, types := range map[string]string{
		"large entities and messages": `"entities":[` + typeOf("A", huge) + `,` + typeOf("B", huge, huge) + `],` +
			`"channels":[""],"messages":[{"delivery":"` + string(schema.Reliable) + `","sender":"` + string(schema.Anyone) +
			`","body":` + typeOf("M", huge) + `}]`,
		"an empty map of large values": `"inputs":[` + typeOf("I", `{"kind":"map","key":`+bit+`,"elem":`+huge+`}`) + `]`,
		"a table that many inputs use": `"tables":[{"name":"t","entries":[""` + strings.Repeat(`,""`, 9999) + `]}],` +
			`"inputs":[` + typeOf("I", slices.Repeat([]string{array(16, choice)}, 4)...) + `]`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		check(t, runOn(t, count, types))
		runtime.ReadMemStats(&after)
		if each := (after.TotalAlloc - before.TotalAlloc) / count; each > 512<<10 {
			t.Errorf("with %s, a bot allocates %d bytes", name, each)
		}
	}
}

func TestABadWelcomeEndsTheRun(t *testing.T) {
	entity := func(field string) string { return `"entities":[` + typeOf("T", field) + `]` }
	const takesNoBits = `{"kind":"int","min":"-70000","max":"-70000"}`
	var manyInputs []string
	for i := range 65 {
		manyInputs = append(manyInputs, typeOf(fmt.Sprint(i), bit))
	}
	deep := bit
	for range 20 {
		deep = array(1, deep)
	}
	for _, c := range [][2]string{
		{`"entities":[null]`, "null"},
		{`"tickRate":0`, "tick rate"},
		{`"tickRate":10`, "send rate"},
		{`"messages":[{"body":{},"delivery":"` + string(schema.Reliable) + `","sender":"` + string(schema.Anyone) + `","channel":3}]`, "channel"},
		{`"channels":[""],"messages":[{}]`, "null"},
		{`"inputs":[` + typeOf("I", `{"kind":"string","len":500}`) + `]`, "over 128 bytes"},
		{`"inputs":[` + strings.Join(manyInputs, ",") + `]`, "64 input types"},
		{`"inputs":[` + typeOf("I", array(1000, structOf(append(slices.Repeat([]string{takesNoBits}, 20), bit)...))) + `]`, "in memory"},
		{entity(`{"kind":"gas"}`), "unknown"},
		{entity(`{"kind":"array","len":2}`), "members"},
		{entity(`{"kind":"map","len":2,"elem":` + bit + `}`), "members"},
		{entity(`{"kind":"struct","len":2}`), "length"},
		{entity(`{"kind":"int","min":"2","max":"1"}`), "min"},
		{entity(`{"kind":"float","dims":1000000000,"precision":32}`), "components"},
		{entity(`{"kind":"float","dims":1,"precision":-32}`), "precision"},
		{entity(`{"kind":"angle","dims":1,"precision":32,"bits":-1}`), "bits"},
		{entity(`{"kind":"rotation","dims":4,"precision":32,"scale":{"step":1}}`), "rounding"},
		{entity(`{"kind":"float","dims":4,"precision":32,"role":"position"}`), "role"},
		{entity(deep), "deep"},
		{entity(array(1e8, `{"kind":"struct"}`)), "fields and array elements"},
		{entity(array(3, `{"kind":"struct"}`)), "carry nothing"},
		{entity(array(1e5, array(1e5, bit))), "MiB"},
		{entity(array(1e5, ref)), "references"},
		{entity(array(6e4, structOf(ref, `{"kind":"struct"}`))), "fields and array elements"},
	} {
		err := runOn(t, 2, c[0])
		if err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.120s gives %v, want %q", c[0], err, c[1])
		}
	}
}
