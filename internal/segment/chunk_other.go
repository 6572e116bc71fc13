//go:build !(amd64 || arm64) || purego

package segment

import "github.com/chomp-cluster/chomp/internal/segment/isa"

func (c *chunk) scatter(_ isa.Set, set []uint64, origin, span uint64) {
	c.scatterGo(set, origin, span)
}

func decodeWord(_ isa.Set, out []uint64, lows []byte, width int, word, base uint64) {
	decodeWordGo(out, lows, width, word, base)
}

func digestOf(_ isa.Set, ranks []uint64) uint64 { return digestGo(ranks) }

func pack(_ isa.Set, lows, highs []byte, ranks []uint64, width uint64) {
	packGo(lows, highs, ranks, width)
}

const canPrefetch = false

func prefetch([]byte) {}
