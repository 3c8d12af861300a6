#include "textflag.h"
#include "go_asm.h"
#include "../wide/wide_amd64.h"

// DI is the Squad, and SI the squadAxis. S and A are their columns, for the eight members in hand.
#define S(field) field(DI)(DX*1)
#define A(field) field(SI)(DX*1)

// TABLE looks up a row of squadTables.
#define TABLE(field, index, z) VPERMQ ·squadTables+field(SB), index, z

// SCALE multiplies z by a factor that has so many bits of fraction.
#define SCALE(z, factor, bits) VPMULLQ factor, z, z; VPSRAQ $(bits), z, z

#define LESS $1
#define AT_LEAST $5
#define MORE $6

// Where each of eight members' four lanes begin.
DATA quadStarts<>+0(SB)/8, $0x1c1814100c080400
GLOBL quadStarts<>(SB), RODATA|NOPTR, $8

// SAMPLE puts the lane of the i-th sample in the low half of each element.
#define SAMPLE(i, z) VMOVDQU32 (i*512)(R8)(DX*2), z; VPERMT2D (i*512+64)(R8)(DX*2), Z31, z

// STEP turns newer into the wrapped and bounded step from it to older, in fixed point, or 0 outside the mask.
#define STEP(newer, older, k) \
	VPSUBQ    newer, older, newer; \
	VPSLLVQ   Z30, newer, newer;   \
	VPSRAVQ   Z29, newer, newer;   \
	VPMINSQ   Z28, newer, newer;   \
	VPMAXSQ.Z Z27, newer, k, newer

// ROUGH adds to Z8 the size of a second difference, by its recency.
#define ROUGH(newer, older, k, weight) \
	VPSUBQ   newer, older, Z9; \
	VPABSQ.Z Z9, k, Z9;        \
	VPMULLQ  weight, Z9, Z9;   \
	VPADDQ   Z9, Z8, Z8

// BEND sets z to a-2b+c, inside the mask.
#define BEND(a, b, c, k, z) VPADDQ a, c, Z9; VPSUBQ b, Z9, Z9; VPSUBQ b, Z9, k, z

// SUM adds z to one of the vector's sums, which K7 says has begun.
#define SUM(z, field) VPADDQ S(field), z, K7, z; VMOVDQU64 z, S(field)

// func wideMeasure(s *Squad, a *squadAxis, q *quad, lane int, spare uint, add bool)
TEXT ·wideMeasure(SB), NOSPLIT, $0-41
	MOVQ         s+0(FP), DI
	MOVQ         a+8(FP), SI
	MOVQ         q+16(FP), R8
	VPMOVZXBQ    quadStarts<>(SB), Z31
	VPADDQ.BCST  lane+24(FP), Z31, Z31
	MOVQ         spare+32(FP), BX
	ADDQ         $32, BX
	VPBROADCASTQ BX, Z30
	SUBQ         $const_oneShift, BX
	VPBROADCASTQ BX, Z29
	MOVBLZX      add+40(FP), R9
	NEGL         R9
	CONST(const_maxStep*const_one, Z28)
	CONST(-const_maxStep*const_one, Z27)
	CONST(1, Z16)
	CONST(2, Z17)
	CONST(3, Z18)
	CONST(4, Z19)
	CONST(5, Z20)
	CONST(6, Z21)
	CONST(7, Z22)
	CONST(9, Z23)
	CONST(12, Z24)
	CONST(16, Z25)
	BEGIN(Squad_live(DI))

