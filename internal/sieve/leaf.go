package sieve

import (
	"math/bits"
	"sync"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

const leafWords = leafBits / 64

// noBits is an empty mask for any leaf.
var noBits = make(bitset, Words(leafBits))

// A leaf sieves the (k, cols) table, the largest with at most leafBits ranks, or
// any prefix of it. It is immutable.
type leaf struct {
	cols    int
	parents []uint64 // leafWords a rank: itself, and the ranks with a move to it
	shadows []uint64 // stride a rank: what it adds to the shadow of slice cols+1
	stride  int      // whole vectors
}

var leaves sync.Map // k to func() *leaf, shared by all kernels

func leafFor(k int) *leaf {
	build, _ := leaves.LoadOrStore(k, sync.OnceValue(func() *leaf { return newLeaf(k) }))
	return build.(func() *leaf)()
}

func newLeaf(k int) *leaf {
	// wider grows until it is one column past the leaf.
	var wider *lattice.Box
	for cols := 1; wider == nil || wider.Ranks().Hi <= leafBits; cols++ {
		var err error
		if wider, err = lattice.NewBox(lattice.Board{Rows: k, Cols: cols}); err != nil {
			panic(err) // unreachable: the box has a few thousand ranks
		}
	}
	l := &leaf{cols: wider.Cols - 1}
	ranks, shadowBits := wider.Size(k, l.cols), wider.Size(k-1, wider.Cols)
	l.stride = int(shadowBits+vectorBits-1) / vectorBits * vectorBits / 64
	l.parents = make([]uint64, ranks*leafWords)
	l.shadows = make([]uint64, int(ranks)*l.stride)

	walker := wider.Walker()
	for rank := range ranks {
		bitset(l.parents[rank*leafWords:]).set(rank)
		p := walker.At(rank)
		for row, length := range p {
			for t := range length {
				bitset(l.parents[wider.RankAfter(p, row, t)*leafWords:]).set(rank)
			}
		}
	}
	for bit := range shadowBits {
		p := walker.At(ranks + bit)
		for t := range wider.Cols {
			bitset(l.shadows[int(wider.RankAfter(p, 0, t))*l.stride:]).set(bit)
		}
	}
	return l
}

// sieveGo writes to found the P ranks among the first n, each plus start, and
// returns how many. The mask is a, from bit offset, ORed with b.
func (l *leaf) sieveGo(a bitset, offset uint64, b bitset, n uint64, start uint32, found []uint32) int {
	count, words := 0, int(n+63)/64
	var rows [leafBits]uint16 // where the parents of each P begin
	for w := range words {
		word := a.word(offset+uint64(w)*64) | b[w]
		if w == words-1 {
			word |= ^uint64(1) << ((n - 1) % 64)
		}
		if word == ^uint64(0) {
			continue
		}
		parents := l.parents[w:]
		for _, row := range rows[:count] {
			word |= parents[row]
		}
		for word != ^uint64(0) {
			rank := w*64 + bits.TrailingZeros64(^word)
			word |= parents[rank*leafWords]
			rows[count], found[count] = uint16(rank*leafWords), start+uint32(rank)
			count++
		}
	}
	return count
}

// shadowGo sets dst to the shadow of slice cols+1, given the leaf's P ranks, each
// plus start.
func (l *leaf) shadowGo(dst bitset, found []uint32, start uint32) {
	dst = dst[:l.stride]
	clear(dst)
	for _, rank := range found {
		for i, word := range l.shadows[int(rank-start)*l.stride:][:len(dst)] {
			dst[i] |= word
		}
	}
}
