#include "go_asm.h"
#include "textflag.h"

// func copyRecordsBMI(to *[64]record, from []record, stride int, subjects *[64]subject, set uint64) (cost int, missed uint64)
TEXT ·copyRecordsBMI(SB), NOSPLIT, $0-72
	MOVQ  to+0(FP), DI
	MOVQ  from_base+8(FP), SI
	MOVQ  stride+32(FP), R8
	IMULQ $record__size, R8
	MOVQ  subjects+40(FP), R9
	MOVQ  set+48(FP), BX
	XORL  R10, R10
	XORL  R11, R11
	TESTQ BX, BX
	JEQ   done

next:
	TZCNTQ  BX, CX
	MOVL    (R9)(CX*4), AX
	IMULQ   R8, AX
	MOVUPS  (SI)(AX*1), X0
	MOVWLZX record_cost(SI)(AX*1), DX
	ADDQ    DX, R10
	CMPW    record_count(SI)(AX*1), $0
	JEQ     miss

store:
	ADDL   CX, CX
	MOVUPS X0, (DI)(CX*8)
	BLSRQ  BX, BX
	JNE    next

done:
	MOVQ R10, cost+56(FP)
	MOVQ R11, missed+64(FP)
	RET

miss:
	BTSQ CX, R11
	JMP  store

// func copyShortBMI(to *[256]entropy.Interval, records *[64]record, store []entropy.Interval, set uint64) (count int, rest uint64)
TEXT ·copyShortBMI(SB), NOSPLIT, $0-64
	MOVQ  to+0(FP), DI
	MOVQ  records+8(FP), SI
	MOVQ  store_base+16(FP), R8
	MOVQ  set+40(FP), BX
	XORL  R9, R9
	TESTQ BX, BX
	JEQ   done

next:
	TZCNTQ  BX, CX
	ADDL    CX, CX
	MOVWLZX record_count(SI)(CX*8), DX
	CMPL    DX, $(1+const_spareIntervals)
	JHI     done
	MOVQ    record_first(SI)(CX*8), R10
	MOVL    record_rest(SI)(CX*8), AX
	MOVUPS  (R8)(AX*8), X0
	MOVQ    R10, (DI)(R9*8)
	MOVUPS  X0, 8(DI)(R9*8)
	ADDQ    DX, R9
	BLSRQ   BX, BX
	JNE     next

done:
	MOVQ R9, count+48(FP)
	MOVQ BX, rest+56(FP)
	RET
