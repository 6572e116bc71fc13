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

DATA indexes<>+0(SB)/8, $0x0706050403020100
DATA indexes<>+8(SB)/8, $0x0f0e0d0c0b0a0908
DATA indexes<>+16(SB)/8, $0x1716151413121110
DATA indexes<>+24(SB)/8, $0x1f1e1d1c1b1a1918
DATA indexes<>+32(SB)/8, $0x2726252423222120
DATA indexes<>+40(SB)/8, $0x2f2e2d2c2b2a2928
DATA indexes<>+48(SB)/8, $0x3736353433323130
DATA indexes<>+56(SB)/8, $0x3f3e3d3c3b3a3938
GLOBL indexes<>(SB), RODATA|NOPTR, $64

// The stack holds a 16-bit byte offset and a 16-bit mask for each rank of a chunk,
// with room for a word's worth of overshoot.
#define MASKS (2*(const_chunkRanks+64))

// PLACES turns 32 high parts and low parts into byte offsets and masks.
#define PLACES(highs, lows, at) \
	VPMOVZXBW highs, Z22;          \
	VPMOVZXBW lows, Z23;           \
	VPSLLW    $5, Z22, Z22;        \
	VPADDW    Z24, Z23, Z23;       \
	VPADDW    Z25, Z22, Z22;       \
	VPSRLW    $3, Z23, Z26;        \
	VPANDQ    Z17, Z23, Z23;       \
	VPADDW    Z26, Z22, Z22;       \
	VPSLLVW   Z23, Z18, Z23;       \
	VPMINUW   Z19, Z22, Z22;       \
	VMOVDQU16 Z22, at(R12)(R10*2); \
	VMOVDQU16 Z23, (MASKS+at)(R12)(R10*2)

#define SET(i) \
	MOVWLZX (2*i)(R12), AX;       \
	MOVBLZX (MASKS+2*i)(R12), CX; \
	ORB     CX, (DI)(AX*1)

// func scatterWordsVBMI2(c *chunk, set *uint64, origin, span uint64)
//
// Does what scatterBMI does, a word of high parts at a time, and leaves to it the
// word that reaches past span. Low parts must be one byte, and span at most 64 KiB.
TEXT ·scatterWordsVBMI2(SB), 0, $2304-32
	MOVQ c+0(FP), R15
	MOVQ set+8(FP), DI
	MOVQ span+24(FP), R8
	MOVQ chunk_word(R15), BX
	MOVQ chunk_nextWord(R15), R13
	MOVQ chunk_read(R15), SI
	LEAQ (SP), R12
	XORL R10, R10                 // ranks on the stack

	// R11 is as in scatterBMI.
	LEAQ -64(R13*8), R11
	SUBQ SI, R11
	SHLQ $8, R11
	ADDQ chunk_first(R15), R11
	SUBQ origin+16(FP), R11
	ADDQ chunk_lows(R15), SI

	VMOVDQU8     indexes<>(SB), Z16
	MOVL         $7, AX
	VPBROADCASTW AX, Z17
	ANDL         R11, AX
	VPBROADCASTW AX, Z24
	MOVL         $1, AX
	VPBROADCASTW AX, Z18
	LEAQ         -1(R8), AX
	SHRQ         $3, AX
	VPBROADCASTW AX, Z19          // keeps even a malformed chunk inside set
	MOVQ         $-1, R14

word:
	POPCNTQ BX, DX
	JZ      refill
	BSRQ    BX, AX
	SUBQ    DX, AX
	INCQ    AX
	SHLQ    $8, AX
	MOVBLZX -1(SI)(DX*1), CX
	ADDQ    R11, AX
	ADDQ    CX, AX                // the word's last rank
	CMPQ    AX, R8
	JAE     stop

	KMOVQ         BX, K1
	BZHIQ         DX, R14, AX
	KMOVQ         AX, K2
	VPCOMPRESSB.Z Z16, K1, Z20
	VMOVDQU8.Z    (SI), K2, Z21
	VPSUBB        Z16, Z20, Z20
	MOVQ          R11, AX
	SHRQ          $3, AX
	VPBROADCASTW  AX, Z25
	PLACES(Y20, Y21, 0)
	VEXTRACTI64X4 $1, Z20, Y20
	VEXTRACTI64X4 $1, Z21, Y21
	PLACES(Y20, Y21, 64)
	ADDQ          DX, SI
	ADDQ          DX, R10
	SHLQ          $8, DX
	SUBQ          DX, R11
	XORL          BX, BX

