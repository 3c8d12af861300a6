#include "textflag.h"

// func lines(p, bytes uintptr)
TEXT ·lines(SB), NOSPLIT, $0-16
	MOVQ p+0(FP), AX
	MOVQ bytes+8(FP), BX
	ADDQ AX, BX
	ANDQ $-64, AX

next:
	PREFETCHT0 (AX)
	ADDQ $64, AX
	CMPQ AX, BX
	JCS  next
	RET

// func each(p unsafe.Pointer, stride uintptr, indexes *int32, n int)
TEXT ·each(SB), NOSPLIT, $0-32
	MOVQ p+0(FP), DI
	MOVQ stride+8(FP), BX
	MOVQ indexes+16(FP), SI
	MOVQ n+24(FP), CX

next:
	MOVL       -4(SI)(CX*4), AX
	IMULQ      BX, AX
	PREFETCHT0 (DI)(AX*1)
	DECQ       CX
	JNE        next
	RET

// func ends(spans *Span, n int)
TEXT ·ends(SB), NOSPLIT, $0-16
	MOVQ spans+0(FP), SI
	MOVQ n+8(FP), CX

next:
	MOVQ       (SI), AX
	MOVQ       8(SI), BX
	PREFETCHT0 (AX)
	PREFETCHT0 -1(AX)(BX*1)
	ADDQ       $16, SI
	DECQ       CX
	JNE        next
	RET

// func middles(spans *Span, n int)
TEXT ·middles(SB), NOSPLIT, $0-16
	MOVQ spans+0(FP), SI
	MOVQ n+8(FP), CX

span:
	MOVQ (SI), AX
	MOVQ 8(SI), BX
	LEAQ -128(AX)(BX*1), BX

line:
	PREFETCHT0 64(AX)
	CMPQ       AX, BX
	LEAQ       64(AX), AX
	JCS        line
	ADDQ       $16, SI
	DECQ       CX
	JNE        span
	RET
