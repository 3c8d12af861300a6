#include "textflag.h"
#include "go_asm.h"

// func encodeBMI(e *Encoder, intervals []Interval) (taken int)
TEXT ·encodeBMI(SB), NOSPLIT, $0-40
	MOVQ e+0(FP), R8
	MOVQ intervals_base+8(FP), SI
	MOVQ intervals_len+16(FP), R9
	LEAQ (SI)(R9*8), SI
	NEGQ R9                      // counts up to 0
	MOVQ Encoder_buf(R8), R10
	MOVQ (Encoder_buf+8)(R8), R11
	SUBQ $8, R11                 // the last pos with room
	MOVQ Encoder_pos(R8), DI
	MOVQ Encoder_low(R8), R12
	MOVQ Encoder_span(R8), DX
	SHLQ $(64-const_windowBits), DX // the span is kept at the top, so that its leading zeros are the shift
	TESTQ R9, R9
	JEQ  done

next:
	CMPQ   DI, R11
	JGT    done
	MOVQ   DX, BX
	SHRQ   $(96-const_windowBits), BX // unit
	MOVL   Interval_Low(SI)(R9*8), AX
	IMULQ  BX, AX
	ADDQ   R12, AX
	JCS    done
	MOVBEQ AX, (R10)(DI*1)
	MOVL   Interval_Size(SI)(R9*8), DX
	SHLQ   $(64-const_windowBits), DX
	IMULQ  BX, DX
	LZCNTQ DX, CX
	ANDL   $56, CX
	SHLXQ  CX, DX, DX
	SHLXQ  CX, AX, R12
	SHRL   $3, CX
	ADDQ   CX, DI
	INCQ   R9
	JNE    next

done:
	SHRQ $(64-const_windowBits), DX
	MOVQ DX, Encoder_span(R8)
	MOVQ R12, Encoder_low(R8)
	MOVQ DI, Encoder_pos(R8)
	ADDQ intervals_len+16(FP), R9
	MOVQ R9, taken+32(FP)
	RET
