package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// scatter sets the bits of a segment.batch, in three loops with no branch that depends on a gap.
// It lists the places of the high bits, turns sixteen at a time into entries, and sets the bit of each.
// An entry has the index of a 32-bit unit of the set in its top half, and the bit in its lowest five.
func scatter() {
	const lanes = 16
	TEXT("scatterAVX2", 0, "func(set *uint64, lastUnit uint16, highs, lows *byte, skip, count int, base uint64)")
	entries := alignedLocal(4*chunkRanks + 2*(chunkRanks+lanes))
	list, first := entries.Offset(4*chunkRanks), Mem{Base: GP64()}
	skip, count := Load(Param("skip"), GP64()), Load(Param("count"), GP64())
	LEAQ(list.Idx(skip, 2), first.Base)
	listBits(list, first.Idx(count, 2))

	lows, base := Load(Param("lows"), GP64()), Load(Param("base"), GP64())
	lastUnit, firstUnit, firstBit := YMM(), YMM(), YMM()
	VPBROADCASTW(address(Param("lastUnit")), lastUnit)
	RORXQ(U8(5), base, skip)
	broadcastPairs(skip, firstUnit)
	ANDQ(U8(31), base)
	broadcastPairs(base, firstBit)
	indexes, end := GP64(), GP64()
	LEAQ(NewDataAddr(Symbol{Name: "·indexUnits"}, 0), indexes)
	MOVQ(entries.Base, end)
	eachVector("entries", count, lanes, func(i reg.Register) {
		unit, bit, part := YMM(), YMM(), YMM()
		VPMOVZXBW(Mem{Base: lows, Index: i, Scale: 1}, bit)
		VPADDW(firstBit, bit, bit)
		VPSRLW(U8(5), bit, part)
		VPADDW(first.Idx(i, 2), firstUnit, unit)
		VPSUBW(Mem{Base: indexes, Index: i, Scale: 2}, unit, unit)
		VPADDW(part, unit, unit)
		VPMINUW(lastUnit, unit, unit) // keeps even a malformed chunk inside set
		VPUNPCKLWD(unit, bit, part)
		VMOVDQA(part, Mem{Base: end})
		VPUNPCKHWD(unit, bit, part)
		VMOVDQA(part, Mem{Base: end, Disp: 32})
		ADDQ(U8(4*lanes), end)
	})
	VZEROUPPER()

	set, one := Load(Param("set"), GP64()), GP32()
	MOVL(U32(1), one)
	Label("set")
	for lane := range lanes {
		entry, mask := GP64(), GP32()
		MOVL(entries.Offset(4*lane), entry.As32())
		SHLXL(entry.As32(), one, mask)
		SHRL(U8(16), entry.As32())
		ORL(mask, Mem{Base: set, Index: entry, Scale: 4})
	}
	ADDQ(U8(4*lanes), entries.Base)
	CMPQ(entries.Base, end)
	JB(LabelRef("set"))
	RET()
}

func broadcastPairs(from reg.Register, to reg.VecVirtual) {
	VMOVQ(from, to.AsX())
	VPBROADCASTW(to.AsX(), to)
}

// listBits writes the places of the set bits of highs, in units, until the list reaches end.
func listBits(list, end Mem) {
	highs, table, at, stop := Load(Param("highs"), GP64()), GP64(), GP64(), GP64()
	LEAQ(NewDataAddr(Symbol{Name: "·placeUnits"}, 0), table)
	LEAQ(list, at)
	LEAQ(end, stop)
	passed, byteUnits := XMM(), XMM()
	VPXOR(passed, passed, passed)
	VPBROADCASTW(constant("byteUnits", 8*8), byteUnits)
	Label("word")
	for i := range 8 {
		bits, places := GP64(), XMM()
		MOVBLZX(Mem{Base: highs, Disp: i}, bits.As32())
		VPMOVZXBW(Mem{Base: table, Index: bits, Scale: 8}, places)
		VPADDW(passed, places, places)
		VMOVDQU(places, Mem{Base: at})
		VPADDW(byteUnits, passed, passed)
		POPCNTL(bits.As32(), bits.As32())
		LEAQ(Mem{Base: at, Index: bits, Scale: 2}, at)
	}
	ADDQ(U8(8), highs)
	CMPQ(at, stop)
	JB(LabelRef("word"))
}
