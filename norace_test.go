//go:build !race

package afterimage_test

import "testing"

func skipIfRacing(*testing.T) {}
