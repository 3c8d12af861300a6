package input

import "testing"

func TestAgeAddsTheWaitOnTheClientToTheLateness(t *testing.T) {
	var q Queue
	offer(&q, 0, 100, 100, 'a')
	q.AddPress(0, &Entry{Tick: 90, Waited: 30}, 100)
	press, _ := q.Take(0, 100)
	if age, early := press.Age(100), press.Age(50); age != 40 || early != 0 {
		t.Errorf("the age is %d, and %d before it was made", age, early)
	}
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
