package link

import "testing"

func TestBudgetKeepsToItsLimitAndSavesUpNoBurst(t *testing.T) {
	b, now, sent := Budget{Limit: 10_000}, start, 0
	for range 200 {
		now = now.Add(50 * ms)
		for b.Refill(new(Path), 0, now, 50*ms, true); b.Open(); sent += 1200 {
			b.Spend(1200)
		}
	}
	if sent < 100_000 || sent > 100_000+1200 {
		t.Errorf("sent %d bytes in 10 s", sent)
	}
	b.Refill(new(Path), 0, now.Add(60_000*ms), 50*ms, false)
	if b.Allowance() != 500 {
		t.Errorf("after a pause it allows %d bytes, and an interval's worth is 500", b.Allowance())
	}
}

func TestBudgetAllowsNothingWhileTooMuchIsInFlight(t *testing.T) {
	var b Budget
	b.Refill(new(Path), 2*startRate, start, 50*ms, true)
	if b.Allowance() != 0 {
		t.Errorf("it allows %d bytes", b.Allowance())
	}
}
