//go:build !purego

#include "textflag.h"
#include "vector_arm64.h"

// func orNEON(dst, a *uint64, aOffset uint64, b *uint64, bOffset, n uint64)
TEXT ·orNEON(SB), NOSPLIT, $0-48
	MOVD dst+0(FP), R0
	MOVD a+8(FP), R1
	MOVD aOffset+16(FP), R2
	MOVD b+24(FP), R3
	MOVD bOffset+32(FP), R4
	MOVD n+40(FP), R5
	SPLIT(R1, R2, R1, V28, V29, R6)
	SPLIT(R3, R4, R3, V30, V31, R6)
	ADD  $8, R1, R2
	TST  $63, R4
	ADD  $8, R3, R4
	BNE  both

onlyA:
	FUNNEL(R1, R2, 28, 29)
	VLD1.P 64(R3), [V0.D2, V1.D2, V2.D2, V3.D2]
	OR4(V16, V17, V18, V19, V0, V1, V2, V3)
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	SUBS   $512, R5
	BGT    onlyA
	RET

both:
	PRFM   1024(R3), PLDL1KEEP // outer shadows are read on, a tile at a time
	FUNNEL(R1, R2, 28, 29)
	VLD1.P 64(R3), [V0.D2, V1.D2, V2.D2, V3.D2]
	VLD1.P 64(R4), [V4.D2, V5.D2, V6.D2, V7.D2]
	SHIFT4(30, 0)
	SHIFT4(31, 4)
	OR4(V4, V5, V6, V7, V0, V1, V2, V3)
	OR4(V16, V17, V18, V19, V0, V1, V2, V3)
	VST1.P [V0.D2, V1.D2, V2.D2, V3.D2], 64(R0)
	SUBS   $512, R5
	BGT    both
	RET

#define TABLE  R0
#define N      R1
#define TAILS  R2
#define COUNT  R3
#define END    R4
#define LENGTH R5
#define FROM   R6
#define TO     R7
#define USED   R8

// func appendTailsNEON(table *uint64, n uint64, tails *uint64, count int)
TEXT ·appendTailsNEON(SB), NOSPLIT, $0-32
	MOVD table+0(FP), TABLE
	MOVD n+8(FP), N
	MOVD tails+16(FP), TAILS
	MOVD count+24(FP), COUNT
	MOVD N, END
	MOVD $-1, R15

tail:
	// The tail's first 64 bits fill the rest of the word at END. Shifts count modulo 64.
	MOVD.P 8(TAILS), LENGTH
	SUB    LENGTH, N, FROM
	LSR    $6, FROM, R9
	ADD    R9<<3, TABLE, R9
	LDP    (R9), (R10, R11)
	LSR    FROM, R10
	LSL    $1, R11
	MVN    FROM, R12
	LSL    R12, R11
	ORR    R11, R10
	LSL    END, R10
	LSR    $6, END, TO
	ADD    TO<<3, TABLE, TO
	MOVD   (TO), R11
	LSL    END, R15, R12
	BIC    R12, R11
	ORR    R11, R10
	MOVD.P R10, 8(TO)

	AND  $63, END, USED
	ADD  LENGTH, END
	ADD  USED, LENGTH
	SUBS $64, LENGTH
	BLE  next
	SUB  USED, FROM
	ADD  $64, FROM
	SPLIT(TABLE, FROM, R9, V28, V29, R10)
	ADD  $8, R9, R10

line:
	FUNNEL(R9, R10, 28, 29)
	VST1.P [V16.D2, V17.D2, V18.D2, V19.D2], 64(TO)
	SUBS   $512, LENGTH
	BGT    line

next:
	SUB  $1, COUNT
	CBNZ COUNT, tail
	RET
