package record_test

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/afterimage/afterimage/record"
)

// A disk takes bytes up to its capacity, if it has one, and notes its size at each Sync. Writes wait while it is stuck.
type disk struct {
	data     []byte
	capacity int
	synced   []int
	stuck    chan struct{}
}

func (d *disk) Write(data []byte) (int, error) {
	if d.stuck != nil {
		<-d.stuck
	}
	if room := d.capacity - len(d.data); d.capacity > 0 && len(data) > room {
		d.data = append(d.data, data[:room]...)
		return room, syscall.ENOSPC
	}
	d.data = append(d.data, data...)
	return len(data), nil
}

func (d *disk) Sync() error {
	d.synced = append(d.synced, len(d.data))
	return nil
}

// lastTick is the last that must open if the disk holds only so many good bytes of a recording of so many ticks.
func (d *disk) lastTick(good int, ticks int64) int64 {
	seconds, _ := slices.BinarySearch(d.synced, good+1)
	return min(int64(seconds)*rate, ticks)
}

// expectDamaged checks a file that is good up to a byte. It plays each length of recording once.
func (d *disk) expectDamaged(t *testing.T, file []byte, good int, played map[time.Duration]bool) {
	t.Helper()
	const ticks = 30
	last := d.lastTick(good, ticks)
	r, err := read(file)
	if last == 0 {
		if err == nil {
			t.Fatalf("a file with %d good bytes, under a second, opened", good)
		}
		return
	}
	check(t, err)
	if !errors.Is(r.Damage(), record.ErrDamaged) || r.Duration() != timeOf(last) {
		t.Fatalf("%d good bytes give %v, want %v; the damage is %v", good, r.Duration(), timeOf(last), r.Damage())
	}
	if !played[r.Duration()] {
		played[r.Duration()] = true
		_, p := play(t, file, record.Viewer{})
		expectAll(t, p, 1, last)
	}
}

func threeSeconds(t *testing.T) *disk {
	d, v := &disk{}, newVoyage(t, rate)
	r := v.record(t, d, 0)
	v.run(t, 30)
	check(t, r.Close())
	return d
}

func TestCutAtAnyByteOpensToTheLastWholeSecond(t *testing.T) {
	d, played := threeSeconds(t), map[time.Duration]bool{}
	for size := range d.data {
		d.expectDamaged(t, d.data[:size], size, played)
	}
	equal(t, "lengths played", len(played), 3)
}

func TestAnyFlippedByteIsReported(t *testing.T) {
	d, played := threeSeconds(t), map[time.Duration]bool{}
	for at := range d.data {
		file := slices.Clone(d.data)
		file[at] ^= 1 << (at % 8)
		d.expectDamaged(t, file, at, played)
	}
}

func TestMisplacedAndStrayBytesAreReported(t *testing.T) {
	d, played := threeSeconds(t), map[time.Duration]bool{}
	d.expectDamaged(t, slices.Concat(d.data[:d.synced[0]], d.data[d.synced[1]:]), d.synced[0], played)
	d.expectDamaged(t, slices.Concat(d.data[:d.synced[1]], make([]byte, 4096)), d.synced[1], played)
	d.expectDamaged(t, slices.Concat(d.data, []byte{0}), len(d.data), played)

	for file, want := range map[string]string{"t,id,x,y,z\n0,1,0,0,0": "not an", "AFTERIMG\x02\x00\x00\x00": "version 2"} {
		if _, err := read([]byte(file)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v", file, err)
		}
	}
}

func TestDamageAfterOpeningIsReported(t *testing.T) {
	d := threeSeconds(t)
	_, p := play(t, d.data, record.Viewer{})
	d.data[d.synced[2]-10]++
	if err := p.Update(time.Hour); !errors.Is(err, record.ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestASecondIsOnDiskAsSoonAsItIsOver(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, v := &disk{}, newVoyage(t, rate)
		defer v.record(t, d, 0).Close()
		v.run(t, 2*rate)
		synctest.Wait()
		equal(t, "the sizes at each sync", d.synced[1:], []int{len(d.data)})
		_, p := play(t, d.data, record.Viewer{})
		expectAll(t, p, 1, 2*rate)
	})
}

func TestAFullDiskEndsTheRecordingLoudly(t *testing.T) {
	whole := threeSeconds(t)
	for _, capacity := range []int{5, 200, whole.synced[0] + 1, whole.synced[2] - 1} {
		synctest.Test(t, func(t *testing.T) {
			d, v := &disk{capacity: capacity}, newVoyage(t, rate)
			r := v.record(t, d, 0)
			v.run(t, 30)
			synctest.Wait()
			if err := r.Err(); !errors.Is(err, syscall.ENOSPC) || !strings.Contains(v.log.String(), "has failed") {
				t.Fatalf("the error is %v, and the log %q", err, &v.log)
			}
			v.run(t, 5)
			if err := r.Close(); !errors.Is(err, syscall.ENOSPC) {
				t.Fatalf("Close gives %v", err)
			}
			whole.expectDamaged(t, d.data, capacity, map[time.Duration]bool{})
		})
	}
}

func TestAStuckDiskLeavesAGapAndNeverHoldsUpTheTick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, v := &disk{stuck: make(chan struct{})}, newVoyage(t, rate)
		recorder := v.record(t, d, 3000)
		v.run(t, 3)
		check(t, recorder.Err())
		v.run(t, 27) // the turret goes while nothing is recorded
		if err := recorder.Err(); !errors.Is(err, record.ErrGap) {
			t.Fatalf("got %v", err)
		}
		close(d.stuck)
		for range rate {
			synctest.Wait()
			v.run(t, 1)
		}
		if err := recorder.Close(); !errors.Is(err, record.ErrGap) || !strings.Contains(v.log.String(), "has a gap") {
			t.Fatalf("the error is %v, and the log %q", err, &v.log)
		}

		r, p := play(t, d.data, record.Viewer{})
		check(t, r.Damage())
		gaps := r.Gaps()
		if len(gaps) != 1 || gaps[0].From < timeOf(3) || gaps[0].From > timeOf(9) || gaps[0].To != timeOf(31) {
			t.Fatalf("the gaps are %v", gaps)
		}
		check(t, p.Update(timeOf(30)))
		expectTick(t, p, 1+int64(gaps[0].From/tickTime))
		check(t, p.Update(tickTime))
		expectAll(t, p, 31, 40)
	})
}

func TestAGapAtTheEndIsMarked(t *testing.T) {
	d, v := &disk{stuck: make(chan struct{})}, newVoyage(t, rate)
	recorder := v.record(t, d, 1)
	v.run(t, 5)
	close(d.stuck)
	if err := recorder.Close(); !errors.Is(err, record.ErrGap) {
		t.Fatalf("got %v", err)
	}
	r, err := record.Read(bytes.NewReader(d.data), int64(len(d.data)))
	check(t, err)
	equal(t, "the gaps", r.Gaps(), []record.Gap{{0, timeOf(5)}})
}
