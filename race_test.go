//go:build race

package afterimage_test

import "testing"

func skipIfRacing(t *testing.T) { t.Skip("too long under the race detector") }
