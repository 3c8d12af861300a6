//go:build !race

package lockstep_test

const marathonTicks = 100_000