loop:
	// Ki holds the members that have an i-th sample before the newest.
	VMOVDQU64 S(Squad_last), Z26
	VPCMPQ    AT_LEAST, Z16, Z26, K1
	VPCMPQ    AT_LEAST, Z17, Z26, K2
	VPCMPQ    AT_LEAST, Z18, Z26, K3
	VPCMPQ    AT_LEAST, Z19, Z26, K4
	VPCMPQ    AT_LEAST, Z20, Z26, K5
	VPCMPQ    AT_LEAST, Z21, Z26, K6
	VPCMPQ    AT_LEAST, Z22, Z26, K7

	SAMPLE(0, Z0)
	SAMPLE(1, Z1)
	SAMPLE(2, Z2)
	SAMPLE(3, Z3)
	SAMPLE(4, Z4)
	SAMPLE(5, Z5)
	SAMPLE(6, Z6)
	SAMPLE(7, Z7)
	SAMPLE(8, Z8)
	VPSUBQ    Z1, Z0, Z0
	VPSLLQ    $32, Z0, Z0
	VMOVDQU64 Z0, A(squadAxis_step)
	VPTESTMQ  Z0, Z0, K0
	KMOVB     K0, squadAxis_changed(SI)(CX*1)
	STEP(Z1, Z2, K1)
	STEP(Z2, Z3, K2)
	STEP(Z3, Z4, K3)
	STEP(Z4, Z5, K4)
	STEP(Z5, Z6, K5)
	STEP(Z6, Z7, K6)
	STEP(Z7, Z8, K7)
	VMOVDQU64 Z1, A(squadAxis_last)
	VPSUBQ    Z1, Z2, Z0
	VMOVDQU64 Z0, A(squadAxis_latest)

	// Z13 is not 0 if the axis is moving, which that of a lone sample always is.
	VPORQ        Z1, Z2, Z13
	VPTERNLOGQ   $0xfe, Z3, Z4, Z13
	VPTERNLOGQ   $0xfe, Z5, Z6, Z13
	VPORQ        Z7, Z13, Z13
	VPBLENDMQ    Z13, Z16, K1, Z13

	VPXOR X8, X8, X8
	ROUGH(Z1, Z2, K2, Z25)
	ROUGH(Z2, Z3, K3, Z24)
	ROUGH(Z3, Z4, K4, Z23)
	ROUGH(Z4, Z5, K5, Z22)
	ROUGH(Z5, Z6, K6, Z20)
	ROUGH(Z6, Z7, K7, Z19)
	TABLE(squadTable_perRough, Z26, Z9)
	SCALE(Z8, Z9, 16)
	VMOVDQU64 Z8, A(squadAxis_rough)

	// From here Zi is past[i], or 0 beyond the window.
	VPADDQ.Z Z1, Z2, K2, Z2
	VPADDQ.Z Z2, Z3, K3, Z3
	VPADDQ.Z Z3, Z4, K4, Z4
	VPADDQ.Z Z4, Z5, K5, Z5
	VPADDQ.Z Z5, Z6, K6, Z6
	VPADDQ.Z Z6, Z7, K7, Z7

	// Up to three bends, in Z10 to Z12. The lag is 1, or 2 in K4, or 3 in K7, and each overwrites the one before.
	VPXOR       X14, X14, X14
	VMOVDQA64.Z Z0, K2, Z10
	VPXOR       X11, X11, X11
	VPXOR       X12, X12, X12
	BEND(Z1, Z2, Z3, K3, Z11)
	VMOVDQA64   Z14, K4, Z11
	BEND(Z14, Z2, Z4, K4, Z10)
	BEND(Z1, Z3, Z5, K5, Z11)
	BEND(Z2, Z4, Z6, K6, Z12)
	VMOVDQA64   Z14, K7, Z12
	BEND(Z14, Z3, Z6, K7, Z10)
	BEND(Z1, Z4, Z7, K7, Z11)
	VPABSQ      Z10, Z0
	VPABSQ      Z11, Z11
	VPABSQ      Z12, Z12
	VPADDQ      Z11, Z0, Z0
	VPADDQ      Z12, Z0, Z0
	TABLE(squadTable_perBend, Z26, Z9)
	SCALE(Z0, Z9, 16)
	VMOVDQU64   Z0, A(squadAxis_bend)
	TABLE(squadTable_perCurve, Z26, Z9)
	SCALE(Z10, Z9, 16)
	VMOVDQU64   Z10, A(squadAxis_curve)

	// The sums from the oldest sample on end with the whole sum, in Z2, and add up to that of i*past[i], in Z7.
	VPADDQ    Z7, Z6, Z6
	VPADDQ    Z6, Z5, Z5
	VPADDQ    Z5, Z4, Z4
	VPADDQ    Z4, Z3, Z3
	VPADDQ    Z3, Z2, Z2
	VPADDQ    Z6, Z7, Z7
	VPADDQ    Z5, Z7, Z7
	VPADDQ    Z4, Z7, Z7
	VPADDQ    Z3, Z7, Z7
	VPADDQ    Z2, Z7, Z7
	VPADDQ    Z1, Z2, Z2
	VPADDQ    Z2, Z7, Z7
	VPMULLQ   Z26, Z2, Z3
	VPSUBQ    Z7, Z3, Z3
	VPSUBQ    Z7, Z3, Z3 // moment
	TABLE(squadTable_perMoment, Z26, Z9)
	SCALE(Z3, Z9, 16)
	VMOVDQU64 Z3, A(squadAxis_slope)
	SCALE(Z3, Z26, 1)
	TABLE(squadTable_perCount, Z26, Z9)
	SCALE(Z2, Z9, 16)
	VPADDQ    Z3, Z2, Z2
	VMOVDQU64 Z2, A(squadAxis_at)

	VPTESTMQ    Z13, Z13, K1
	KMOVB       K1, squadAxis_moving(SI)(CX*1)
	VMOVDQA64.Z Z16, K1, Z13
	VPABSQ      Z1, Z1
	KMOVB       R9, K7
	SUM(Z8, Squad_rough)
	SUM(Z0, Squad_bend)
	SUM(Z1, Squad_speed)
	SUM(Z13, Squad_moving)
	NEXT(loop)
	RET

