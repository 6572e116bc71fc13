package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const (
	leafBytes    = 128
	leafBytesLog = 7
)

var wordStarts = NewDataAddr(Symbol{Name: "·wordStarts"}, 0)

// leafVectors is the part of a run of leaves that differs between instruction sets.
// It holds a leaf's open ranks, and a sum of rows, in registers.
type leafVectors interface {
	begin(under Mem)
	// open opens the ranks below n that are clear in the shadow and in the words at a
	// place, shifted right. It stores them, and leaves a bit in openWords for each
	// word that has one.
	open(words Mem, right, left, n reg.GPVirtual, to Mem, openWords reg.GPVirtual)
	// startSum clears the sum, which takes the ranks from least on.
	startSum(least Mem)
	// try closes a rank's parents and adds its row to the sum, if the rank is still
	// open. It then returns all ones, and else 0.
	try(rank reg.GPVirtual, parents, row Mem) reg.GPVirtual
	// addToShadow takes the open ranks below n, and the sum from n on.
	addToShadow(n Mem)
	end(shadow Mem)
}

func sieveLeaves() {
	sieveLeavesWith("sieveLeavesAVX2", new(leafAVX2))
	sieveLeavesWith("sieveLeavesAVX512", leafAVX512{})
}

// sieveLeavesWith tries every rank that is open at the start of a leaf, about two for
// each P. Those ranks are known early, so their rows load side by side, and no branch
// depends on which of them are P.
//
// Leaf i has sizes[i+1] ranks, and sums the rows of its P ranks from sizes[i] on. The
// shadow takes the P ranks themselves below splits[i], and that sum from there on.
func sieveLeavesWith(name string, vectors leafVectors) {
	TEXT(name, NOSPLIT, "func(mask *uint64, offset uint64, sizes, splits *uint64, leaves int, parents, rows, under, shadow *uint64, start uint64, found *uint32) int")
	found, start := Load(Param("found"), GP64()), Load(Param("start"), GP64())
	sizes, stored := Load(Param("sizes"), GP64()), Mem{Base: GP64()}
	LEAQ(AllocLocal(3*leafBytes+3*64).Offset(63), stored.Base)
	ANDQ(I8(-64), stored.Base)
	MOVQ(U32(0), stored.Offset(leafBytes)) // the word after the last
	if v, inMemory := vectors.(*leafAVX2); inMemory {
		v.live, v.shadow = stored.Offset(leafBytes+64), stored.Offset(2*leafBytes+64)
	}
	vectors.begin(Mem{Base: Load(Param("under"), GP64())})

	Label("leaf")
	at, right, left, n, words := GP64(), GP64(), GP64(), GP64(), GP64()
	Load(Param("offset"), right)
	MOVQ(Mem{Base: sizes, Disp: 8}, n)
	LEAQ(Mem{Base: right, Index: n, Scale: 1}, at)
	MOVQ(at, address(Param("offset")))
	MOVQ(right, at)
	SHRQ(U8(6), at)
	SHLQ(U8(3), at)
	ADDQ(address(Param("mask")), at)
	ANDL(U8(63), right.As32())
	MOVL(U32(64), left.As32())
	SUBL(right.As32(), left.As32())
	vectors.open(Mem{Base: at}, right, left, n, stored, words)
	TESTL(words.As32(), words.As32())
	JZ(LabelRef("closed"))

	vectors.startSum(Mem{Base: sizes})
	parents, rows := Load(Param("parents"), GP64()), Load(Param("rows"), GP64())
	word, base := GP64(), GP64()
	TZCNTL(words.As32(), base.As32())
	MOVQ(stored.Idx(base, 8), word)
	SHLL(U8(6), base.As32())
	BLSRL(words.As32(), words.As32())
	ORL(U32(1<<(leafBytes/8)), words.As32())

	Label("rank")
	rank, nextBase, nextWord, laterWords := GP64(), GP64(), GP64(), GP64()
	TZCNTL(words.As32(), nextBase.As32())
	MOVQ(stored.Idx(nextBase, 8), nextWord)
	SHLL(U8(6), nextBase.As32())
	BLSRL(words.As32(), laterWords.As32())
	TZCNTQ(word, rank)
	ADDL(base.As32(), rank.As32())
	BLSRQ(word, word)
	CMOVQEQ(nextWord, word)
	CMOVQEQ(nextBase, base)
	CMOVQEQ(laterWords, words)

	row, entry := GP64(), GP32()
	LEAL(Mem{Base: start, Index: rank, Scale: 1}, entry)
	MOVL(entry, Mem{Base: found})
	RORXQ(U8(64-leafBytesLog), rank, row)
	isP := vectors.try(rank, Mem{Base: parents}.Idx(row, 1), Mem{Base: rows}.Idx(row, 1))
	ANDL(U8(4), isP.As32())
	ADDQ(isP, found)
	TESTQ(word, word)
	JNZ(LabelRef("rank"))
	vectors.addToShadow(Mem{Base: Load(Param("splits"), GP64())})

	Label("closed")
	ADDQ(U8(8), sizes)
	ADDQ(U8(8), address(Param("splits")))
	ADDQ(Mem{Base: sizes}, start)
	DECQ(address(Param("leaves")))
	JNZ(LabelRef("leaf"))
	vectors.end(Mem{Base: Load(Param("shadow"), GP64())})
	SUBQ(address(Param("found")), found)
	SHRQ(U8(2), found)
	Store(found, ReturnIndex(0))
	RET()
}

