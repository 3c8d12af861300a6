package input

import "testing"

func TestAPressWaitedAsLongAsItsViewLagsMoreThanUsual(t *testing.T) {
	var q Queue
	give := func(tick int64, view float64) {
		q.Add(0, &Entry{Tick: tick, View: view}, tick)
		q.Take(0, tick)
		q.TrackViewLag(0)
	}
	waits := func(what string, tick int64, view float64, want int64) {
		t.Helper()
		if got := q.Waited(0, &Entry{Tick: tick, View: view}, 4); got != want {
			t.Errorf("%s: waited %d ticks, want %d", what, got, want)
		}
	}
	waits("before any input", 100, 50, 46)
	give(100, 90)
	waits("within the noise", 101, 89.5, 0)
	waits("with a view from the future", 101, 500, 0)
	waits("after a freeze", 300, 90, 200)
	give(300, 90)
	waits("behind a stale input", 301, 90, 200)
	give(302, 292)
	for tick := int64(303); tick < 400; tick++ {
		give(tick, 292)
	}
	waits("while the view stands still", 400, 292, 0)
}

func TestExpiredPressesOfAnyTypeCountAsRunAndTakeNoTick(t *testing.T) {
	var q Queue
	for i := range uint8(10) {
		offerPress(&q, i+1, int(i%2), int64(i+1), 100, 'x')
	}
	offerPress(&q, 11, 0, 95, 100, 'P')
	offer(&q, 0, 100, 100, 'a')
	offer(&q, 1, 100, 100, 'b')
	q.DropPresses(func(_ int, press *Entry) bool { return press.Age(100) > 5 })
	expect(t, &q, 0, 100, 'P', Pressed)
	expect(t, &q, 1, 100, 'b', OnTime)
	if q.Run != 11 {
		t.Errorf("%d presses count as run", q.Run)
	}
}
