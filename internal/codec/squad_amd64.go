package codec

// wideMeasure is gather and windowShape.measure, for one lane of a quad. It adds to the vector's sums, or starts them.
//
//go:noescape
func wideMeasure(s *Squad, a *squadAxis, q *quad, lane int, spare uint, add bool)

// widePool is the part of fromStream that the axes share. It drops the members that fromNoise might take over.
//
//go:noescape
func widePool(s *Squad)

// wideForecast is the rest of fromStream, and then Axis.forecast and Axis.mayHalt.
//
//go:noescape
func wideForecast(s *Squad, a *squadAxis)

// wideSurprise is Coder.axis, up to the symbol, for the members in s.set. It drops those that are hopeless.
//
//go:noescape
func wideSurprise(s *Squad, a *squadAxis, spare uint, span int64)

// wideWakeChance is Outlook.wakeChance.
//
//go:noescape
func wideWakeChance(s *Squad)