// leafAVX2 picks a rank's bit from a copy of the open ranks in memory. To wait less for
// that copy, it reads it one try behind, and makes up for that try from its parents.
type leafAVX2 struct {
	ranks [leafBytes / 32]reg.VecVirtual
	sum   [leafBytes / 32]reg.VecVirtual // between leaves, the shadow
	ones  reg.VecVirtual

	wasP        reg.VecVirtual // of the try before
	lastParents reg.GPVirtual

	live, shadow, least Mem
}

func broadcastAVX2(from reg.Register) reg.VecVirtual {
	to := YMM()
	VMOVQ(from, to.AsX())
	VPBROADCASTQ(to.AsX(), to)
	return to
}

// from returns quarter i of the bits from n on.
func (v *leafAVX2) from(n reg.VecVirtual, i int) reg.VecVirtual {
	bits := YMM()
	VPSUBUSW(wordStarts.Offset(32*i), n, bits)
	VPSLLVQ(bits, v.ones, bits)
	return bits
}

func (v *leafAVX2) begin(under Mem) {
	v.ones = YMM()
	VPCMPEQQ(v.ones, v.ones, v.ones)
	for i := range v.sum {
		v.sum[i] = YMM()
		VMOVDQU(under.Offset(32*i), v.sum[i])
	}
}

func (v *leafAVX2) open(words Mem, right, left, n reg.GPVirtual, to Mem, openWords reg.GPVirtual) {
	rights, lefts, ns := broadcastAVX2(right), broadcastAVX2(left), broadcastAVX2(n)
	MOVL(U32(0xffff), openWords.As32())
	for i := range v.ranks {
		closed, high, fullWords := YMM(), YMM(), GP32()
		VMOVDQU(words.Offset(32*i), closed)
		VMOVDQU(words.Offset(32*i+8), high)
		VPSRLVQ(rights, closed, closed)
		VPSLLVQ(lefts, high, high)
		VPOR(high, closed, closed)
		VPOR(v.from(ns, i), closed, closed)
		VPOR(v.sum[i], closed, closed)
		v.ranks[i] = YMM()
		VPXOR(v.ones, closed, v.ranks[i])
		VMOVDQA(v.ranks[i], to.Offset(32*i))
		VMOVDQA(v.ranks[i], v.live.Offset(32*i))
		VPCMPEQQ(v.ones, closed, closed)
		VMOVMSKPD(closed, fullWords)
		SHLL(U8(4*i), fullWords)
		XORL(fullWords, openWords.As32())
	}
}

func (v *leafAVX2) startSum(least Mem) {
	for i, sum := range v.sum {
		VMOVDQA(sum, v.shadow.Offset(32*i))
		VPXOR(sum, sum, sum)
	}
	v.least = least
	v.wasP = YMM()
	VPXOR(v.wasP, v.wasP, v.wasP)
	v.lastParents = GP64()
	LEAQ(v.live, v.lastParents) // any row will do
}

func (v *leafAVX2) try(rank reg.GPVirtual, parents, row Mem) reg.GPVirtual {
	isP, bit, part, summed, unit := v.wasP, YMM(), YMM(), GP64(), GP64()
	LEAQ(row, summed)
	LEAQ(constant("noRow", make([]uint64, leafBytes/8)...), unit)
	CMPQ(rank, v.least)
	CMOVQCS(unit, summed)
	LEAQ(unitBits(), unit)
	index := GP64()
	MOVL(rank.As32(), index.As32())
	ANDL(U8(31), index.As32())
	VPBROADCASTD(Mem{Base: unit, Index: index, Scale: 4}, bit)
	SHRL(U8(5), rank.As32())
	VPBROADCASTD(Mem{Base: v.lastParents, Index: rank, Scale: 4}, part)
	VPAND(part, isP, isP)
	VPBROADCASTD(v.live.Idx(rank, 4), part)
	VPAND(bit, part, part)
	VPANDN(part, isP, isP)
	VPCMPEQD(bit, isP, isP)
	LEAQ(parents, v.lastParents)
	for i, open := range v.ranks {
		VMOVDQA(open, v.live.Offset(32*i))
		VPAND(Mem{Base: v.lastParents, Disp: 32 * i}, isP, part)
		VPANDN(open, part, open)
	}
	for i, sum := range v.sum {
		VPAND(Mem{Base: summed, Disp: 32 * i}, isP, part)
		VPOR(part, sum, sum)
	}
	VMOVD(isP.AsX(), index.As32())
	return index
}

