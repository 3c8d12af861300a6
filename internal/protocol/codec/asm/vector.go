package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// This file lets the kernel be written as expressions. Each function emits instructions and returns their result.

// A vec is eight 32-bit numbers, in a register or in memory. A mask is one whose numbers are all ones or all zeros.
type vec = operand.Op

const vecBytes = 32

// begin starts a function, and returns its arguments in registers.
func begin(name, signature string, arguments ...string) (registers []reg.Register) {
	asm.Function(name)
	asm.Attributes(attr.NOSPLIT)
	asm.SignatureExpr(signature)
	for _, argument := range arguments {
		registers = append(registers, asm.Load(asm.Param(argument), asm.GP64()))
	}
	return registers
}

func end() {
	asm.VZEROUPPER()
	asm.RET()
}

// field names a struct's field by its offset in go_asm.h, such as "kernel_lead".
func field(pointer reg.Register, name string) operand.Mem {
	return operand.Mem{Symbol: operand.Symbol{Name: name}, Base: pointer}
}

func address(m operand.Mem) reg.Register {
	pointer := asm.GP64()
	asm.LEAQ(m, pointer)
	return pointer
}

func nth(first operand.Mem, n int) operand.Mem { return first.Offset(n * vecBytes) }

var constants = map[uint32]operand.Mem{}

func bitPattern(bits uint32) vec {
	if _, ok := constants[bits]; !ok {
		constants[bits] = asm.StaticGlobal(fmt.Sprintf("x%08x", bits))
		asm.DataAttributes(attr.RODATA | attr.NOPTR)
		for range vecBytes / 8 {
			asm.AppendDatum(operand.U64(uint64(bits)<<32 | uint64(bits)))
		}
	}
	return constants[bits]
}

func float(v float32) vec { return bitPattern(math.Float32bits(v)) }
func integer(v int32) vec { return bitPattern(uint32(v)) }

func broadcast(m operand.Mem) vec { return emit(asm.VBROADCASTSS, m) }

func load(v vec) vec {
	if operand.IsMem(v) {
		return emit(asm.VMOVUPS, v)
	}
	return v
}

func store(to operand.Mem, v vec) { asm.VMOVUPS(load(v), to) }

// emit gives an instruction a new register for its result.
func emit(instruction func(...operand.Op), operands ...vec) vec {
	out := asm.YMM()
	instruction(append(operands, out)...)
	return out
}

func binary(instruction func(...operand.Op), a, b vec) vec { return emit(instruction, b, load(a)) }

// add sums from the left, as Go does.
func add(sum vec, terms ...vec) vec {
	for _, term := range terms {
		sum = binary(asm.VADDPS, sum, term)
	}
	return sum
}

func sub(a, b vec) vec             { return binary(asm.VSUBPS, a, b) }
func mul(a, b vec) vec             { return binary(asm.VMULPS, a, b) }
func scale(a vec, by float32) vec  { return mul(a, float(by)) }
func div(a, b vec) vec             { return binary(asm.VDIVPS, a, b) }
func atMost(a vec, b float32) vec  { return binary(asm.VMINPS, a, float(b)) }
func atLeast(a vec, b float32) vec { return binary(asm.VMAXPS, a, float(b)) }
func abs(a vec) vec                { return and(a, bitPattern(1<<31-1)) }
func toFloat(a vec) vec            { return emit(asm.VCVTDQ2PS, a) }

func clamp(a vec, least, most float32) vec { return atMost(atLeast(a, least), most) }

func floorToInt(a vec) vec {
	const down = 9
	out := asm.YMM()
	asm.VROUNDPS(operand.U8(down), a, out)
	return emit(asm.VCVTTPS2DQ, out)
}

func addInt(a, b vec) vec { return binary(asm.VPADDD, a, b) }
func subInt(a, b vec) vec { return binary(asm.VPSUBD, a, b) }
func maxInt(a, b vec) vec { return binary(asm.VPMAXSD, a, b) }

func shiftLeft(a vec, by uint8) vec  { return binary(asm.VPSLLD, a, operand.U8(by)) }
func shiftRight(a vec, by uint8) vec { return binary(asm.VPSRAD, a, operand.U8(by)) }

// wrap is the codec's.
func wrap(a, spare vec) vec { return binary(asm.VPSRAVD, binary(asm.VPSLLVD, a, spare), spare) }

func and(a, b vec) vec       { return binary(asm.VANDPS, a, b) }
func unless(mask, a vec) vec { return binary(asm.VANDNPS, mask, a) }

func compare(predicate uint8, a, b vec) vec {
	return emit(asm.VCMPPS, operand.U8(predicate), b, load(a))
}
func isZero(a vec) vec     { return compare(0, a, float(0)) }
func greater(a, b vec) vec { return compare(14, a, b) }

func choose(mask, then, otherwise vec) vec {
	out := asm.YMM()
	asm.VBLENDVPS(load(mask), then, load(otherwise), out)
	return out
}

// transpose loads four numbers from each of eight places, and returns the first of all, the second of all, and so on.
func transpose(place func(record int) operand.Mem) (out [4]vec) {
	var rows [4]vec
	for i := range rows {
		row := asm.YMM()
		asm.VBROADCASTF128(place(i), row)
		asm.VINSERTF128(operand.U8(1), place(i+4), row, row)
		rows[i] = row
	}
	for half, interleave := range []func(...operand.Op){asm.VUNPCKLPS, asm.VUNPCKHPS} {
		a, b := binary(interleave, rows[0], rows[1]), binary(interleave, rows[2], rows[3])
		out[2*half], out[2*half+1] = binary(asm.VUNPCKLPD, a, b), binary(asm.VUNPCKHPD, a, b)
	}
	return out
}
