package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// A vector points to the codec's.
type vector struct{ reg.Register }

func (v vector) at(name string) operand.Mem { return field(v.Register, "vector_"+name) }

// gap returns how far the i-th sample is before the last, in rows or in ticks.
func (v vector) gap(spacing string, i int) vec {
	if i == 0 {
		return load(v.at(spacing + "+spacings_lead"))
	}
	half := v.at(spacing + []string{"+spacings_low", "+spacings_high"}[(i-1)/4])
	return and(shiftRight(half, uint8((i-1)%4*8)), integer(0xff))
}

// lanes returns the address of a record's lanes, from the given lane on if there is one.
func (v vector) lanes(record int, lane reg.Register) reg.Register {
	const sliceBytes = 24
	pointer := asm.GP64()
	asm.MOVQ(v.at("lanes").Offset(sliceBytes*record), pointer)
	if lane != nil {
		asm.LEAQ(operand.Mem{Base: pointer, Index: lane, Scale: 4}, pointer)
	}
	return pointer
}

func (v vector) row(lanes reg.Register, record, sample int) operand.Mem {
	at := asm.GP64()
	asm.MOVLQZX(nth(v.at("at"), sample).Offset(4*record), at)
	return operand.Mem{Base: lanes, Index: at, Scale: 4}
}

func locate() {
	v := vector{begin("locate", "func(v *byte)", "v")[0]}
	row := load(v.at("newest"))
	place := func(sample int) {
		store(nth(v.at("at"), sample), binary(asm.VPMULLD, and(row, v.at("mask")), v.at("stride")))
	}
	place(maxBasis)
	for sample := range maxBasis {
		row = subInt(row, v.gap("rows", sample))
		place(sample)
	}
	end()
}

func fetchRows() {
	v := vector{begin("fetchRows", "func(v *byte)", "v")[0]}
	for record := range vectorSize {
		lanes := v.lanes(record, nil)
		for sample := range maxBasis + 1 {
			asm.PREFETCHT0(v.row(lanes, record, sample))
		}
	}
	end()
}

func loadTimings() {
	arguments := begin("loadTimings", "func(k, v *byte)", "k", "v")
	k, v := kernel{arguments[0]}, vector{arguments[1]}
	table, class := address(operand.NewDataAddr(operand.Symbol{Name: "·weights"}, 0)), load(v.at("class"))
	for i := range weightRows {
		store(nth(k.at("weights"), i), binary(asm.VPERMPS, class, nth(operand.Mem{Base: table}, i)))
	}
	unit := atLeast(toFloat(v.gap("ticks", 1)), 1)
	for i := 1; i < maxBasis; i++ {
		gap := toFloat(v.gap("ticks", i))
		store(nth(k.at("ended"), i), isZero(gap))
		store(nth(k.at("perGap"), i), div(unit, atLeast(gap, 1)))
	}
	lead := atMost(div(toFloat(v.gap("ticks", 0)), unit), 64)
	accelerated := scale(mul(lead, add(lead, float(1))), 0.5)
	store(k.at("lead"), lead)
	store(k.at("accelerated"), accelerated)
	store(k.at("growth"), add(k.weight("base"), mul(k.weight("linear"), lead), mul(k.weight("squared"), accelerated)))
	store(k.at("missed"), float(0))
	store(k.at("expected"), float(0))
	end()
}

func loadColumns() {
	arguments := begin("loadColumns", "func(v, into *byte, lane int)", "v", "into", "lane")
	v, into := vector{arguments[0]}, operand.Mem{Base: arguments[1]}
	var lanes [vectorSize]reg.Register
	for record := range lanes {
		lanes[record] = v.lanes(record, arguments[2])
	}
	for sample := range maxBasis + 1 {
		for i, lane := range transpose(func(record int) operand.Mem { return v.row(lanes[record], record, sample) }) {
			store(nth(into.Offset(i*columnBytes), sample), lane)
		}
	}
	end()
}
