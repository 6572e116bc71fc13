package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// These are the segment package's chunkRanks and maxHighBits.
const (
	chunkRanks  = 512
	maxHighBits = 16 * chunkRanks
)

// packVectors is the part of pack that differs between instruction sets.
type packVectors interface {
	begin(first Mem)
	// split stores the low parts of eight ranks, and the places of their high bits in 16 bits each.
	split(ranks, lows, places Mem, width int)
	// endSplit is followed by calls of clear, which clears 64 marks.
	endSplit()
	clear(marks Mem)
	// gather stores a bit for each of 64 marks.
	gather(marks, highs Mem)
	end()
}

func packs() {
	pack("packBytesAVX2", 1, new(packAVX2))
	pack("packPairsAVX2", 2, new(packAVX2))
	pack("packBytesAVX512", 1, packAVX512{})
	pack("packPairsAVX512", 2, packAVX512{})
}

// pack is the twin of segment.packGo for a whole chunk, with low parts of so many bytes.
func pack(name string, width int, vectors packVectors) {
	TEXT(name, 0, "func(lows *byte, highs []byte, ranks *[512]uint64)")
	places, marks := AllocLocal(2*chunkRanks), AllocLocal(maxHighBits)
	lows, ranks := Load(Param("lows"), GP64()), Load(Param("ranks"), GP64())
	highs, highBytes := Load(Param("highs").Base(), GP64()), Load(Param("highs").Len(), GP64())
	i := GP64()
	byEights := func(label string, end Op, do func()) {
		XORQ(i, i)
		Label(label)
		do()
		ADDQ(U8(8), i)
		CMPQ(i, end)
		JB(LabelRef(label))
	}

	vectors.begin(Mem{Base: ranks})
	byEights("split", U32(chunkRanks), func() {
		vectors.split(Mem{Base: ranks}.Idx(i, 8), Mem{Base: lows}.Idx(i, uint8(width)), places.Idx(i, 2), width)
	})
	vectors.endSplit()
	byEights("clear", highBytes, func() { vectors.clear(marks.Idx(i, 8)) })
	byEights("mark", U32(chunkRanks), func() {
		place := GP64()
		for lane := range 8 {
			MOVWQZX(places.Idx(i, 2).Offset(2*lane), place)
			MOVB(U8(0xff), marks.Idx(place, 1))
		}
	})
	byEights("gather", highBytes, func() { vectors.gather(marks.Idx(i, 8), Mem{Base: highs}.Idx(i, 1)) })
	vectors.end()
	RET()
}

// packAVX2 works on the low halves of the ranks: a chunk that it is given spans less than 2^32.
type packAVX2 struct{ first, index, eight, inMarks, zero reg.VecVirtual }

func (v *packAVX2) begin(first Mem) {
	*v = packAVX2{YMM(), YMM(), YMM(), YMM(), YMM()}
	VPBROADCASTD(first, v.first)
	VPMOVZXBD(constant("indexes", 0x0706050403020100), v.index)
	VPBROADCASTD(constant("eight", 8), v.eight)
	VPBROADCASTD(constant("inMarks", maxHighBits-1), v.inMarks)
}

func (v *packAVX2) split(ranks, lows, places Mem, width int) {
	const evenOfBoth, middleSwapped = 0x88, 0xd8
	low, place, upper := YMM(), YMM(), XMM()
	VMOVDQU(ranks, low)
	VSHUFPS(U8(evenOfBoth), ranks.Offset(32), low, low)
	VPERMQ(U8(middleSwapped), low, low)
	VPSUBD(v.first, low, low)
	VPSRLD(U8(8*width), low, place)
	VPADDD(v.index, place, place)
	VPAND(v.inMarks, place, place)
	VPADDD(v.eight, v.index, v.index)
	lowMask := uint64(1)<<(8*width) - 1
	lowMask |= lowMask << 32
	VPAND(constant(fmt.Sprint("lowMask", width), lowMask, lowMask, lowMask, lowMask), low, low)
	VPACKUSDW(place, low, low)
	VPERMQ(U8(middleSwapped), low, low)
	VEXTRACTI128(U8(1), low, places)
	if width == 1 {
		VPACKUSWB(low.AsX(), low.AsX(), upper)
		VMOVQ(upper, lows)
	} else {
		VMOVDQU(low.AsX(), lows)
	}
}

func (v *packAVX2) endSplit() { VPXOR(v.zero, v.zero, v.zero) }

func (v *packAVX2) clear(marks Mem) {
	VMOVDQU(v.zero, marks)
	VMOVDQU(v.zero, marks.Offset(32))
}

func (*packAVX2) gather(marks, highs Mem) {
	for half := range 2 {
		bytes, bits := YMM(), GP32()
		VMOVDQU(marks.Offset(32*half), bytes)
		VPMOVMSKB(bytes, bits)
		MOVL(bits, highs.Offset(4*half))
	}
}

func (*packAVX2) end() { VZEROUPPER() }

// packAVX512 keeps to Z16 and up, which spares it a VZEROUPPER.
type packAVX512 struct{}

var zFirst, zIndex, zEight, zInMarks, zPart = reg.Z16, reg.Z17, reg.Z18, reg.Z19, reg.Z20

func (packAVX512) begin(first Mem) {
	value := GP64()
	VPBROADCASTQ(first, zFirst)
	MOVQ(U64(0x0706050403020100), value)
	VMOVQ(value, zIndex.AsX())
	VPMOVZXBQ(zIndex.AsX(), zIndex)
	MOVQ(U32(8), value)
	VPBROADCASTQ(value, zEight)
	MOVQ(U32(maxHighBits-1), value)
	VPBROADCASTQ(value, zInMarks)
}

func (packAVX512) split(ranks, lows, places Mem, width int) {
	VMOVDQU64(ranks, zPart)
	VPSUBQ(zFirst, zPart, zPart)
	if width == 1 {
		VPMOVQB(zPart, lows)
	} else {
		VPMOVQW(zPart, lows)
	}
	VPSRLQ(U8(8*width), zPart, zPart)
	VPADDQ(zIndex, zPart, zPart)
	VPANDQ(zInMarks, zPart, zPart)
	VPMOVQW(zPart, places)
	VPADDQ(zEight, zIndex, zIndex)
}

func (packAVX512) endSplit() { VPXORQ(zPart, zPart, zPart) }

func (packAVX512) clear(marks Mem) { VMOVDQU64(zPart, marks) }

func (packAVX512) gather(marks, highs Mem) {
	VMOVDQU64(marks, zPart)
	VPMOVB2M(zPart, reg.K1)
	KMOVQ(reg.K1, highs)
}

func (packAVX512) end() {}

// prefetch asks for some bytes to be brought to the second-level cache. It never faults.
func prefetch() {
	TEXT("prefetch", NOSPLIT, "func(soon []byte)")
	at, left := Load(Param("soon").Base(), GP64()), Load(Param("soon").Len(), GP64())
	Label("line")
	PREFETCHT1(Mem{Base: at})
	ADDQ(U8(64), at)
	SUBQ(U8(64), left)
	JGE(LabelRef("line"))
	RET()
}
