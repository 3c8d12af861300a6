package codec

import "golang.org/x/sys/cpu"

//go:generate go run -C asm . ../kernel_amd64.s

// useKernel is turned off by GODEBUG=cpu.avx2=off.
var useKernel = cpu.X86.HasAVX2

// locate sets at.
//
//go:noescape
func locate(v *vector)

// fetchRows asks for the memory that loadColumns will read.
//
//go:noescape
func fetchRows(v *vector)

// loadTimings is timing.set. It also looks up the weights, and resets the missTracker.
//
//go:noescape
func loadTimings(k *kernel, v *vector)

// loadColumns transposes four lanes of the rows, from the given one on.
//
//go:noescape
func loadColumns(v *vector, into *[4]column, lane int)

// forecastMotion is one turn of the loop in Coder.motions. It reads and fills an element for each axis.
//
//go:noescape
func forecastMotion(k *kernel, a *axes, first *column, into *coded)

// compose is SymbolCoder.Residual for so many axes.
//
//go:noescape
func compose(k *kernel, v *vector, first *coded, count int)
