#include "textflag.h"
#include "go_asm.h"

// func lineUp(words []entropy.Word, before []label, records []sharedRecord, stride int, indexes []int32) uint64
TEXT ·lineUp(SB), NOSPLIT, $0-112
	MOVQ  words_base+0(FP), DI
	MOVQ  before_base+24(FP), R8
	MOVQ  records_base+48(FP), R9
	MOVQ  stride+72(FP), R10
	IMULQ $sharedRecord__size, R10
	MOVQ  indexes_base+80(FP), SI
	MOVQ  indexes_len+88(FP), CX
	MOVQ  (R8), R11 // sum
	XORL  R12, R12  // odd
	LEAQ  (SI)(CX*4), SI
	LEAQ  8(R8)(CX*8), R8
	NEGQ  CX
	MOVQ  CX, BX

next:
	MOVL   (SI)(BX*4), AX
	IMULQ  R10, AX
	MOVL   R11, DX
	MOVUPS (R9)(AX*1), X0
	MOVQ   16(R9)(AX*1), R13
	MOVQ   sharedRecord_label(R9)(AX*1), AX
	MOVUPS X0, (DI)(DX*8)
	MOVQ   R13, 16(DI)(DX*8)
	ADDQ   AX, R11
	MOVQ   R11, (R8)(BX*8)
	SHRQ   $63, AX
	ORQ    AX, R12
	RORQ   $1, R12
	INCQ   BX
	JNE    next

	SHRQ CX, R12
	MOVQ R12, ret+104(FP)
	RET

// func fetchRecords(records []sharedRecord, stride int, indexes []int32)
TEXT ·fetchRecords(SB), NOSPLIT, $0-56
	MOVQ  records_base+0(FP), R9
	MOVQ  stride+24(FP), R10
	IMULQ $sharedRecord__size, R10
	MOVQ  indexes_base+32(FP), SI
	MOVQ  indexes_len+40(FP), CX
	TESTQ CX, CX
	JEQ   done

next:
	MOVL       -4(SI)(CX*4), AX
	IMULQ      R10, AX
	PREFETCHT0 (R9)(AX*1)
	DECQ       CX
	JNE        next

done:
	RET
