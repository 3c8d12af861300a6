//go:build !race

package test

import "testing"

func skipIfRacing(*testing.T) {}
