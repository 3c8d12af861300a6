#include "textflag.h"
#include "go_asm.h"

// SIGNS shifts the top two bits of sixteen labels into R12 and R13.
#define SIGNS(at) \
	MOVOU    (at)(SP), X0; \
	PMOVMSKB X0, AX;       \
	PADDB    X0, X0;       \
	PMOVMSKB X0, DX;       \
	SHLQ     $16, R12;     \
	SHLQ     $16, R13;     \
	ORQ      AX, R12;      \
	ORQ      DX, R13

// The frame holds each label's top byte.
TEXT ·lineUp(SB), NOSPLIT, $64-120
	MOVQ  words_base+0(FP), DI
	MOVQ  before_base+24(FP), R8
	MOVQ  records_base+48(FP), R9
	MOVQ  stride+72(FP), R10
	IMULQ $sharedRecord__size, R10
	MOVQ  indexes_base+80(FP), SI
	MOVQ  indexes_len+88(FP), CX
	MOVQ  (R8), R11 // sum
	XORL  BX, BX

next:
	MOVL    (SI)(BX*4), AX
	IMULQ   R10, AX
	MOVL    R11, DX
	MOVUPS  (R9)(AX*1), X0
	MOVQ    16(R9)(AX*1), R13
	ADDQ    sharedRecord_label(R9)(AX*1), R11
	MOVBLZX (sharedRecord_label+7)(R9)(AX*1), AX
	MOVUPS  X0, (DI)(DX*8)
	MOVQ    R13, 16(DI)(DX*8)
	MOVQ    R11, 8(R8)(BX*8)
	MOVB    AX, (SP)(BX*1)
	INCQ    BX
	CMPQ    BX, CX
	JNE     next

	SIGNS(48)
	SIGNS(32)
	SIGNS(16)
	SIGNS(0)
	NEGQ CX
	MOVQ $-1, AX
	SHRQ CX, AX
	ANDQ AX, R12
	ANDQ AX, R13
	MOVQ R12, news+104(FP)
	MOVQ R13, odd+112(FP)
	RET
