//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func scatterBMI(c *chunk, set *uint64, origin, span uint64)
//
// The twin of chunk.scatterGo.
TEXT ·scatterBMI(SB), NOSPLIT, $0-32
	MOVQ c+0(FP), R15
	MOVQ set+8(FP), DI
	MOVQ span+24(FP), R8
	MOVQ chunk_word(R15), BX
	MOVQ chunk_nextWord(R15), R13
	MOVQ chunk_width(R15), R9
	MOVQ R9, R10
	SHLQ $3, R10                  // bits in a low part
	MOVQ $1, R12
	SHLXQ R10, R12, R12           // one unit of a high part

	MOVQ chunk_read(R15), SI
	IMULQ R9, SI
	ADDQ chunk_lows(R15), SI      // the next low part

	// R11 is the bit of a rank whose low part is 0 and whose high part is bit 0
	// of the current word. Each rank read lowers it by one unit.
	LEAQ -64(R13*8), R11
	SUBQ chunk_read(R15), R11
	SHLXQ R10, R11, R11
	ADDQ chunk_first(R15), R11
	SUBQ origin+16(FP), R11
	MOVL $1, R14

word:
	POPCNTQ BX, AX
	JZ      refill
	ADDQ    AX, chunk_read(R15)
	PCALIGN $32

rank:
	TZCNTQ BX, AX
	BZHIQ  R10, (SI), CX
	SHLXQ  R10, AX, AX
	ADDQ   R11, CX
	ADDQ   CX, AX
	CMPQ   AX, R8
	JAE    stop
	SHLXQ  AX, R14, CX
	SHRQ   $6, AX
	ORQ    (DI)(AX*8), CX
	MOVQ   CX, (DI)(AX*8)
	ADDQ   R9, SI
	SUBQ   R12, R11
	BLSRQ  BX, BX
	JNZ    rank

refill:
	CMPQ R13, chunk_highs+8(R15)
	JAE  stop
	MOVQ chunk_highs(R15), AX
	MOVQ (AX)(R13*1), BX
	ADDQ $8, R13
	MOVQ R12, AX
	SHLQ $6, AX
	ADDQ AX, R11
	JMP  word

stop:
	POPCNTQ BX, AX
	SUBQ    AX, chunk_read(R15)
	MOVQ    BX, chunk_word(R15)
	MOVQ    R13, chunk_nextWord(R15)
	RET
