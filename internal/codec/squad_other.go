//go:build !amd64

package codec

// With no vector routines, every member is left to Delta.

func wideMeasure(*Squad, *squadAxis, *quad, int, uint, bool) {}
func widePool(s *Squad)                                      { s.live = 0 }
func wideForecast(*Squad, *squadAxis)                        {}
func wideSurprise(*Squad, *squadAxis, uint, int64)           {}
func wideWakeChance(*Squad)                                  {}