refill:
	CMPQ R13, chunk_highs+8(R15)
	JAE  stop
	MOVQ chunk_highs(R15), AX
	MOVQ (AX)(R13*1), BX
	ADDQ $8, R13
	ADDQ $(64<<8), R11
	JMP  word

stop:
	ADDQ    R10, chunk_read(R15)
	MOVQ    BX, chunk_word(R15)
	MOVQ    R13, chunk_nextWord(R15)
	VPXORQ  X20, X20, X20         // padding, which sets nothing
	VMOVDQU16 X20, (R12)(R10*2)
	VMOVDQU16 X20, MASKS(R12)(R10*2)
	PCALIGN $32

set:
	SET(0)
	SET(1)
	SET(2)
	SET(3)
	SET(4)
	SET(5)
	SET(6)
	SET(7)
	ADDQ $16, R12
	SUBQ $8, R10
	JG   set
	RET

// func decodeWordVBMI2(out []uint64, lows []byte, word, base uint64)
//
// The twin of decodeWordGo. The word is not 0.
TEXT ·decodeWordVBMI2(SB), NOSPLIT, $64-64
	MOVQ          out_base+0(FP), DI
	MOVQ          out_len+8(FP), DX
	MOVQ          lows_base+24(FP), SI
	KMOVQ         word+48(FP), K1
	VPBROADCASTQ  base+56(FP), Z17
	VMOVDQU8      indexes<>(SB), Z16
	VPCOMPRESSB.Z Z16, K1, Z20
	VPSUBB        Z16, Z20, Z20
	VMOVDQU8      Z20, (SP)
	MOVQ          $-1, AX
	BZHIQ         DX, AX, AX       // a bit for each rank to go
	XORL          BX, BX

eight:
	KMOVW       AX, K2
	VPMOVZXBQ   (SP)(BX*1), Z20
	VPMOVZXBQ.Z (SI)(BX*1), K2, Z21
	VPSLLQ      $8, Z20, Z20
	VPADDQ      Z17, Z21, Z21
	VPADDQ      Z21, Z20, Z20
	VMOVDQU64   Z20, K2, (DI)(BX*8)
	ADDQ        $8, BX
	SHRQ        $8, AX
	JNZ         eight
	RET

#define XOR_SHIFT(bits) \
	VPSRLQ bits, Z20, Z21; \
	VPXORQ Z21, Z20, Z20

// func digestAVX512(ranks []uint64) uint64
//
// The twin of digestGo, for one or more whole vectors.
TEXT ·digestAVX512(SB), NOSPLIT, $64-32
	MOVQ         ranks_base+0(FP), SI
	MOVQ         ranks_len+8(FP), DX
	MOVQ         $0x9e3779b97f4a7c15, AX
	VPBROADCASTQ AX, Z16
	MOVQ         $0xbf58476d1ce4e5b9, AX
	VPBROADCASTQ AX, Z17
	MOVQ         $0x94d049bb133111eb, AX
	VPBROADCASTQ AX, Z18
	VPXORQ       Z19, Z19, Z19

mix:
	VPADDQ  (SI), Z16, Z20
	XOR_SHIFT($30)
	VPMULLQ Z17, Z20, Z20
	XOR_SHIFT($27)
	VPMULLQ Z18, Z20, Z20
	XOR_SHIFT($31)
	VPADDQ  Z20, Z19, Z19
	ADDQ    $64, SI
	SUBQ    $8, DX
	JG      mix

	VMOVDQU64 Z19, (SP)
	XORL      AX, AX

sum:
	ADDQ (SP)(DX*8), AX
	INCQ DX
	CMPQ DX, $8
	JB   sum
	MOVQ AX, ret+24(FP)
	RET
