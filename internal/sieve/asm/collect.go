package main

import (
	"math/bits"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// collect is the twin of sieve.collectRowsGo. It takes a group of rows at a time: it works out all
// eight ranks, moves those of the rows with a P to the front, and stores the whole vector.
// Within a word of rows, ranks are 32-bit offsets from the first.
func collect() {
	TEXT("collectRowsAVX2", NOSPLIT, "func(ranks *uint64, hasP []uint64, taken *uint64, columns *uint32, first, start uint64) int")
	ranks, hasP, words := Load(Param("ranks"), GP64()), Load(Param("hasP").Base(), GP64()), Load(Param("hasP").Len(), GP64())
	taken, columns := Load(Param("taken"), GP64()), Load(Param("columns"), GP64())
	row, start := Load(Param("first"), GP64()), Load(Param("start"), GP64())
	places, zero, indexes, triangles, growth := GP64(), YMM(), YMM(), YMM(), YMM()
	LEAQ(bitPlaces(), places)
	VPXOR(zero, zero, zero)
	table := constant("rowsOfGroup", 0x0706050403020100, 0x1c150f0a06030100, groupRows*groupRows, groupRows*(groupRows+1)/2)
	VPMOVZXBD(table, indexes)
	VPMOVZXBD(table.Offset(8), triangles)
	VPBROADCASTD(table.Offset(16), growth)

	Label("word")
	CMPQ(Mem{Base: hasP}, U8(0))
	JEQ(LabelRef("next"))
	// Row j of the word starts j*row + j(j+1)/2 past the first, and row j+8 starts 8(row+j) + 36 past row j.
	starts, rows, offsets, steps := broadcastAVX2(start), YMM(), YMM(), YMM()
	VMOVQ(row, rows.AsX())
	VPBROADCASTD(rows.AsX(), rows)
	VPMULLD(indexes, rows, offsets)
	VPADDD(triangles, offsets, offsets)
	VPADDD(indexes, rows, rows)
	VPSLLD(U8(3), rows, rows)
	VPBROADCASTD(table.Offset(24), steps)
	VPADDD(rows, steps, steps)
	for group := range 64 / groupRows {
		found, packed, order, half := GP64(), YMM(), YMM(), YMM()
		MOVBLZX(Mem{Base: hasP, Disp: group}, found.As32())
		VPMOVZXBD(Mem{Base: places, Index: found, Scale: 8}, order)
		VPADDD(Mem{Base: columns, Disp: 32 * group}, offsets, packed)
		VPERMD(packed, order, packed)
		for i := range 2 {
			if i == 1 {
				VEXTRACTI128(U8(1), packed, packed.AsX())
			}
			VPMOVZXDQ(packed.AsX(), half)
			VPADDQ(starts, half, half)
			VMOVDQU(half, Mem{Base: ranks, Disp: 32 * i})
			VMOVDQU(zero, Mem{Base: taken, Disp: 64*group + 32*i})
		}
		POPCNTL(found.As32(), found.As32())
		LEAQ(Mem{Base: ranks, Index: found, Scale: 8}, ranks)
		VPADDD(steps, offsets, offsets)
		VPADDD(growth, steps, steps)
	}
	MOVQ(U32(0), Mem{Base: hasP})

	Label("next")
	passed := GP64()
	IMUL3Q(U8(64), row, passed)
	LEAQ(Mem{Base: start, Index: passed, Scale: 1, Disp: 64 * 65 / 2}, start)
	ADDQ(U8(64), row)
	ADDQ(U8(8), hasP)
	ADDQ(U32(64*8), taken)
	ADDQ(U32(64*4), columns)
	DECQ(words)
	JNZ(LabelRef("word"))
	SUBQ(address(Param("ranks")), ranks)
	SHRQ(U8(3), ranks)
	Store(ranks, ReturnIndex(0))
	VZEROUPPER()
	RET()
}

// bitPlaces is a table of the places of the set bits of each byte.
func bitPlaces() Mem {
	words := make([]uint64, 256)
	for b := 1; b < len(words); b++ {
		words[b] = words[b&(b-1)]<<8 | uint64(bits.TrailingZeros(uint(b)))
	}
	return constant("bitPlaces", words...)
}
