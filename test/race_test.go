//go:build race

package test

import "testing"

func skipIfRacing(t *testing.T) { t.Skip("too long under the race detector") }
