//go:build !purego

#include "textflag.h"
#include "vector_arm64.h"

// V0-V7 hold a leaf's open ranks, and V8-V15 the shadow. While ranks are tried, V16-V23 hold the sum of rows.
#define MASK       R0
#define OFFSET     R1
#define SIZES      R2
#define SPLITS     R3
#define LEAVES     R4
#define PARENTS    R5
#define ROWS       R6
#define START      R7
#define FOUND      R8
#define STORED     R9  // the ranks that were open at the leaf's start, then a word of 0
#define LIVE       R10 // the open ranks, one try behind
#define NO_ROW     R11
#define LEAST      R12
#define WORDS      R13 // bit 4w for each later word w of STORED that has a rank
#define BITS       R14
#define BASE       R15 // the first rank of BITS
#define RANK       R16
#define IS_P       R17 // all ones or 0
#define TRIED      R19 // the parents of the rank last tried
#define BELOW      R20

// BITS_BELOW sets out to the address of a leaf's worth of bits, of which the first n are set.
#define BITS_BELOW(n, out) \
	AND $7, n, out;         \
	ADD out<<8, BELOW, out; \
	SUB n>>3, out

// LOAD_LOW and LOAD_HIGH load the two halves of a row.
#define LOAD_LOW(row)  VLD1.P 64(row), [V24.D2, V25.D2, V26.D2, V27.D2]
#define LOAD_HIGH(row) VLD1 (row), [V28.D2, V29.D2, V30.D2, V31.D2]

#define STORE_OPEN(to) \
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(to); \
	VST1   [V4.D2, V5.D2, V6.D2, V7.D2], (to)

// CLOSE4 clears in four vectors the bits of four others.
#define CLOSE4(closed, open) \
	AND_NOT(closed, open, open);       \
	AND_NOT(closed+1, open+1, open+1); \
	AND_NOT(closed+2, open+2, open+2); \
	AND_NOT(closed+3, open+3, open+3)

// ADD_TO_SHADOW takes the open ranks where below is set, and the sum elsewhere.
#define ADD_TO_SHADOW(below, open, sum, shadow) \
	VBIT below.B16, open.B16, sum.B16; \
	VORR sum.B16, shadow.B16, shadow.B16

#define CLEAR4(a, b, c, d) \
	VMOVI $0, a.B16; \
	VMOVI $0, b.B16; \
	VMOVI $0, c.B16; \
	VMOVI $0, d.B16

// func sieveLeavesNEON(mask *uint64, offset uint64, sizes, splits *uint64, leaves int, parents, rows, under, shadow *uint64, start uint64, found *uint32) int
//
// asm/leaf.go explains the method and the arguments. Here a rank that is not P takes an empty row.
TEXT ·sieveLeavesNEON(SB), NOSPLIT, $288-96
	MOVD   mask+0(FP), MASK
	MOVD   offset+8(FP), OFFSET
	MOVD   sizes+16(FP), SIZES
	MOVD   splits+24(FP), SPLITS
	MOVD   leaves+32(FP), LEAVES
	MOVD   parents+40(FP), PARENTS
	MOVD   rows+48(FP), ROWS
	MOVD   under+56(FP), R21
	MOVD   start+72(FP), START
	MOVD   found+80(FP), FOUND
	MOVD   ·noBits(SB), NO_ROW
	MOVD   $·bitsBelow+128(SB), BELOW
	ADD    $16, RSP, LIVE
	ADD    $128, LIVE, STORED
	MOVD   ZR, 128(STORED)
	VLD1.P 64(R21), [V8.D2, V9.D2, V10.D2, V11.D2]
	VLD1   (R21), [V12.D2, V13.D2, V14.D2, V15.D2]

leaf:
	LDP    (SIZES), (LEAST, R21)
	SPLIT(MASK, OFFSET, R22, V24, V25, R23)
	ADD    $8, R22, R23
	ADD    R21, OFFSET
	BITS_BELOW(R21, R24)
	VLD1.P 64(R24), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1   (R24), [V4.D2, V5.D2, V6.D2, V7.D2]
	FUNNEL(R22, R23, 24, 25)
	CLOSE4(16, 0)
	FUNNEL(R22, R23, 24, 25)
	CLOSE4(16, 4)
	CLOSE4(8, 0)
	CLOSE4(12, 4)

	// Three rounds leave a byte for each word.
	PAIR_MAX(1, 0, 16)
	PAIR_MAX(3, 2, 17)
	PAIR_MAX(5, 4, 18)
	PAIR_MAX(7, 6, 19)
	PAIR_MAX(17, 16, 16)
	PAIR_MAX(19, 18, 18)
	PAIR_MAX(18, 16, 16)
	VCMTST V16.B16, V16.B16, V16.B16
	NIBBLES(16, 16)
	FMOVD  F16, WORDS
	ANDS   $0x1111111111111111, WORDS
	BEQ    closed

	MOVD STORED, R21
	STORE_OPEN(R21)
	MOVD LIVE, R21
	STORE_OPEN(R21)
	CLEAR4(V16, V17, V18, V19)
	CLEAR4(V20, V21, V22, V23)
	MOVD NO_ROW, TRIED
	FIRST_BIT(WORDS, R21)
	LSL  $4, R21, BASE
	LSL  $1, R21
	MOVD (STORED)(R21), BITS
	SUB  $1, WORDS, R21
	AND  R21, WORDS

