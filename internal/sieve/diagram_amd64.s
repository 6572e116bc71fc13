//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// func shuffleAllBMI(dst *uint64, to uint64, src *uint64, from uint64, shuffles *shuffle, count int)
// Every shuffle stores its cell as far as it is made, so the loop has no other branch.
TEXT ·shuffleAllBMI(SB), NOSPLIT, $0-48
	MOVQ    dst+0(FP), DI
	MOVQ    to+8(FP), R8
	MOVQ    src+16(FP), SI
	MOVQ    from+24(FP), R9
	MOVQ    shuffles+32(FP), BX
	MOVQ    count+40(FP), CX
	MOVQ    R8, AX
	SHRQ    $3, AX
	ADDQ    AX, DI           // the cell's first byte
	ANDQ    $7, R8           // and its first bit there
	MOVBQZX (DI), R10
	BZHIQ   R8, R10, R10     // the cell, over the bits before it

next:
	MOVL  shuffle_from(BX), AX
	ADDQ  R9, AX
	MOVQ  AX, DX
	SHRQ  $3, DX
	ANDL  $7, AX
	SHRXQ AX, (SI)(DX*1), AX
	PEXTQ shuffle_take(BX), AX, AX
	PDEPQ shuffle_put(BX), AX, AX
	SHLXQ R8, AX, AX
	ORQ   AX, R10
	MOVQ  R10, (DI)
	MOVL  shuffle_advance(BX), DX
	SHRXQ DX, R10, R10
	SHRL  $3, DX
	ADDQ  DX, DI
	ADDQ  $shuffle__size, BX
	DECQ  CX
	JNZ   next
	RET

// PREFETCH_ROWS asks for the rows of a word's first two clear bits, so that the cache misses
// of a leaf overlap. In place of a bit that the word lacks, it asks for a row of no concern.
#define PREFETCH_ROWS(w) \
	MOVQ (8*w)(SP), AX; \
	NOTQ AX;            \
	PREFETCH_ROW(w);    \
	BLSRQ AX, AX;       \
	PREFETCH_ROW(w)

#define PREFETCH_ROW(w) \
	TZCNTQ  AX, BX;         \
	LEAL    (64*w)(BX), BX; \
	CMOVLCS AX, BX;         \
	CMPL    BX, R8;         \
	CMOVLCC R9, BX;         \
	SHLL    $5, BX;         \
	PREFETCHT0 (R10)(BX*1)

// func sieveStepAVX2(s *step, mask *uint64, offset uint64, shadow, won *uint64, start uint64, found *uint32) int
// Y0 is the positions known to be N or taken, and Y2 the shadow.
TEXT ·sieveStepAVX2(SB), NOSPLIT, $40-64
	MOVQ s+0(FP), AX
	MOVL step_size(AX), R8
	MOVL step_split(AX), R9
	MOVQ step_rows(AX), R10
	MOVQ mask+8(FP), SI
	MOVQ offset+16(FP), CX
	MOVQ shadow+24(FP), DI
	MOVQ start+40(FP), R11
	MOVQ found+48(FP), R12

	MOVQ     CX, AX
	SHRQ     $6, AX
	LEAQ     (SI)(AX*8), SI
	ANDL     $63, CX
	VMOVQ    CX, X4
	NEGL     CX
	ADDL     $64, CX
	VMOVQ    CX, X5
	VMOVDQU  (SI), Y0
	VMOVDQU  8(SI), Y6
	VPSRLQ   X4, Y0, Y0
	VPSLLQ   X5, Y6, Y6
	VMOVDQU  (DI), Y2
	VPOR     Y6, Y0, Y0
	VPOR     Y2, Y0, Y0
	VPCMPEQB Y8, Y8, Y8
	MOVQ     won+32(FP), SI
	LEAQ     ·oneBit+32(SB), R13
	MOVQ     $0, 32(SP)          // read when no bit is clear
	VMOVDQU  Y0, (SP)
	PREFETCH_ROWS(0)
	PREFETCH_ROWS(1)
	PREFETCH_ROWS(2)
	PREFETCH_ROWS(3)

next:
	// Find the first byte that is not full, and then its first clear bit.
	VMOVDQU   Y0, (SP)
	VPCMPEQB  Y8, Y0, Y4
	VPMOVMSKB Y4, AX
	INCL      AX
	TZCNTL    AX, AX
	MOVBLZX   (SP)(AX*1), BX
	INCL      BX
	TZCNTL    BX, BX
	LEAL      (BX)(AX*8), CX
	CMPL      CX, R8
	JAE       done

	MOVL CX, DX
	SHLL $5, DX
	ADDQ R10, DX
	VPOR (DX), Y0, Y0

	// The shadow gains that row below the split, and otherwise the one bit.
	SHLL    $6, BX
	ADDQ    R13, BX
	SUBQ    AX, BX
	CMPL    CX, R9
	CMOVQCS DX, BX
	VPOR    (BX), Y2, Y2

	ADDL  R11, CX
	MOVL  CX, (R12)
	ADDQ  $4, R12
	MOVL  $1, AX
	SHLXQ CX, AX, AX
	SHRL  $6, CX
	ORQ   AX, (SI)(CX*8)
	JMP   next

done:
	VMOVDQU Y2, (DI)
	VZEROUPPER
	SUBQ    found+48(FP), R12
	SHRQ    $2, R12
	MOVQ    R12, ret+56(FP)
	RET

// func prefetchLift(l *clampLift)
TEXT ·prefetchLift(SB), NOSPLIT, $0-8
	MOVQ       l+0(FP), BX
	MOVQ       clampLift_shuffles(BX), AX
	ORQ        clampLift_parts(BX), AX // one of the two is nil
	CMOVQEQ    BX, AX
	PREFETCHT0 (AX)
	PREFETCHT0 64(AX)
	PREFETCHT0 128(AX)
	PREFETCHT0 192(AX)
	PREFETCHT0 256(AX)
	PREFETCHT0 320(AX)
	RET
