package input

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/afterimage/afterimage/internal/protocol/clock"
	"github.com/afterimage/afterimage/internal/protocol/uplink"
)

// offer gives a queue an input as a server does, and reports whether it was taken and whether it was late.
func offer(q *Queue, kind int, tick, next int64, value byte) (taken, late bool) {
	if !q.Wants(kind, tick, 0, next) {
		return false, false
	}
	q.Add(kind, &Entry{Tick: tick, Packed: []byte{value}}, next)
	return true, tick < next
}

func offerPress(q *Queue, number uint8, kind int, tick, next int64, value byte) {
	if q.WantsPress(number) {
		q.AddPress(kind, &Entry{Tick: tick, Packed: []byte{value}}, next)
	}
}

func expect(t *testing.T, q *Queue, kind int, tick int64, want byte, wantSource Source) {
	t.Helper()
	var got byte
	e, source := q.Take(kind, tick)
	if e != nil {
		got = e.Packed[0]
	}
	if got != want || source != wantSource {
		t.Fatalf("type %d, tick %d: got %q from source %d, want %q from %d", kind, tick, got, source, want, wantSource)
	}
}

func TestEarlyInputsWaitForTheirTicks(t *testing.T) {
	var q Queue
	offer(&q, 0, 12, 10, 'b')
	offer(&q, 0, 11, 10, 'a')
	expect(t, &q, 0, 10, 0, Nothing)
	expect(t, &q, 0, 11, 'a', OnTime)
	expect(t, &q, 1, 11, 0, Nothing)
	expect(t, &q, 0, 12, 'b', OnTime)
}

func TestAMissingInputIsGuessedFromTheLast(t *testing.T) {
	var q Queue
	offer(&q, 0, 1, 1, 'a')
	offer(&q, 0, 2, 1, 'b')
	expect(t, &q, 0, 1, 'a', OnTime)
	expect(t, &q, 0, 2, 'b', OnTime)
	for tick := int64(3); tick < 3*maxAhead; tick++ { // through the ring, whose old entries must not come back
		expect(t, &q, 0, tick, 'b', Guessed)
	}
}

func TestALateInputIsOnlyTheNextGuess(t *testing.T) {
	var q Queue
	if taken, late := offer(&q, 0, 9, 10, 'b'); !taken || !late {
		t.Fatalf("taken: %v, late: %v", taken, late)
	}
	if taken, _ := offer(&q, 0, 8, 10, 'a'); taken {
		t.Fatal("an older input replaced a newer")
	}
	expect(t, &q, 0, 10, 'b', Guessed)
	if _, late := offer(&q, 0, 11, 11, 'c'); late {
		t.Fatal("an input for the next tick was late")
	}
	expect(t, &q, 0, 11, 'c', OnTime)
}

func TestARepeatedInputIsIgnored(t *testing.T) {
	var q Queue
	offer(&q, 0, 5, 5, 'a')
	offer(&q, 0, 5, 5, 'x')
	expect(t, &q, 0, 5, 'a', OnTime)
	if taken, _ := offer(&q, 0, 5, 6, 'x'); taken {
		t.Fatal("the repeat of an input that has run was taken for a late one")
	}
}

func TestAnInputFromTooFarAheadDisplacesNone(t *testing.T) {
	var q Queue
	offer(&q, 0, 10, 10, 'a')
	offer(&q, 0, 10+maxAhead, 10, 'x')
	offer(&q, 0, 9+maxAhead, 10, 'b')
	expect(t, &q, 0, 10, 'a', OnTime)
	expect(t, &q, 0, 9+maxAhead, 'b', OnTime)
}

func TestAQueueCopiesWhatItIsGiven(t *testing.T) {
	var q Queue
	scratch := Entry{Tick: 1, Packed: []byte{'a'}, Refs: []uint64{7}}
	q.Add(0, &scratch, 1)
	q.AddPress(0, &scratch, 1)
	scratch.Packed[0], scratch.Refs[0] = 'x', 8
	for _, tick := range []int64{1, 2} { // the press, and then the input as a guess
		if e, _ := q.Take(0, tick); e.Packed[0] != 'a' || e.Refs[0] != 7 {
			t.Errorf("tick %d: got %+v", tick, e)
		}
	}
}

func TestAPressWaitsForItsTickAndIsNeverGuessed(t *testing.T) {
	var q Queue
	offer(&q, 0, 1, 1, 'a')
	offerPress(&q, 1, 0, 2, 1, 'P')
	offerPress(&q, 2, 0, 2, 1, 'Q')
	expect(t, &q, 0, 1, 'a', OnTime)
	expect(t, &q, 0, 2, 'P', Pressed)
	expect(t, &q, 0, 3, 'Q', Pressed)
	expect(t, &q, 0, 4, 'a', Guessed)
}