// func widePool(s *Squad)
TEXT ·widePool(SB), NOSPLIT, $0-8
	MOVQ  s+0(FP), DI
	VPXOR X14, X14, X14
	CONST(1, Z16)
	CONST(2, Z17)
	CONST(const_one, Z18)
	CONST(32*const_one, Z19)
	CONST(3*const_one/4, Z20)
	CONST(11*const_one/4, Z21)
	CONST(7*const_one/2, Z22)
	CONST(5*const_one/8, Z23)
	CONST(5*const_one/16, Z24)
	CONST(5, Z25)
	CONST(2*const_one, Z26)
	CONST(2*const_one*const_one, Z27)
	BEGIN(Squad_live(DI))

loop:
	VMOVDQU64 Z14, S(Squad_missed)
	VMOVDQU64 Z14, S(Squad_expected)
	VMOVDQU64 S(Squad_last), Z13
	VMOVDQU64 S(Squad_rough), Z0
	VMOVDQU64 S(Squad_bend), Z1
	VMOVDQU64 S(Squad_moving), Z2
	TABLE(squadTable_perAxis, Z2, Z2)
	VMOVDQA64 Z2, Z3
	SCALE(Z2, Z0, const_oneShift)
	SCALE(Z3, Z1, const_oneShift)
	VMOVDQU64 Z2, S(Squad_meanRough)
	VMOVDQU64 Z3, S(Squad_meanBend)

	VPCMPQ MORE, Z19, Z2, K1
	VPCMPQ MORE, Z17, Z13, K1, K1
	KMOVB  Squad_live(DI)(CX*1), K2
	KANDNB K2, K1, K2
	KMOVB  K2, Squad_live(DI)(CX*1)

	// The share of the window's curve, against that of the latest samples.
	VPADDQ    Z26, Z2, Z2
	VMOVDQA64 Z27, Z3
	QUOTIENT(Z3, Z2)
	VMOVDQU64 Z3, S(Squad_blend)

	TABLE(squadTable_lag, Z13, Z13)
	VPCMPQ    MORE, Z16, Z13, K1
	VPCMPEQQ  Z17, Z13, K2
	VPADDQ    Z20, Z1, Z2
	VPSLLQ    $const_oneShift, Z2, Z2
	VPADDQ    Z20, Z0, Z0
	QUOTIENT(Z2, Z0)
	VPADDQ    Z2, Z2, K2, Z2
	VPSUBQ    Z18, Z2, K2, Z2 // smoothness
	VPSUBQ    Z2, Z21, Z3
	VPSRAQ    $1, Z3, Z3
	VPMAXSQ   Z14, Z3, Z3
	VPMINSQ.Z Z18, Z3, K1, Z3
	VMOVDQU64 Z3, S(Squad_toLine)
	VPSUBQ    Z22, Z2, Z2
	SCALE(Z2, Z25, 5)
	VPMAXSQ   Z14, Z2, Z2
	VPMINSQ.Z Z23, Z2, K1, Z2
	VMOVDQU64 Z2, S(Squad_toCurve)

	VPSLLQ    $2, S(Squad_speed), Z2
	VPADDQ    Z1, Z2, Z2
	VPADDQ    Z16, Z2, Z2
	VPMULLQ   Z24, Z1, Z1
	QUOTIENT(Z1, Z2)
	VPSUBQ    Z1, Z18, Z1
	VMOVDQU64 Z1, S(Squad_damping)
	NEXT(loop)
	RET

