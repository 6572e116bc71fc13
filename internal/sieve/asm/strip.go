package main

import (
	"fmt"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const groupRows = 8

// A group is the places of eight rows, as in sieve.stripScan.
type group struct {
	shadows        []Mem
	taken, columns Mem
}

// stripVectors is the part of a strip scan that differs between instruction sets.
type stripVectors interface {
	begin(base Op)
	// setOpen takes the columns that are open.
	setOpen(open reg.Register)
	// test clears the zero flag if a group has a clear bit in an open column.
	test(g group)
	// spill stores the clear bits of that group.
	spill(to Mem)
	// record takes a byte for each row: its P's column, or 64. It leaves in rows a
	// bit for each that has a P.
	record(g group, found, rows reg.GPVirtual)
	end()
}

func scanStrips() {
	// The diagonal bit of each row. Past the 64th there is none.
	diagonals := GLOBL("diagonals", RODATA|NOPTR)
	for row := range 64 {
		DATA(8*row, U64(1<<row))
	}
	scanStrip("scanStripAVX2", diagonals, new(stripAVX2))
	scanStrip("scanStripAVX512", diagonals, stripAVX512{})
}

// scanStrip passes over groups of rows with one vector test each. A group that
// holds a P is then taken a row at a time, with no branch on which rows do.
func scanStrip(name string, diagonals Mem, vectors stripVectors) {
	TEXT(name, NOSPLIT, "func(a, b, c, taken *uint64, columns *uint32, hasP *uint64, base, next, row, end int, open uint64) (left uint64, past int, diagonal bool)")
	row, open := Load(Param("row"), GP64()), Load(Param("open"), GP64())
	byRow := func(param string, size uint8) Mem {
		return Mem{Base: Load(Param(param), GP64()), Index: row, Scale: size}
	}
	g := group{[]Mem{byRow("a", 8), byRow("b", 8), byRow("c", 8)}, byRow("taken", 8), byRow("columns", 4)}
	end, next, scratch := address(Param("end")), Load(Param("next"), GP64()), GP64()
	LEAQ(Mem{Base: g.shadows[0].Base, Index: next, Scale: 8}, next)
	XORL(scratch.As32(), scratch.As32())
	Store(scratch, Return("past"))
	Store(scratch.As8(), Return("diagonal"))
	LEAQ(AllocLocal(2*64).Offset(63), scratch)
	ANDQ(I8(-64), scratch)
	spilled, found := Mem{Base: scratch}, GP64()
	vectors.begin(address(Param("base")))

	Label("reopen")
	vectors.setOpen(open)
	Label("group")
	PREFETCHT0(Mem{Base: next, Index: row, Scale: 8})
	vectors.test(g)
	JNZ(LabelRef("hit"))
	ADDQ(U8(groupRows), row)
	CMPQ(row, end)
	JLT(LabelRef("group"))
	JMP(LabelRef("done"))

	Label("hit")
	vectors.spill(spilled)
	// takeRows gives each row of the group the first open column that is clear in it.
	takeRows := func(afterEach func(i int, bit reg.Register)) {
		for i := range groupRows {
			clearBits, bit := GP64(), GP64()
			MOVQ(spilled.Offset(8*i), clearBits)
			ANDQ(open, clearBits)
			BLSIQ(clearBits, bit)
			XORQ(bit, open)
			if i == 0 {
				TZCNTQ(clearBits, found)
			} else {
				TZCNTQ(clearBits, clearBits)
				SHLQ(U8(8*i), clearBits)
				ORQ(clearBits, found)
			}
			afterEach(i, bit)
		}
	}
	CMPQ(row, U8(64))
	JLT(LabelRef("onDiagonal"))
	takeRows(func(int, reg.Register) {})

	Label("record")
	rows, hasP := GP64(), GP64()
	vectors.record(g, found, rows)
	MOVQ(row, hasP)
	SHRQ(U8(3), hasP)
	ADDQ(address(Param("hasP")), hasP)
	ORB(rows.As8(), Mem{Base: hasP})
	ADDQ(U8(groupRows), row)
	Store(row, Return("past"))
	TESTQ(open, open)
	JZ(LabelRef("done"))
	CMPQ(row, end)
	JLT(LabelRef("reopen"))

	Label("done")
	Store(open, Return("left"))
	vectors.end()
	RET()

	Label("onDiagonal")
	diagonal := GP64()
	LEAQ(diagonals, diagonal)
	takeRows(func(i int, bit reg.Register) {
		CMPQ(bit, Mem{Base: diagonal, Index: row, Scale: 8, Disp: 8 * i})
		JNE(LabelRef(fmt.Sprint("after", i)))
		DECQ(bit)
		ANDQ(bit, open)
		MOVB(U8(1), address(Return("diagonal")))
		Label(fmt.Sprint("after", i))
	})
	JMP(LabelRef("record"))
}

type stripAVX2 struct {
	open, ones, one, base reg.VecVirtual
	halves                [2]reg.VecVirtual
}

func (v *stripAVX2) begin(base Op) {
	*v = stripAVX2{YMM(), YMM(), YMM(), YMM(), [2]reg.VecVirtual{YMM(), YMM()}}
	VPCMPEQQ(v.ones, v.ones, v.ones)
	VPSRLQ(U8(63), v.ones, v.one)
	VPBROADCASTD(base, v.base)
}

func (v *stripAVX2) setOpen(open reg.Register) {
	VMOVQ(open, v.open.AsX())
	VPBROADCASTQ(v.open.AsX(), v.open)
}

func (v *stripAVX2) test(g group) {
	for i, half := range v.halves {
		VMOVDQU(g.taken.Offset(32*i), half)
		for _, shadow := range g.shadows {
			VPOR(shadow.Offset(32*i), half, half)
		}
	}
	clearBits := YMM()
	VPAND(v.halves[0], v.halves[1], clearBits)
	VPANDN(v.open, clearBits, clearBits)
	VPTEST(clearBits, clearBits)
}

func (v *stripAVX2) spill(to Mem) {
	for i, half := range v.halves {
		VPXOR(v.ones, half, half)
		VMOVDQA(half, to.Offset(32*i))
	}
}

func (v *stripAVX2) record(g group, found, rows reg.GPVirtual) {
	columns, hasP, limit := YMM(), YMM(), YMM()
	bytes := XMM()
	VMOVQ(found, bytes)
	VPMOVZXBD(bytes, columns)
	VPSRLD(U8(26), v.ones, limit) // 63
	VPCMPGTD(limit, columns, hasP)
	VPXOR(v.ones, hasP, hasP)
	VMOVMSKPS(hasP, rows.As32())
	VPADDD(v.base, columns, columns)
	old := YMM()
	VMOVDQU(g.columns, old)
	VPBLENDVB(hasP, columns, old, columns)
	VMOVDQU(columns, g.columns)
	for i := range v.halves {
		bits, taken := YMM(), YMM()
		if i == 1 {
			VPSRLQ(U8(32), bytes, bytes)
			VEXTRACTI128(U8(1), hasP, hasP.AsX())
		}
		VPMOVZXBQ(bytes, bits)
		VPSLLVQ(bits, v.one, bits)
		sums := []reg.VecVirtual{YMM(), YMM(), YMM()}
		for j, shadow := range g.shadows {
			VPOR(shadow.Offset(32*i), bits, sums[j])
		}
		for j, shadow := range g.shadows {
			VMOVDQU(sums[j], shadow.Offset(32*i))
		}
		VPMOVSXDQ(hasP.AsX(), taken)
		VPOR(g.taken.Offset(32*i), taken, taken)
		VMOVDQU(taken, g.taken.Offset(32*i))
	}
}

func (*stripAVX2) end() { VZEROUPPER() }

// stripAVX512 keeps to Z16 and up, which spares it a VZEROUPPER.
type stripAVX512 struct{}

var (
	zOpen, zClear, zOnes, zOne, zBase, zBits = reg.Z16, reg.Z17, reg.Z18, reg.Z19, reg.Z20, reg.Z21
	zShadows                                 = []reg.VecPhysical{reg.Z22, reg.Z23, reg.Z24}
	zTemp                                    = reg.Z25
)

// Tables of VPTERNLOGQ.
const (
	always      = 0xff
	noneOfThree = 0x01
)

func (stripAVX512) begin(base Op) {
	VPTERNLOGQ(U8(always), zOnes, zOnes, zOnes)
	VPSRLQ(U8(63), zOnes, zOne)
	VPBROADCASTD(base, zBase)
}

func (stripAVX512) setOpen(open reg.Register) { VPBROADCASTQ(open, zOpen) }

func (stripAVX512) test(g group) {
	for i, shadow := range g.shadows {
		VMOVDQU64(shadow, zShadows[i])
	}
	VPORQ(g.taken, zShadows[2], zClear)
	VPTERNLOGQ(U8(noneOfThree), zShadows[0], zShadows[1], zClear)
	VPTESTMQ(zOpen, zClear, reg.K1)
	KORTESTW(reg.K1, reg.K1)
}

func (stripAVX512) spill(to Mem) { VMOVDQA64(zClear, to) }

func (stripAVX512) record(g group, found, rows reg.GPVirtual) {
	VMOVQ(found, zTemp.AsX())
	VPMOVZXBQ(zTemp.AsX(), zTemp)
	VPSLLVQ(zTemp, zOne, zBits)
	VPTESTMQ(zBits, zBits, reg.K1)
	KMOVW(reg.K1, rows.As32())
	VPADDD(zBase, zTemp, zTemp)
	VPMOVQD(zTemp, reg.K1, g.columns)
	VMOVDQU64(zOnes, reg.K1, g.taken)
	for i, shadow := range g.shadows {
		VPORQ(zShadows[i], zBits, zTemp)
		VMOVDQU64(zTemp, shadow)
	}
}

func (stripAVX512) end() {}
