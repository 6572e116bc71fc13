//go:build !purego

#include "textflag.h"
#include "vector_arm64.h"

// The first four point at the current group, whose words are in V0-V3, V4-V7, V8-V11 and V12-V15.
#define AT_A     R0
#define AT_B     R1
#define AT_C     R2
#define TAKEN    R3
#define COLUMNS  R4
#define HAS_P    R5
#define NEXT     R6
#define ROW      R7
#define END      R8
#define OPEN     R9
#define PAST     R10
#define DIAGONAL R11
#define CORNER   R12 // the diagonal's bit in the group's first row, if it has one
#define BIT      R13

#define V_OPEN    V28
#define V_BASE    V29
#define V_ONES    V30
#define V_WEIGHTS V31

// CLOSED ORs two rows of all four.
#define CLOSED(a, b, c, taken, out) \
	VORR a.B16, b.B16, out.B16;   \
	VORR c.B16, out.B16, out.B16; \
	VORR taken.B16, out.B16, out.B16

// TAKE replaces the closed columns of row i with the bit of its P, or 0.
#define TAKE(i, row, onDiagonal) \
	VMOV row, BIT;       \
	BIC  BIT, OPEN, R14; \
	NEG  R14, BIT;       \
	AND  R14, BIT;       \
	EOR  BIT, OPEN;      \
	VMOV BIT, row;       \
	TST  CORNER<<i, BIT; \
	BNE  onDiagonal

#define CLOSE_LATER(after) \
	SUB  $1, BIT;      \
	AND  BIT, OPEN;    \
	MOVD $1, DIAGONAL; \
	B    after

// RECORD adds the bits of two rows to the shadows. It leaves in hasP which rows have
// one, and in the bytes of bits a sum that is its column.
#define RECORD(bits, hasP, a, b, c, taken) \
	VORR   bits.B16, a.B16, a.B16;         \
	VORR   bits.B16, b.B16, b.B16;         \
	VORR   bits.B16, c.B16, c.B16;         \
	VCMTST bits.D2, bits.D2, hasP.D2;      \
	VORR   hasP.B16, taken.B16, taken.B16; \
	VADD   V_ONES.D2, bits.D2, bits.D2;    \
	VCNT   bits.B16, bits.B16

// func scanStripNEON(a, b, c, taken *uint64, columns *uint32, hasP *uint64, base, next, row, end int, open uint64) (left uint64, past int, diagonal bool)
//
// It passes over groups of rows with one test each. A group that holds a P is then taken
// a row at a time, with no branch on which rows do.
TEXT ·scanStripNEON(SB), NOSPLIT, $0-105
	MOVD  a+0(FP), AT_A
	MOVD  b+8(FP), AT_B
	MOVD  c+16(FP), AT_C
	MOVD  taken+24(FP), TAKEN
	MOVD  columns+32(FP), COLUMNS
	MOVD  hasP+40(FP), HAS_P
	MOVD  base+48(FP), R14
	MOVD  next+56(FP), NEXT
	MOVD  row+64(FP), ROW
	MOVD  end+72(FP), END
	MOVD  open+80(FP), OPEN
	VDUP  R14, V_BASE.S4
	VMOVI $255, V_ONES.B16
	VMOVQ $0x0008000400020001, $0x0080004000200010, V_WEIGHTS
	ADD   ROW<<3, AT_A
	ADD   ROW<<3, AT_B
	ADD   ROW<<3, AT_C
	ADD   ROW<<3, TAKEN
	MOVD  ZR, PAST
	MOVD  ZR, DIAGONAL

reopen:
	VDUP OPEN, V_OPEN.D2

