package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// setAll is the twin of sieve.setAllGo. It writes 32 bits at a time: with more, too
// many ranks wait for the one before.
func setAll() {
	const unrolled = 4
	TEXT("setAllBMI", NOSPLIT, "func(bits *uint64, ranks []uint32, offset uint64)")
	bits, offset := Load(Param("bits"), GP64()), Load(Param("offset"), GP64())
	ranks, count := Load(Param("ranks").Base(), GP64()), Load(Param("ranks").Len(), GP64())
	one := GP32()
	MOVL(U32(1), one)
	set := func(rank Mem) {
		bit, mask := GP64(), GP32()
		MOVL(rank, bit.As32())
		ADDQ(offset, bit)
		SHLXL(bit.As32(), one, mask)
		SHRQ(U8(5), bit)
		ORL(mask, Mem{Base: bits, Index: bit, Scale: 4})
	}
	CMPQ(count, U8(unrolled))
	JB(LabelRef("few"))
	eachVector("many", count, unrolled, func(first reg.Register) {
		for i := range unrolled {
			set(Mem{Base: ranks, Index: first, Scale: 4, Disp: 4 * i})
		}
	})
	RET()

	Label("rank")
	set(Mem{Base: ranks, Index: count, Scale: 4})
	Label("few")
	DECQ(count)
	JGE(LabelRef("rank"))
	RET()
}
