package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

func decodes() {
	decode("decodeBytesAVX2", 1)
	decode("decodePairsAVX2", 2)
}

// decode is the twin of segment.decodeWordGo, for low parts of so many bytes. It takes the word a byte
// at a time, and works out eight ranks however many there are. So it reads and writes eight too far.
func decode(name string, width uint8) {
	TEXT(name, NOSPLIT, "func(out *uint64, lows *byte, word, base uint64)")
	out, lows, word := Load(Param("out"), GP64()), Load(Param("lows"), GP64()), GP64()
	Load(Param("word"), word)
	base, places, falling, done := broadcastAVX2(Load(Param("base"), GP64())), GP64(), GP64(), GP64()
	LEAQ(bitPlaces(), places)
	LEAQ(fallingThroughZero(), falling)
	XORL(done.As32(), done.As32())
	for i := range 8 {
		bits, offsets, low, half := GP64(), YMM(), YMM(), YMM()
		MOVBLZX(word.As8(), bits.As32())
		SHRQ(U8(8), word)
		// A high part is the place of its bit, less the number of ranks before it.
		VPMOVZXBD(Mem{Base: places, Index: bits, Scale: 8}, offsets)
		VPADDD(Mem{Base: falling, Index: done, Scale: 4, Disp: -4 * 8 * i}, offsets, offsets)
		VPSLLD(U8(8*width), offsets, offsets)
		if width == 1 {
			VPMOVZXBD(Mem{Base: lows, Index: done, Scale: width}, low)
		} else {
			VPMOVZXWD(Mem{Base: lows, Index: done, Scale: width}, low)
		}
		VPADDD(low, offsets, offsets)
		for j := range 2 {
			if j == 1 {
				VEXTRACTI128(U8(1), offsets, offsets.AsX())
			}
			VPMOVZXDQ(offsets.AsX(), half)
			VPADDQ(base, half, half)
			VMOVDQU(half, Mem{Base: out, Index: done, Scale: 8, Disp: 32 * j})
		}
		POPCNTL(bits.As32(), bits.As32())
		ADDQ(bits, done)
	}
	VZEROUPPER()
	RET()
}

// fallingThroughZero returns the place of 0 in a table of the 32-bit numbers from 56 down to -7.
func fallingThroughZero() Mem {
	const first = 56
	var words []uint64
	for n := int32(first); n > -8; n -= 2 {
		words = append(words, uint64(uint32(n))|uint64(uint32(n-1))<<32)
	}
	return constant("falling", words...).Offset(4 * first)
}