group:
	ADD    NEXT<<3, AT_A, R14
	PRFM   (R14), PLDL2KEEP
	VLD1.P 64(AT_A), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1.P 64(AT_B), [V4.D2, V5.D2, V6.D2, V7.D2]
	VLD1.P 64(AT_C), [V8.D2, V9.D2, V10.D2, V11.D2]
	VLD1.P 64(TAKEN), [V12.D2, V13.D2, V14.D2, V15.D2]
	CLOSED(V0, V4, V8, V12, V16)
	CLOSED(V1, V5, V9, V13, V17)
	CLOSED(V2, V6, V10, V14, V18)
	CLOSED(V3, V7, V11, V15, V19)
	VAND   V16.B16, V17.B16, V20.B16
	VAND   V18.B16, V19.B16, V21.B16
	VAND   V20.B16, V21.B16, V20.B16
	AND_NOT(20, 28, 20)
	PAIR_MAX(20, 20, 20)
	FMOVD  F20, R14
	CBNZ   R14, hit
	ADD    $8, ROW
	CMP    END, ROW
	BLT    group
	B      done

hit:
	CMP  $64, ROW
	CSET LT, CORNER
	LSL  ROW, CORNER
	TAKE(0, V16.D[0], diagonal0)

row1:
	TAKE(1, V16.D[1], diagonal1)

row2:
	TAKE(2, V17.D[0], diagonal2)

row3:
	TAKE(3, V17.D[1], diagonal3)

row4:
	TAKE(4, V18.D[0], diagonal4)

row5:
	TAKE(5, V18.D[1], diagonal5)

row6:
	TAKE(6, V19.D[0], diagonal6)

row7:
	TAKE(7, V19.D[1], diagonal7)

record:
	RECORD(V16, V20, V0, V4, V8, V12)
	RECORD(V17, V21, V1, V5, V9, V13)
	RECORD(V18, V22, V2, V6, V10, V14)
	RECORD(V19, V23, V3, V7, V11, V15)
	SUB  $64, AT_A, R14
	VST1 [V0.D2, V1.D2, V2.D2, V3.D2], (R14)
	SUB  $64, AT_B, R14
	VST1 [V4.D2, V5.D2, V6.D2, V7.D2], (R14)
	SUB  $64, AT_C, R14
	VST1 [V8.D2, V9.D2, V10.D2, V11.D2], (R14)
	SUB  $64, TAKEN, R14
	VST1 [V12.D2, V13.D2, V14.D2, V15.D2], (R14)

	// Narrow the eight columns to a byte each, and store those of the rows with a P.
	VADDP  V17.B16, V16.B16, V16.B16
	VADDP  V19.B16, V18.B16, V18.B16
	VADDP  V18.B16, V16.B16, V16.B16
	VADDP  V16.B16, V16.B16, V16.B16
	VUXTL  V16.B8, V16.H8
	VUADDW V16.H4, V_BASE.S4, V17.S4
	VUADDW2 V16.H8, V_BASE.S4, V18.S4
	VUZP1  V21.S4, V20.S4, V20.S4
	VUZP1  V23.S4, V22.S4, V22.S4
	ADD    ROW<<2, COLUMNS, R14
	VLD1   (R14), [V0.S4, V1.S4]
	VBIT   V20.B16, V17.B16, V0.B16
	VBIT   V22.B16, V18.B16, V1.B16
	VST1   [V0.S4, V1.S4], (R14)

	VUZP1 V22.H8, V20.H8, V20.H8
	VAND  V_WEIGHTS.B16, V20.B16, V20.B16
	VADDV V20.H8, V20
	FMOVD F20, R14
	ADD   ROW>>3, HAS_P, R15
	MOVBU (R15), R16
	ORR   R14, R16
	MOVB  R16, (R15)

	ADD  $8, ROW
	MOVD ROW, PAST
	CBZ  OPEN, done
	CMP  END, ROW
	BLT  reopen

done:
	MOVD OPEN, left+88(FP)
	MOVD PAST, past+96(FP)
	MOVB DIAGONAL, diagonal+104(FP)
	RET

diagonal0:
	CLOSE_LATER(row1)

diagonal1:
	CLOSE_LATER(row2)

diagonal2:
	CLOSE_LATER(row3)

diagonal3:
	CLOSE_LATER(row4)

diagonal4:
	CLOSE_LATER(row5)

diagonal5:
	CLOSE_LATER(row6)

diagonal6:
	CLOSE_LATER(row7)

diagonal7:
	CLOSE_LATER(record)
