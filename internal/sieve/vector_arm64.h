// Shared by the NEON routines.

// Go's assembler lacks these. They take the numbers of vector registers, the result last.
#define ENCODE(op, m, n, d) WORD $((op) | (m)<<16 | (n)<<5 | (d))
#define SHIFT(by, n, d)     ENCODE(0x6ee04400, by, n, d) // USHL of words: right if by is negative
#define AND_NOT(m, n, d)    ENCODE(0x4e601c00, m, n, d)  // BIC: n &^ m
#define PAIR_MAX(m, n, d)   ENCODE(0x6e20a400, m, n, d)  // UMAXP of bytes: n's pairs, then m's
#define NIBBLES(n, d)       ENCODE(0x0f0c8400, 0, n, d)  // SHRN: four bits of each byte, in the low word

// SPLIT sets word to the address of the word that holds bit offset of ptr, and right and
// left to the two shifts that join a word to the next. A shift by 64 gives 0.
#define SPLIT(ptr, offset, word, right, left, tmp) \
	LSR  $6, offset, tmp;   \
	ADD  tmp<<3, ptr, word; \
	AND  $63, offset, tmp;  \
	NEG  tmp, tmp;          \
	VDUP tmp, right.D2;     \
	ADD  $64, tmp;          \
	VDUP tmp, left.D2

// OR4 ORs four vectors into four others.
#define OR4(a, b, c, d, toA, toB, toC, toD) \
	VORR a.B16, toA.B16, toA.B16; \
	VORR b.B16, toB.B16, toB.B16; \
	VORR c.B16, toC.B16, toC.B16; \
	VORR d.B16, toD.B16, toD.B16

// SHIFT4 shifts the four vectors from a number on.
#define SHIFT4(by, first) \
	SHIFT(by, first, first);     \
	SHIFT(by, first+1, first+1); \
	SHIFT(by, first+2, first+2); \
	SHIFT(by, first+3, first+3)

// FUNNEL loads to V16-V19 the 512 bits that start inside the word at low, and moves on.
// high is the next word's address. It overwrites V20-V23.
#define FUNNEL(low, high, right, left) \
	VLD1.P 64(low), [V16.D2, V17.D2, V18.D2, V19.D2];  \
	VLD1.P 64(high), [V20.D2, V21.D2, V22.D2, V23.D2]; \
	SHIFT4(right, 16);                                 \
	SHIFT4(left, 20);                                  \
	OR4(V20, V21, V22, V23, V16, V17, V18, V19)

// FIRST_BIT counts trailing zeros, which are 64 in 0.
#define FIRST_BIT(word, out) \
	RBIT word, out; \
	CLZ  out, out