rank:
	// Take the first rank of BITS, and the next word if that was its last.
	FIRST_BIT(WORDS, R21)
	LSL  $4, R21, R22
	LSL  $1, R21
	MOVD (STORED)(R21), R21
	SUB  $1, WORDS, R23
	AND  WORDS, R23
	FIRST_BIT(BITS, RANK)
	ADD  BASE, RANK
	SUB  $1, BITS, R24
	ANDS R24, BITS
	CSEL EQ, R21, BITS, BITS
	CSEL EQ, R22, BASE, BASE
	CSEL EQ, R23, WORDS, WORDS

	LSR  $6, RANK, R21
	MOVD (LIVE)(R21<<3), R22
	MOVD (TRIED)(R21<<3), R23
	AND  IS_P, R23
	BIC  R23, R22
	LSR  RANK, R22
	SBFX $0, R22, $1, IS_P
	MOVD LIVE, R21
	STORE_OPEN(R21)
	ADD  START, RANK, R21
	MOVW R21, (FOUND)
	SUB  IS_P<<2, FOUND

	ADD  RANK<<7, PARENTS, TRIED
	ADD  RANK<<7, ROWS, R22
	CMP  $0, IS_P
	CSEL NE, TRIED, NO_ROW, R21
	CCMP NE, RANK, LEAST, $0
	CSEL HS, R22, NO_ROW, R22
	LOAD_LOW(R21)
	LOAD_HIGH(R21)
	CLOSE4(24, 0)
	CLOSE4(28, 4)
	LOAD_LOW(R22)
	LOAD_HIGH(R22)
	OR4(V24, V25, V26, V27, V16, V17, V18, V19)
	OR4(V28, V29, V30, V31, V20, V21, V22, V23)
	CBNZ BITS, rank

	MOVD (SPLITS), R21
	BITS_BELOW(R21, R22)
	LOAD_LOW(R22)
	LOAD_HIGH(R22)
	ADD_TO_SHADOW(V24, V0, V16, V8)
	ADD_TO_SHADOW(V25, V1, V17, V9)
	ADD_TO_SHADOW(V26, V2, V18, V10)
	ADD_TO_SHADOW(V27, V3, V19, V11)
	ADD_TO_SHADOW(V28, V4, V20, V12)
	ADD_TO_SHADOW(V29, V5, V21, V13)
	ADD_TO_SHADOW(V30, V6, V22, V14)
	ADD_TO_SHADOW(V31, V7, V23, V15)

closed:
	MOVD.W 8(SIZES), R21
	ADD    R21, START
	ADD    $8, SPLITS
	SUB    $1, LEAVES
	CBNZ   LEAVES, leaf

	MOVD   shadow+64(FP), R21
	VST1.P [V8.D2, V9.D2, V10.D2, V11.D2], 64(R21)
	VST1   [V12.D2, V13.D2, V14.D2, V15.D2], (R21)
	MOVD   found+80(FP), R21
	SUB    R21, FOUND
	LSR    $2, FOUND
	MOVD   FOUND, ret+88(FP)
	RET

// func shadowNEON(dst, shadows *uint64, stride int, found []uint32, start uint32)
TEXT ·shadowNEON(SB), NOSPLIT, $0-52
	MOVD  dst+0(FP), R0
	MOVD  shadows+8(FP), R1
	MOVD  stride+16(FP), R2
	MOVD  found_base+24(FP), R3
	MOVD  found_len+32(FP), R4
	MOVWU start+48(FP), R5
	LSL   $3, R2, R6

line:
	CLEAR4(V0, V1, V2, V3)
	MOVD R4, R7
	CBZ  R7, store

rank:
	SUB   $1, R7
	MOVWU (R3)(R7<<2), R8
	SUBW  R5, R8
	MADD  R6, R1, R8, R8
	LOAD_HIGH(R8)
	OR4(V28, V29, V30, V31, V0, V1, V2, V3)
	CBNZ  R7, rank

store:
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	ADD    $64, R1
	SUBS   $8, R2
	BGT    line
	RET
