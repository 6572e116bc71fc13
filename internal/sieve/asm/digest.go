package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// digest is the twin of segment.digestGo, for one or more eights of ranks.
func digest() {
	const halvesSwapped = 0xb1
	TEXT("digestAVX2", NOSPLIT, "func(ranks []uint64) uint64")
	ranks, left := Load(Param("ranks").Base(), GP64()), Load(Param("ranks").Len(), GP64())
	mix := constant("mix", 0x9e3779b97f4a7c15, 0xbf58476d1ce4e5b9, 0x94d049bb133111eb, 0xffffffff00000000)
	broadcast := func(i int) reg.VecVirtual {
		v := YMM()
		VPBROADCASTQ(mix.Offset(8*i), v)
		return v
	}
	addend, highHalves := broadcast(0), broadcast(3)
	factors, swapped := []reg.VecVirtual{broadcast(1), broadcast(2)}, []reg.VecVirtual{YMM(), YMM()}
	for i := range factors {
		VPSHUFD(U8(halvesSwapped), factors[i], swapped[i])
	}
	sum := YMM()
	VPXOR(sum, sum, sum)

	// Each step is made on both vectors, so that one runs while the other waits.
	vectors := []reg.VecVirtual{YMM(), YMM()}
	xorShift := func(bits uint8) {
		for _, z := range vectors {
			shifted := YMM()
			VPSRLQ(U8(bits), z, shifted)
			VPXOR(shifted, z, z)
		}
	}
	// AVX2 has no 64-bit product. It is that of the low halves, plus the two cross products on top.
	multiply := func(i int) {
		for _, z := range vectors {
			cross, moved := YMM(), YMM()
			VPMULLD(swapped[i], z, cross)
			VPMULUDQ(factors[i], z, z)
			VPSLLQ(U8(32), cross, moved)
			VPAND(highHalves, cross, cross)
			VPADDQ(cross, z, z)
			VPADDQ(moved, z, z)
		}
	}
	Label("eight")
	for i, z := range vectors {
		VPADDQ(Mem{Base: ranks, Disp: 32 * i}, addend, z)
	}
	xorShift(30)
	multiply(0)
	xorShift(27)
	multiply(1)
	xorShift(31)
	for _, z := range vectors {
		VPADDQ(z, sum, sum)
	}
	ADDQ(U8(64), ranks)
	SUBQ(U8(8), left)
	JG(LabelRef("eight"))

	upper := XMM()
	VEXTRACTI128(U8(1), sum, upper)
	VPADDQ(upper, sum.AsX(), sum.AsX())
	VPSRLDQ(U8(8), sum.AsX(), upper)
	VPADDQ(upper, sum.AsX(), sum.AsX())
	VMOVQ(sum.AsX(), address(ReturnIndex(0)))
	VZEROUPPER()
	RET()
}