// func wideForecast(s *Squad, a *squadAxis)
TEXT ·wideForecast(SB), NOSPLIT, $0-16
	MOVQ  s+0(FP), DI
	MOVQ  a+8(FP), SI
	VPXOR X14, X14, X14
	CONST(1, Z16)
	CONST(3, Z17)
	CONST(7, Z18)
	CONST(9, Z19)
	CONST(11, Z20)
	CONST(const_one, Z21)
	CONST(13*const_one/16, Z22)
	CONST(3*const_one/16, Z23)
	CONST(0x7fffffff, Z24)
	CONST(const_spreadWaking, Z25)
	CONST(4*const_one, Z26)
	BEGIN(Squad_live(DI))

loop:
	VMOVDQU64 S(Squad_last), Z13
	VMOVDQU64 A(squadAxis_last), Z12
	VMOVDQU64 S(Squad_toLine), Z11
	VMOVDQU64 S(Squad_toCurve), Z10
	VMOVDQU64 S(Squad_damping), Z9

	// The lead: gaps in Z8, accelerated in Z7 and growth in Z6.
	VMOVDQU64 S(Squad_gaps), Z8
	VPADDQ    Z21, Z8, Z7
	SCALE(Z7, Z8, const_oneShift+1)
	VMOVDQA64 Z7, Z6
	SCALE(Z6, Z19, 5)
	VMOVDQA64 Z8, Z0
	SCALE(Z0, Z17, 3)
	VPADDQ    Z0, Z6, Z6

	// The curve in Z0, the slope in Z1 and at in Z2 make the guess.
	VMOVDQU64 A(squadAxis_curve), Z0
	VPSUBQ    A(squadAxis_latest), Z0, Z0
	SCALE(Z0, S(Squad_blend), const_oneShift)
	VPADDQ    A(squadAxis_latest), Z0, Z0
	SCALE(Z0, Z10, const_oneShift)
	VPADDQ    A(squadAxis_slope), Z12, Z1
	SCALE(Z1, Z11, const_oneShift)
	VPSUBQ    Z12, Z1, Z1
	SCALE(Z1, Z9, const_oneShift)
	VPMULLQ   A(squadAxis_at), Z11, Z2
	SCALE(Z2, Z9, 2*const_oneShift)
	VPMULLQ   Z7, Z0, Z0
	VPMULLQ   Z8, Z1, Z1
	VPADDQ    Z1, Z0, Z0
	VPSRAQ    $const_oneShift, Z0, Z0
	VPADDQ    Z2, Z0, Z0

	// The unrest in Z1, which two samples add their speed to.
	VPMULLQ  A(squadAxis_rough), Z17, Z1
	VPADDQ   S(Squad_meanRough), Z1, Z1
	VPSRAQ   $2, Z1, Z1
	VPSUBQ   Z22, Z1, Z1
	VPMAXSQ  Z14, Z1, Z1
	VPMULLQ  A(squadAxis_bend), Z17, Z2
	VPADDQ   S(Squad_meanBend), Z2, Z2
	SCALE(Z2, Z20, 8)
	VPADDQ   Z23, Z1, Z1
	VPADDQ   Z2, Z1, Z1
	VPABSQ   Z12, Z2
	VPADDQ   Z2, Z2, Z2
	VPADDQ   S(Squad_speed), Z2, Z2
	SCALE(Z2, Z18, 7)
	VPCMPEQQ Z16, Z13, K1
	VPADDQ   Z2, Z1, K1, Z1

	// With the doubt in Z2, it makes the spread.
	SCALE(Z10, Z18, 4)
	VPSUBQ  Z10, Z21, Z2
	TABLE(squadTable_doubt, Z13, Z3)
	SCALE(Z2, Z3, const_oneShift)
	SCALE(Z1, Z2, const_oneShift)
	VPMINSQ Z24, Z1, Z1
	SCALE(Z1, Z6, const_oneShift)
	TABLE(squadTable_spread, Z13, Z3)
	VPADDQ  Z3, Z1, Z1

	// The guess of a still axis is 0 already, and so must be that of one which may halt.
	KMOVB     squadAxis_moving(SI)(CX*1), K1
	VPBLENDMQ Z1, Z25, K1, Z1
	VPTESTNMQ Z12, Z12, K1
	VPCMPQ    MORE, Z26, Z1, K1, K1
	KMOVB     K1, squadAxis_mayHalt(SI)(CX*1)
	VMOVDQA64 Z14, K1, Z0
	VMOVDQU64 Z0, A(squadAxis_guess)
	VMOVDQU64 Z1, A(squadAxis_spread)
	NEXT(loop)
	RET

