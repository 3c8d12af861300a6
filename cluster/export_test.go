package cluster

import "time"

// SetWallClock replaces the process's, for the worlds that start afterwards.
func SetWallClock(now func() time.Time) { wallClock = now }
