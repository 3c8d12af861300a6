//go:build !amd64

package codec

var useKernel = false

func locate(*vector)                                 {}
func fetchRows(*vector)                              {}
func loadTimings(*kernel, *vector)                   {}
func loadColumns(*vector, *[4]column, int)           {}
func forecastMotion(*kernel, *axes, *column, *coded) {}
func compose(*kernel, *vector, *coded, int)          {}
