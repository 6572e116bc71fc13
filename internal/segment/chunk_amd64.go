//go:build !purego

package segment

import (
	"math/bits"

	"golang.org/x/sys/cpu"

	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

func (c *chunk) scatter(use isa.Set, set []uint64, origin, span uint64) {
	if use == isa.Go {
		c.scatterGo(set, origin, span)
		return
	}
	_ = set[(span-1)/64] // the assembly checks bits against span alone
	if use == isa.AVX512 && cpu.X86.HasAVX512VBMI2 && c.width == 1 && span <= 8<<16 {
		scatterWordsVBMI2(c, &set[0], origin, span)
	} else if b, ok := c.takeBatch(origin, span); ok {
		scatterAVX2(&set[0], uint16((span-1)/unitBits), b.highs, b.lows, b.skip, b.count, b.base)
		return
	}
	scatterBMI(c, &set[0], origin, span)
}

func decodeWord(use isa.Set, out []uint64, lows []byte, width int, word, base uint64) {
	ones := bits.OnesCount64(word)
	switch room := min(len(out), len(lows)>>(width-1)); {
	case use == isa.AVX512 && cpu.X86.HasAVX512VBMI2 && width == 1:
		decodeWordVBMI2(out[:ones], lows[:ones], word, base)
	case use == isa.Go || room < ones+decodeSlack:
		decodeWordGo(out, lows, width, word, base)
	case width == 1:
		decodeBytesAVX2(&out[0], &lows[0], word, base)
	default:
		decodePairsAVX2(&out[0], &lows[0], word, base)
	}
}

func digestOf(use isa.Set, ranks []uint64) uint64 {
	whole := len(ranks) &^ 7
	switch {
	case use == isa.Go || whole == 0:
		return digestGo(ranks)
	case use == isa.AVX512 && cpu.X86.HasAVX512DQ:
		return digestAVX512(ranks[:whole]) + digestGo(ranks[whole:])
	default:
		return digestAVX2(ranks[:whole]) + digestGo(ranks[whole:])
	}
}

func pack(use isa.Set, lows, highs []byte, ranks []uint64, width uint64) {
	if use == isa.Go || len(ranks) != chunkRanks || 8*len(highs) > maxHighBits {
		packGo(lows, highs, ranks, width)
		return
	}
	whole := (*[chunkRanks]uint64)(ranks)
	switch {
	case use == isa.AVX512 && width == 1:
		packBytesAVX512(&lows[0], highs, whole)
	case use == isa.AVX512:
		packPairsAVX512(&lows[0], highs, whole)
	case width == 1:
		packBytesAVX2(&lows[0], highs, whole)
	default:
		packPairsAVX2(&lows[0], highs, whole)
	}
}

const canPrefetch = true

//go:noescape
func prefetch(soon []byte)

//go:noescape
func packBytesAVX512(lows *byte, highs []byte, ranks *[512]uint64)

//go:noescape
func packPairsAVX512(lows *byte, highs []byte, ranks *[512]uint64)

//go:noescape
func decodeWordVBMI2(out []uint64, lows []byte, word, base uint64)

//go:noescape
func digestAVX512(ranks []uint64) uint64

//go:noescape
func scatterWordsVBMI2(c *chunk, set *uint64, origin, span uint64)

//go:noescape
func scatterBMI(c *chunk, set *uint64, origin, span uint64)

//go:noescape
func scatterAVX2(set *uint64, lastUnit uint16, highs, lows *byte, skip, count int, base uint64)

//go:noescape
func packBytesAVX2(lows *byte, highs []byte, ranks *[512]uint64)

//go:noescape
func packPairsAVX2(lows *byte, highs []byte, ranks *[512]uint64)

//go:noescape
func digestAVX2(ranks []uint64) uint64

//go:noescape
func decodeBytesAVX2(out *uint64, lows *byte, word, base uint64)

//go:noescape
func decodePairsAVX2(out *uint64, lows *byte, word, base uint64)