// func wideSurprise(s *Squad, a *squadAxis, spare uint, span int64)
TEXT ·wideSurprise(SB), NOSPLIT, $0-32
	MOVQ         s+0(FP), DI
	MOVQ         a+8(FP), SI
	VPBROADCASTQ spare+16(FP), Z31
	VPBROADCASTQ span+24(FP), Z30
	CONST(32, Z29)
	VPADDQ       Z31, Z29, Z29
	CONST(const_one, Z16)
	CONST(4*const_one, Z17)
	CONST(const_one*const_one, Z18)
	CONST(1<<34, Z19)
	CONST(5, Z20)
	BEGIN(Squad_set(DI))

loop:
	KMOVB     Squad_set(DI)(CX*1), K1
	VMOVDQU64 A(squadAxis_guess), Z13
	VMOVDQU64 A(squadAxis_spread), Z12
	VMOVDQU64 S(Squad_missed), Z11
	VMOVDQU64 S(Squad_expected), Z10

	// widen
	VPMINSQ   Z19, Z12, Z0
	VPADDQ    Z17, Z11, Z1
	VPMULLQ   Z1, Z0, Z0
	VPADDQ    Z17, Z10, Z1
	QUOTIENT(Z0, Z1)
	VPTESTMQ  Z10, Z10, K2
	VPBLENDMQ Z0, Z12, K2, Z0
	VMOVDQU64 Z0, S(Squad_widened)

	// isHopeless
	VPSRAQ  $const_oneShift, Z0, Z0
	VPMULLQ Z20, Z0, Z0
	VPCMPQ  MORE, Z30, Z0, K1, K2
	KMOVB   Squad_live(DI)(CX*1), K3
	KANDNB  K3, K2, K3
	KMOVB   K3, Squad_live(DI)(CX*1)

	// nearestStep, in the high halves, where the step is kept.
	VPSRAQ    $const_oneShift, Z13, Z0
	VPSLLQ    $32, Z0, Z1
	VMOVDQU64 A(squadAxis_step), Z2
	VPSUBQ    Z1, Z2, Z2
	VPSLLVQ   Z31, Z2, Z2
	VPSRAVQ   Z29, Z2, Z2
	VPADDQ    Z2, Z0, Z0
	VMOVDQU64 Z0, S(Squad_value)

	// note
	VPSLLQ    $const_oneShift, Z0, Z0
	VPSUBQ    Z13, Z0, Z0
	VPABSQ    Z0, Z0
	VPSLLQ    $const_oneShift, Z0, Z0
	QUOTIENT(Z0, Z12)
	VPMINSQ   Z18, Z0, Z0
	VPADDQ    Z0, Z11, K1, Z11
	VPADDQ    Z16, Z10, K1, Z10
	VMOVDQU64 Z11, S(Squad_missed)
	VMOVDQU64 Z10, S(Squad_expected)
	NEXT(loop)
	RET

// func wideWakeChance(s *Squad)
TEXT ·wideWakeChance(SB), NOSPLIT, $0-8
	MOVQ s+0(FP), DI
	CONST(3, Z16)
	CONST(const_one, Z17)
	CONST(const_chanceEven/3, Z18)
	BEGIN(Squad_live(DI))

loop:
	VMOVDQU64 S(Squad_last), Z0
	TABLE(squadTable_wakeChance, Z0, Z0)
	VPMULLQ   S(Squad_expected), Z16, Z1
	VPADDQ    Z17, Z1, Z1
	VPCMPQ    LESS, S(Squad_missed), Z1, K1 // alarmed
	VPMAXSQ   Z18, Z0, K1, Z0
	VMOVDQU64 Z0, S(Squad_chance)
	NEXT(loop)
	RET
