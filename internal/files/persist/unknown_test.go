package persist

import (
	"reflect"
	"testing"
	"time"
)

func TestAnOlderReaderKeepsTheFieldsThatItLacks(t *testing.T) {
	type (
		gun    struct{ Ammo, Heat int }
		oldGun struct{ Ammo int }
		ship   struct {
			Gun   gun
			Holds map[string][]gun
			Fuel  float64
			Since time.Time
		}
		oldShip struct {
			Gun  oldGun
			Fuel float64
		}
	)
	pass := func(from, to any, earlier Unknown) Unknown {
		t.Helper()
		data, err := Marshal(from)
		unknown, readErr := NewReader(data).GetKeeping(reflect.ValueOf(to).Elem(), earlier)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		return unknown
	}
	sent := ship{gun{3, 4}, map[string][]gun{"aft": {{5, 6}}}, 0.5, time.Unix(7, 8).UTC()}
	var old, other oldShip
	unknown := pass(&old, &other, pass(&sent, &old, nil))
	other.Gun.Ammo, other.Fuel, sent.Gun.Ammo, sent.Fuel = 0, 2, 0, 2
	var back ship
	if left := pass(&other, &back, unknown); len(left) > 0 || !reflect.DeepEqual(back, sent) {
		t.Errorf("it came back as %+v, with %v unknown", back, left)
	}
}
