#include "textflag.h"
#include "go_asm.h"
#include "../wide/wide_amd64.h"

// COMMIT adds Z0 to low and makes Z1 the size, for the members in K2 whose word that leaves open, and takes them out
// of the set in K1. Z31 is minOpenSize.
#define COMMIT \
	VPCMPQ    $5, Z31, Z1, K2, K2;             \
	VPADDQ    Phrases_low(DI)(DX*1), Z0, Z0;   \
	VPBLENDMQ Z1, Z8, K2, Z1;                  \
	VMOVDQU64 Z0, K2, Phrases_low(DI)(DX*1);   \
	VMOVDQU64 Z1, Phrases_size(DI)(DX*1);      \
	KANDNB    K1, K2, K1;                      \
	KMOVB     K1, Phrases_set(DI)(CX*1)

// func wideFlag(p *Phrases, set *wide.Set, chance *wide.Column)
TEXT ·wideFlag(SB), NOSPLIT, $0-24
	MOVQ p+0(FP), DI
	MOVQ set+8(FP), SI
	MOVQ chance+16(FP), R8
	CONST(const_minOpenSize, Z31)
	BEGIN(Phrases_set(DI))

loop:
	KMOVB     Phrases_set(DI)(CX*1), K1
	KMOVB     K1, K2
	KMOVB     (SI)(CX*1), K3
	KNOTB     K3, K3
	VMOVDQU64 Phrases_size(DI)(DX*1), Z8
	VPMULUDQ  (R8)(DX*1), Z8, Z1
	VPSRLQ    $const_chanceBits, Z1, Z1 // split

	// A flag that is not set keeps what lies above the split.
	VMOVDQA64.Z Z1, K3, Z0
	VPSUBQ      Z1, Z8, K3, Z1
	COMMIT
	NEXT(loop)
	RET

// func wideNear(p *Phrases, v, guess, spread *wide.Column, bells *bell)
TEXT ·wideNear(SB), NOSPLIT, $0-40
	MOVQ p+0(FP), DI
	MOVQ v+8(FP), SI
	MOVQ guess+16(FP), R8
	MOVQ spread+24(FP), R9
	MOVQ bells+32(FP), R10
	CONST(const_minOpenSize, Z31)
	CONST(1<<const_narrowestBits, Z30)
	CONST(1<<(const_fractionBits+30), Z29)
	CONST(64-const_widestBits, Z28)
	CONST(64-3, Z27)
	CONST(4*(64-2-const_narrowestBits), Z26)
	CONST(const_One/2, Z25)
	CONST(const_One-1, Z24)
	CONST(const_residualShapes+1, Z23)
	CONST(const_nearSymbols, Z22)
	CONST(const_digitBits, Z21)
	CONST(0xffff, Z20)
	BEGIN(Phrases_set(DI))

loop:
	KMOVB Phrases_set(DI)(CX*1), K1

	// widthOf, from the leading zeros in Z3. The spread's first three bits are 4 more than the two that count.
	VPMAXSQ  (R9)(DX*1), Z30, Z2
	VPMINSQ  Z29, Z2, Z2
	VPLZCNTQ Z2, Z3
	VPSUBQ   Z3, Z27, Z4
	VPSRLVQ  Z4, Z2, Z2
	VPMAXSQ  Z3, Z28, Z4
	VPSUBQ   Z3, Z4, Z3  // dropped
	VPSLLQ   $2, Z4, Z4
	VPSUBQ   Z4, Z26, Z4
	VPADDQ   Z4, Z2, Z2  // width

	// aim
	VPADDQ   (R8)(DX*1), Z25, Z4
	VPSRAVQ  Z3, Z4, Z4
	VPANDQ   Z24, Z4, Z5
	VPSUBQ   Z25, Z5, Z5
	VPSRAQ   $63, Z5, Z6                 // mirror
	VPXORQ   Z6, Z5, Z5
	VPSRLQ   $5, Z5, Z5                  // offset
	VPSLLQ   $2, Z2, Z2
	VPADDQ   Z5, Z2, Z2
	VPMULUDQ Z23, Z2, Z2                 // the bell's first bound
	VPSRAQ   $const_fractionBits, Z4, Z4 // centre

	// nearSymbol
	VMOVDQU64 (SI)(DX*1), Z7
	VPSRAVQ   Z3, Z7, Z5
	VPSUBQ    Z4, Z5, Z5
	VPXORQ    Z6, Z5, Z5
	VPSUBQ    Z5, Z6, Z5     // -miss
	VPSRAQ    $63, Z5, Z6
	VPADDQ    Z5, Z5, Z5
	VPXORQ    Z6, Z5, Z5     // symbol
	VPCMPUQ   $1, Z22, Z5, K1, K2
	VPCMPUQ   $2, Z21, Z3, K2, K2

	// One load has both of the symbol's bounds.
	VPADDQ     Z5, Z2, Z2
	KMOVB      K2, K3
	VPXOR      X4, X4, X4
	VPGATHERQD (R10)(Z2*2), K3, Y4
	VPMOVZXDQ  Y4, Z4
	VPANDQ     Z20, Z4, Z0
	VPSRLQ     $16, Z4, Z1
	VMOVDQU64  Phrases_size(DI)(DX*1), Z8
	VPMULUDQ   Z8, Z0, Z0
	VPMULUDQ   Z8, Z1, Z1
	VPSRLQ     $const_chanceBits, Z0, Z0
	VPSRLQ     $const_chanceBits, Z1, Z1
	VPSUBQ     Z0, Z1, Z1

	// The dropped bits, as one digit.
	VPSRLVQ  Z3, Z7, Z5
	VPSLLVQ  Z3, Z5, Z5
	VPSUBQ   Z5, Z7, Z7
	VPMULUDQ Z1, Z7, Z7
	VPADDQ   Z7, Z1, Z1
	VPSRLVQ  Z3, Z7, Z7
	VPSRLVQ  Z3, Z1, Z1
	VPADDQ   Z7, Z0, Z0
	VPSUBQ   Z7, Z1, Z1
	COMMIT
	NEXT(loop)
	RET