// unitBits is a table of each bit of a 32-bit unit.
func unitBits() Mem {
	var pairs []uint64
	for bit := 0; bit < 32; bit += 2 {
		pairs = append(pairs, 1<<bit|2<<bit<<32)
	}
	return constant("unitBits", pairs...)
}

func (v *leafAVX2) addToShadow(n Mem) {
	ns := YMM()
	VPBROADCASTQ(n, ns)
	for i, sum := range v.sum {
		later := v.from(ns, i)
		VPAND(later, sum, sum)
		VPANDN(v.ranks[i], later, later)
		VPOR(v.shadow.Offset(32*i), sum, sum)
		VPOR(later, sum, sum)
	}
}

func (v *leafAVX2) end(shadow Mem) {
	for i, sum := range v.sum {
		VMOVDQU(sum, shadow.Offset(32*i))
	}
	VZEROUPPER()
}

// leafAVX512 keeps to Z16 and up, which spares it a VZEROUPPER.
type leafAVX512 struct{}

var (
	zRanks, zSum, zShadow = [2]reg.VecPhysical{reg.Z26, reg.Z27}, [2]reg.VecPhysical{reg.Z28, reg.Z29}, [2]reg.VecPhysical{reg.Z30, reg.Z31}
	zRight, zLeft, zN     = reg.Z22, reg.Z23, reg.Z24
	zLeast, zRank         = reg.Z16, reg.Z17
)

// from leaves half i of the bits from zN on in zTemp.
func (leafAVX512) from(i int) {
	VPSUBUSW(wordStarts.Offset(64*i), zN, zTemp)
	VPSLLVQ(zTemp, zOnes, zTemp)
}

func (leafAVX512) begin(under Mem) {
	VPTERNLOGQ(U8(always), zOnes, zOnes, zOnes)
	VPSRLD(U8(31), zOnes, zOne)
	for i, half := range zShadow {
		VMOVDQU64(under.Offset(64*i), half)
	}
}

func (v leafAVX512) open(words Mem, right, left, n reg.GPVirtual, to Mem, openWords reg.GPVirtual) {
	VPBROADCASTQ(right, zRight)
	VPBROADCASTQ(left, zLeft)
	VPBROADCASTQ(n, zN)
	for i, open := range zRanks {
		VMOVDQU64(words.Offset(64*i), open)
		VMOVDQU64(words.Offset(64*i+8), zTemp)
		VPSRLVQ(zRight, open, open)
		VPSLLVQ(zLeft, zTemp, zTemp)
		VPORQ(zTemp, open, open)
		v.from(i)
		VPTERNLOGQ(U8(noneOfThree), zShadow[i], zTemp, open)
		VMOVDQA64(open, to.Offset(64*i))
	}
	high := GP32()
	VPTESTMQ(zRanks[1], zRanks[1], reg.K2)
	VPTESTMQ(zRanks[0], zRanks[0], reg.K1)
	KMOVW(reg.K2, high)
	KMOVW(reg.K1, openWords.As32())
	SHLL(U8(8), high)
	ORL(high, openWords.As32())
}

func (leafAVX512) startSum(least Mem) {
	VPBROADCASTD(least, zLeast)
	for _, sum := range zSum {
		VPXORQ(sum, sum, sum)
	}
}

func (leafAVX512) try(rank reg.GPVirtual, parents, row Mem) reg.GPVirtual {
	const atLeast = 5
	VPBROADCASTD(rank.As32(), zRank)
	VPSRLD(U8(5), zRank, zTemp)
	VPROLVD(zRank, zOne, zBits)
	VPERMI2D(zRanks[1], zRanks[0], zTemp)
	VPTESTMD(zBits, zTemp, reg.K1)
	for i, open := range zRanks {
		VMOVDQU64(parents.Offset(64*i), zTemp)
		VPANDND(open, zTemp, reg.K1, open)
	}
	VPCMPD(U8(atLeast), zLeast, zRank, reg.K1, reg.K2)
	for i, sum := range zSum {
		VPORD(row.Offset(64*i), sum, reg.K2, sum)
	}
	isP := GP64()
	KMOVW(reg.K1, isP.As32())
	return isP
}

func (v leafAVX512) addToShadow(n Mem) {
	const secondIfThirdElseFirst = 0xd8
	VPBROADCASTQ(n, zN)
	for i, open := range zRanks {
		v.from(i)
		VPTERNLOGQ(U8(secondIfThirdElseFirst), zTemp, zSum[i], open)
		VPORQ(open, zShadow[i], zShadow[i])
	}
}

func (leafAVX512) end(shadow Mem) {
	for i, half := range zShadow {
		VMOVDQU64(half, shadow.Offset(64*i))
	}
}
