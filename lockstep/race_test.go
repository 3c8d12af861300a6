//go:build race

package lockstep_test

const marathonTicks = 6_000
