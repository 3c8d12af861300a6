//go:build race

package test

import "testing"

// skipIfRacing is for long tests in which the race detector would find nothing new, such as those on one goroutine.
func skipIfRacing(t *testing.T) { t.Skip("too long under the race detector") }