func TestPressesRunOnceAndInOrderAcrossTheWrap(t *testing.T) {
	const presses, kinds = 700, 2
	type packet struct{ first, end int } // the presses that it repeats
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		var q Queue
		q.TakeOver(&Backlog{Run: 250}, 1)
		var underWay []packet
		var made []int64 // the tick of each press
		ran := 0
		for tick := int64(1); ran < presses; tick++ {
			if tick > 20*presses {
				t.Fatalf("seed %d: only %d presses ran", seed, ran)
			}
			if len(made) < presses && len(made)-ran < 20 {
				made = append(made, tick)
			}
			for range random.IntN(3) { // lost, sent or doubled
				underWay = slices.Insert(underWay, random.IntN(len(underWay)+1), packet{ran + random.IntN(2), len(made)})
			}
			for len(underWay) > 3 {
				for i := underWay[0].first; i < underWay[0].end; i++ {
					offerPress(&q, uint8(251+i), i%kinds, made[i], tick, byte(i))
				}
				underWay = underWay[1:]
			}
			for kind := range kinds {
				offer(&q, kind, tick, tick, 0)
				if e, source := q.Take(kind, tick); source == Pressed {
					if e.Packed[0] != byte(ran) || kind != ran%kinds {
						t.Fatalf("seed %d: press %d ran as type %d in place of %d", seed, e.Packed[0], kind, ran)
					}
					ran++
				}
			}
			if q.Run != uint8(250+ran) {
				t.Fatalf("seed %d: Run is %d after %d presses", seed, q.Run, ran)
			}
		}
	}
}

func TestWaitingPressesAreBoundedInCountAndTime(t *testing.T) {
	var q Queue
	offer(&q, 0, 1, 1, 'a')
	for number := range uint8(uplink.MaxPresses + 1) {
		offerPress(&q, number+1, 0, math.MaxInt64, 1, 'P')
	}
	for tick := range int64(maxAhead + 2*uplink.MaxPresses) {
		q.Take(0, tick+1)
	}
	if q.Run != uplink.MaxPresses || !q.WantsPress(uplink.MaxPresses+1) {
		t.Fatalf("%d presses ran; the one without room must be wanted again", q.Run)
	}
}

func TestTheMarginRisesOnceARoundTripAndFallsSlowly(t *testing.T) {
	cadence := clock.Cadence{TickRate: 100, SendRate: 100}
	var q Queue
	tick := int64(1000)
	run := func(ticks int, late bool) time.Duration {
		for range ticks {
			tick++
			var timing Timing
			if late {
				timing.Note(1)
			}
			q.AdjustMargin(cadence, tick, &timing, 100*time.Millisecond)
		}
		return cadence.Duration(q.Margin)
	}
	if margin := run(10, true); margin < marginRise*9/10 || margin > marginRise {
		t.Errorf("a round trip of late inputs gave %v, want one rise", margin)
	}
	if margin := run(1000, true); margin < maxMargin-marginRise || margin > maxMargin {
		t.Errorf("always late gave %v, want about %v", margin, maxMargin)
	}
	if margin := run(marginFall, false); margin < maxMargin-2*marginRise || margin > maxMargin-marginRise*9/10 {
		t.Errorf("got %v, want one rise undone", margin)
	}
	if margin := run(10_000, false); margin != 0 {
		t.Errorf("never late gave %v", margin)
	}
}

func TestASuccessorCarriesOnFromABacklog(t *testing.T) {
	var old, successor Queue
	old.Margin = 2.5
	offer(&old, 1, 10, 10, 'a')
	offer(&old, 1, 12, 10, 'b')
	offer(&old, 1, 14, 10, 'c')
	offerPress(&old, 1, 1, 10, 10, 'P')
	offerPress(&old, 2, 1, 13, 10, 'Q')
	expect(t, &old, 1, 10, 'P', Pressed)

	successor.TakeOver(new(old.Backlog(10)), 11)
	offerPress(&successor, 1, 1, 10, 11, 'P') // the client repeats both
	offerPress(&successor, 2, 1, 13, 11, 'Q')
	expect(t, &successor, 0, 11, 0, Nothing)
	expect(t, &successor, 1, 11, 'a', Guessed)
	expect(t, &successor, 1, 12, 'b', OnTime)
	expect(t, &successor, 1, 13, 'Q', Pressed)
	expect(t, &successor, 1, 14, 'c', OnTime)
	if successor.Margin != 2.5 || successor.Run != 2 {
		t.Errorf("the margin is %v, and %d presses have run", successor.Margin, successor.Run)
	}
}

func TestInputsFromBeforeTheClientSetItsClockBackNoLongerCount(t *testing.T) {
	var q Queue
	give := func(tick int64, view float64, value byte) {
		if q.Wants(0, tick, view, 10) {
			q.Add(0, &Entry{Tick: tick, View: view, Packed: []byte{value}}, 10)
		}
	}
	for tick := int64(10); tick < 50; tick++ {
		give(tick, 5, 'a')
	}
	q.AddPress(0, &Entry{Tick: 49, View: 5, Packed: []byte{'p'}}, 10)
	expect(t, &q, 0, 10, 'a', OnTime)
	give(12, 6, 'b')
	give(12, 5, 'a') // an old packet that was overtaken
	give(50, 5, 'a')
	expect(t, &q, 0, 11, 'p', Pressed)
	expect(t, &q, 0, 12, 'b', OnTime)
	expect(t, &q, 0, 13, 'b', Guessed)
}
