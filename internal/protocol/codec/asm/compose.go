package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are entropy's.
const (
	offsets, dropFromWidth, firstSpike, plainBits = 8, 20, 192, 5
	nearSymbols, digitBits, chanceBits, minUnit   = 32, 12, 15, 4
)

func compose() {
	arguments := begin("compose", "func(k, v, first *byte, count int)", "k", "v", "first", "count")
	k, v, axis, left := kernel{arguments[0]}, vector{arguments[1]}, arguments[2], arguments[3]
	low, size, closed, unusual, bit := load(v.at("low")), load(v.at("size")), load(integer(0)), load(integer(0)), load(integer(1))
	tables := asm.GP64()
	asm.MOVQ(k.at("tables"), tables)

	asm.Label("axis")
	start, units, plain, usual := interval(tables, load(field(axis, "coded_residuals")), load(field(axis, "coded_shapes")))
	asm.VORPS(unless(usual, integer(-1)), unusual, unusual)
	shift := addInt(plain, integer(chanceBits))
	narrow := binary(asm.VPCMPGTD, integer(minUnit), binary(asm.VPSRLVD, size, shift))
	store(field(axis, "coded_low"), low)
	store(field(axis, "coded_size"), size)
	asm.VORPS(and(narrow, bit), closed, closed)
	unit := binary(asm.VPSRLVD, binary(asm.VORPS, size, narrow), shift) // a new interval is all ones wide
	asm.VPADDD(unless(narrow, low), binary(asm.VPMULLD, unit, start), low)
	asm.VPMULLD(unit, units, size)
	asm.VPADDD(bit, bit, bit)
	asm.LEAQ(field(axis, "coded__size"), axis)
	asm.DECQ(left)
	asm.JNE(operand.LabelRef("axis"))

	store(k.at("low"), low)
	store(k.at("size"), size)
	store(k.at("closed"), closed)
	store(k.at("unusual"), unusual)
	end()
}

// interval returns the units that a residual and its plain bits take, if they are usual.
func interval(tables reg.Register, v, shape vec) (start, units, plain, usual vec) {
	plain = and(shape, integer(1<<plainBits-1))
	high := binary(asm.VPSRAVD, v, plain)
	symbol := binary(asm.VXORPS, shiftLeft(high, 1), shiftRight(high, 31))
	near := and(symbol, integer(nearSymbols-1))
	usual = unless(binary(asm.VPCMPGTD, plain, integer(digitBits)), binary(asm.VPCMPEQD, near, symbol))

	// One load has both of a symbol's bounds.
	bounds, at := load(integer(0)), addInt(shiftLeft(shiftRight(shape, plainBits), 6), near)
	asm.VPGATHERDD(load(integer(-1)), operand.Mem{Base: tables, Index: at.(reg.Register), Scale: 2}, bounds)
	from := and(bounds, integer(0xffff))
	units = subInt(binary(asm.VPSRLD, bounds, operand.U8(16)), from)
	digit := subInt(v, binary(asm.VPSLLVD, high, plain))
	return addInt(binary(asm.VPSLLVD, from, plain), binary(asm.VPMULLD, digit, units)), units, plain, usual
}
