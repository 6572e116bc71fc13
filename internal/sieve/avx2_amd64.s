//go:build !purego

#include "go_asm.h"
#include "textflag.h"
#include "vector_amd64.h"

#define SHIFTS(ptr, offset, right, left) \
	SPLIT(ptr, offset, CX);  \
	VMOVQ offset, X14;       \
	VPBROADCASTQ X14, right; \
	VMOVQ CX, X14;           \
	VPBROADCASTQ X14, left

#define LOAD(low, high, right, left, out) FUNNEL(VMOVDQU, VPOR, low, high, right, left, out, Y14)

// func appendTailsAVX2(table *uint64, n uint64, tails *uint64, count int)
TEXT ·appendTailsAVX2(SB), NOSPLIT, $0-32
	MOVQ table+0(FP), DI
	MOVQ n+8(FP), R8
	MOVQ tails+16(FP), R10
	MOVQ count+24(FP), R13
	MOVQ R8, R9
	LAST_WORD

tail:
	MOVQ (R10), R11
	CMPQ R11, $64
	JBE  short
	FIRST_WORD
	MOVQ DI, SI
	SHIFTS(SI, BX, Y0, Y1)

copy:
	PREFETCHT0 1024(SI) // outer shadows are lifted in memory
	PREFETCHT0 1024(DX)
	LOAD((SI), 8(SI), Y0, Y1, Y4)
	VMOVDQU Y4, (DX)
	ADDQ    $32, SI
	ADDQ    $32, DX
	SUBQ    $256, R12
	JG      copy
	ADDQ    R11, R9
	ADDQ    $8, R10
	DECQ    R13
	JNZ     tail
	VZEROUPPER
	RET

short:
	SHORT_TAILS
	VZEROUPPER
	RET

// func nextOpenAVX2(r *rowScan, mask, shadow *uint64) uint64
TEXT ·nextOpenAVX2(SB), NOSPLIT, $32-32
	MOVQ r+0(FP), R15
	MOVQ mask+8(FP), SI
	MOVQ shadow+16(FP), DX
	START_SCAN
	VPCMPEQQ Y2, Y2, Y2
	JMP      more
	PCALIGN  $32

row:
	START_ROW
	SHIFTS(DI, AX, Y0, Y1)
	JMP vector

whole:
	VPTEST Y2, Y4
	JCC    found
	ADDQ   $4, BX
	SUBQ   $256, R13

vector:
	LOAD((DI)(BX*8), 8(DI)(BX*8), Y0, Y1, Y4)
	VPOR         (DX)(BX*8), Y4, Y4
	CMPQ         R13, $256
	JA           whole
	VMOVQ        R13, X3
	VPBROADCASTQ X3, Y3
	VPSUBUSW     ·wordStarts(SB), Y3, Y3
	VPSLLVQ      Y3, Y2, Y3              // the bits past the row
	VPOR         Y3, Y4, Y4
	VPTEST       Y2, Y4
	JCC          found
	ADDQ         R11, R8
	ADDQ         rowScan_growth(R15), R11

more:
	CMPQ R8, R12
	JB   row
	JMP  done

found:
	VMOVDQU   Y4, (SP)
	VPCMPEQQ  Y2, Y4, Y5
	VMOVMSKPD Y5, AX
	NOTL      AX
	TZCNTL    AX, AX
	MOVQ      (SP)(AX*8), CX
	NOTQ      CX
	TZCNTQ    CX, CX
	ADDQ      AX, BX

done:
	END_SCAN
	MOVQ BX, ret+24(FP)
	VZEROUPPER
	RET

// func shadowAVX2(dst, shadows *uint64, stride int, found []uint32, start uint32)
TEXT ·shadowAVX2(SB), NOSPLIT, $0-52
	MOVQ dst+0(FP), DI
	MOVQ shadows+8(FP), SI
	MOVQ stride+16(FP), R8
	MOVQ found_base+24(FP), R10
	MOVQ found_len+32(FP), R11
	MOVL start+48(FP), R9
	MOVQ R8, DX

vector:
	VPXOR Y0, Y0, Y0
	VPXOR Y1, Y1, Y1
	MOVQ  R11, CX
	JMP   more

rank:
	MOVL  (R10)(CX*4), AX
	SUBL  R9, AX
	IMULQ R8, AX
	VPOR  (SI)(AX*8), Y0, Y0
	VPOR  32(SI)(AX*8), Y1, Y1

more:
	DECQ    CX
	JGE     rank
	VMOVDQU Y0, (DI)
	VMOVDQU Y1, 32(DI)
	ADDQ    $64, SI
	ADDQ    $64, DI
	SUBQ    $8, DX
	JG      vector
	VZEROUPPER
	RET
