//go:build !purego

package segment

import "github.com/chomp-cluster/chomp/internal/segment/isa"

func (c *chunk) scatter(use isa.Set, set []uint64, origin, span uint64) {
	if use == isa.NEON {
		_ = set[(span-1)/64] // the assembly checks bits against span alone
		if b, ok := c.takeBatch(origin, span); ok {
			scatterNEON(&set[0], uint16((span-1)/unitBits), b.highs, b.lows, b.skip, b.count, b.base)
			return
		}
	}
	c.scatterGo(set, origin, span)
}

func decodeWord(_ isa.Set, out []uint64, lows []byte, width int, word, base uint64) {
	decodeWordGo(out, lows, width, word, base)
}

func digestOf(_ isa.Set, ranks []uint64) uint64 { return digestGo(ranks) }

func pack(_ isa.Set, lows, highs []byte, ranks []uint64, width uint64) {
	packGo(lows, highs, ranks, width)
}

const canPrefetch = true

//go:noescape
func prefetch(soon []byte)

//go:noescape
func scatterNEON(set *uint64, lastUnit uint16, highs, lows *byte, skip, count int, base uint64)
