#include "textflag.h"

// PAIR loads the CullInfos of the i-th and the i+4-th entity into the halves of a register, less the viewpoint, squared.
#define PAIR(i, x, y) \
	MOVL        (4*i)(SP), AX;       \
	MOVL        (4*i+16)(SP), DX;    \
	VMOVUPS     (DI)(AX*4), x;       \
	VINSERTF128 $1, (DI)(DX*4), y, y; \
	VSUBPS      Y8, y, y;            \
	VMULPS      y, y, y

// func nearCrossing(infos *world.CullInfo, size uintptr, indexes []int32, bounds *float32, from *geom.Vec3) uint64
// The frame holds eight offsets of CullInfos, in floats, and then the result.
TEXT ·nearCrossing(SB), NOSPLIT, $40-64
	MOVQ         infos+0(FP), DI
	MOVQ         size+8(FP), AX
	SHRL         $2, AX
	VMOVD AX, X9
	VPBROADCASTD X9, Y9
	MOVQ         indexes_base+16(FP), SI
	MOVQ         indexes_len+24(FP), CX
	MOVQ         bounds+40(FP), R8
	MOVQ         from+48(FP), AX
	VMOVSD       (AX), X8
	VINSERTPS    $0x20, 8(AX), X8, X8
	VINSERTF128  $1, X8, Y8, Y8
	MOVL         $0x7fffffff, AX
	VMOVD AX, X10
	VPBROADCASTD X10, Y10
	MOVL         $0x37800000, AX // 2^-16
	VMOVD AX, X11
	VPBROADCASTD X11, Y11
	MOVQ         $0x0706050403020100, AX
	VMOVQ        AX, X12
	VPMOVZXBD    X12, Y12
	XORL         BX, BX

next:
	// Those past the end are read as the first CullInfo.
	VMOVD        CX, X1
	VPBROADCASTD X1, Y1
	VPCMPGTD     Y12, Y1, Y1
	VPMASKMOVD   (SI), Y1, Y0
	VMASKMOVPS   (R8), Y1, Y7
	VPMULLD     Y9, Y0, Y0
	VMOVDQU     Y0, (SP)
	PAIR(0, X0, Y0)
	PAIR(1, X1, Y1)
	PAIR(2, X2, Y2)
	PAIR(3, X3, Y3)

	// Transposing lines up the squares of x, y and z.
	VUNPCKLPS Y1, Y0, Y4
	VUNPCKLPS Y3, Y2, Y5
	VUNPCKHPS Y1, Y0, Y0
	VUNPCKHPS Y3, Y2, Y2
	VUNPCKLPD Y5, Y4, Y1
	VUNPCKHPD Y5, Y4, Y3
	VUNPCKLPD Y2, Y0, Y0
	VADDPS    Y3, Y1, Y1
	VADDPS    Y0, Y1, Y1

	// With its bound's sign, a squared distance is less than the bound while the entity stays on its side.
	VANDNPS Y7, Y10, Y2
	VORPS   Y2, Y1, Y1
	VANDPS  Y7, Y10, Y2
	VMULPS  Y11, Y2, Y2
	VSUBPS  Y2, Y7, Y7
	VCMPPS  $5, Y7, Y1, Y1 // not less
	VMOVMSKPS Y1, AX
	MOVB    AX, 32(SP)(BX*1)

	ADDQ $32, SI
	ADDQ $32, R8
	INCL BX
	SUBQ $8, CX
	JGT  next

	VZEROUPPER
	MOVQ 32(SP), AX
	MOVQ AX, ret+56(FP)
	RET
