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

// A bitStream reads vectors of bits that may start inside a word.
type bitStream struct {
	words       Mem
	shift       reg.GPVirtual
	right, left reg.VecVirtual
}

func newBitStream(words, offset string) *bitStream {
	s := &bitStream{words: Mem{Base: Load(Param(words), GP64())}, shift: GP64()}
	skipped := GP64()
	Load(Param(offset), s.shift)
	MOVQ(s.shift, skipped)
	SHRQ(U8(6), skipped)
	LEAQ(s.words.Idx(skipped, 8), s.words.Base)
	ANDL(U8(63), s.shift.As32())
	return s
}

// prepare must come before load.
func (s *bitStream) prepare() {
	rest := GP64()
	MOVL(U32(64), rest.As32())
	SUBQ(s.shift, rest)
	s.right, s.left = broadcastAVX2(s.shift), broadcastAVX2(rest) // a shift by 64 gives 0
}

func (s *bitStream) load(at int) reg.VecVirtual {
	low, high := YMM(), YMM()
	VMOVDQU(s.words.Offset(at), low)
	VMOVDQU(s.words.Offset(at+8), high)
	VPSRLVQ(s.right, low, low)
	VPSLLVQ(s.left, high, high)
	VPOR(high, low, low)
	return low
}

// or is the twin of sieve.orGo, a cache line at a time. One of its two inputs nearly always starts a word.
func or() {
	const ahead = 1024 // bytes: outer shadows are read on, a tile at a time
	TEXT("orAVX2", NOSPLIT, "func(dst, a *uint64, aOffset uint64, b *uint64, bOffset, n uint64)")
	dst, left := Mem{Base: Load(Param("dst"), GP64())}, Load(Param("n"), GP64())
	a, b := newBitStream("a", "aOffset"), newBitStream("b", "bOffset")
	loop := func(label string, prefetched []*bitStream, vector func(at int) reg.VecVirtual) {
		Label(label + "Line")
		for _, s := range prefetched {
			PREFETCHT0(s.words.Offset(ahead))
		}
		halves := []reg.VecVirtual{vector(0), vector(32)}
		for i, half := range halves {
			VMOVDQU(half, dst.Offset(32*i))
		}
		for _, place := range []Mem{dst, a.words, b.words} {
			ADDQ(U8(64), place.Base)
		}
		SUBQ(U32(512), left)
		JG(LabelRef(label + "Line"))
		VZEROUPPER()
		RET()
	}
	oneShifted := func(label string, shifted, whole *bitStream, prefetched ...*bitStream) {
		Label(label)
		shifted.prepare()
		loop(label, prefetched, func(at int) reg.VecVirtual {
			bits := shifted.load(at)
			VPOR(whole.words.Offset(at), bits, bits)
			return bits
		})
	}
	TESTQ(b.shift, b.shift)
	JZ(LabelRef("onlyA"))
	TESTQ(a.shift, a.shift)
	JZ(LabelRef("onlyB"))
	a.prepare()
	b.prepare()
	loop("both", []*bitStream{a, b}, func(at int) reg.VecVirtual {
		bits := a.load(at)
		VPOR(b.load(at), bits, bits)
		return bits
	})
	oneShifted("onlyA", a, b)
	oneShifted("onlyB", b, a, b)
}
