//go:build !purego

#include "go_asm.h"
#include "textflag.h"

#define SET     R0
#define HIGHS   R1
#define LOWS    R2
#define COUNT   R3
#define ENTRIES R4 // on the stack: 32 bits for each rank
#define PLACES  R5 // after them: 16 bits for each high bit
#define AT      R6
#define END     R7
#define TABLE   R8
#define COUNTS  R9
#define INDEX   R10
#define ONE     R11

// LIST appends the places of the bits of byte i of a word of highs. V0 is those that are passed.
#define LIST(i) \
	UBFX   $(8*i), R12, $8, R13; \
	UBFX   $(8*i), COUNTS, $8, R14; \
	FMOVD  (TABLE)(R13<<3), F2;  \
	VUADDW V2.B8, V0.H8, V2.H8;  \
	VST1   [V2.H8], (AT);        \
	VADD   V1.H8, V0.H8, V0.H8;  \
	ADD    R14<<1, AT

// UNITS finishes eight entries, given their bits, and their places less their indexes.
#define UNITS(bits, units) \
	VADD  V1.H8, units.H8, units.H8; \
	VUSRA $5, bits.H8, units.H8;     \
	VUMIN V2.H8, units.H8, units.H8

#define SET_BIT(entry) \
	LSLW  entry, ONE, R14;      \
	LSRW  $16, entry;           \
	MOVWU (SET)(entry<<2), R15; \
	ORRW  R14, R15;             \
	MOVW  R15, (SET)(entry<<2)

#define SET_PAIR \
	LDPW.P 8(ENTRIES), (R12, R13); \
	SET_BIT(R12);                  \
	SET_BIT(R13)

// func scatterNEON(set *uint64, lastUnit uint16, highs, lows *byte, skip, count int, base uint64)
//
// It sets the bits of a batch, in the three loops that ../sieve/asm/scatter.go explains.
TEXT ·scatterNEON(SB), 0, $3120-56
	MOVD  set+0(FP), SET
	MOVD  highs+16(FP), HIGHS
	MOVD  lows+24(FP), LOWS
	MOVD  skip+32(FP), R12
	MOVD  count+40(FP), COUNT
	ADD   $16, RSP, ENTRIES
	ADD   $(4*const_chunkRanks), ENTRIES, AT
	ADD   R12<<1, AT, PLACES
	ADD   COUNT<<1, PLACES, END
	MOVD  $·placeUnits(SB), TABLE
	VMOVI $0, V0.B16
	MOVD  $64, R12
	VDUP  R12, V1.H8

word:
	MOVD.P 8(HIGHS), R12
	FMOVD  R12, F2
	VCNT   V2.B8, V2.B8
	FMOVD  F2, COUNTS
	LIST(0)
	LIST(1)
	LIST(2)
	LIST(3)
	LIST(4)
	LIST(5)
	LIST(6)
	LIST(7)
	CMP    END, AT
	BLO    word

	MOVD  base+48(FP), R12
	AND   $31, R12, R13
	VDUP  R13, V0.H8
	LSR   $5, R12
	VDUP  R12, V1.H8
	MOVHU lastUnit+8(FP), R12
	VDUP  R12, V2.H8                // keeps even a malformed chunk inside set
	MOVD  $·indexUnits(SB), TABLE
	MOVD  ENTRIES, END
	MOVD  ZR, INDEX
	SUB   $16, COUNT

sixteen:
	ADD     INDEX, LOWS, R12
	VLD1    (R12), [V3.B16]
	ADD     INDEX<<1, PLACES, R12
	VLD1    (R12), [V16.H8, V17.H8]
	ADD     INDEX<<1, TABLE, R12
	VLD1    (R12), [V18.H8, V19.H8]
	VUADDW  V3.B8, V0.H8, V4.H8
	VUADDW2 V3.B16, V0.H8, V6.H8
	VSUB    V18.H8, V16.H8, V5.H8
	VSUB    V19.H8, V17.H8, V7.H8
	UNITS(V4, V5)
	UNITS(V6, V7)
	VST2.P  [V4.H8, V5.H8], 32(END)
	VST2.P  [V6.H8, V7.H8], 32(END)
	CMP     COUNT, INDEX
	BHS     listed

	// The last sixteen overlap those before, so nothing past the ranks is read.
	ADD  $16, INDEX
	CMP  COUNT, INDEX
	CSEL HI, COUNT, INDEX, INDEX
	B    sixteen

listed:
	MOVD $1, ONE

eight:
	SET_PAIR
	SET_PAIR
	SET_PAIR
	SET_PAIR
	CMP END, ENTRIES
	BLO eight
	RET

// func prefetch(soon []byte)
TEXT ·prefetch(SB), NOSPLIT, $0-24
	MOVD soon_base+0(FP), R0
	MOVD soon_len+8(FP), R1

line:
	PRFM (R0), PLDL2KEEP
	ADD  $64, R0
	SUBS $64, R1
	BGE  line
	RET
