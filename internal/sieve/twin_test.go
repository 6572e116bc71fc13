package sieve

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/segment/isa"
)

// onRandomInputs holds each instruction set against pure Go. Given the same random
// numbers, run must return the same words.
func onRandomInputs(t *testing.T, run func(use isa.Set, random *rand.Rand) []uint64) {
	t.Helper()
	if isa.Best() == isa.Go {
		t.Skip("this build has no assembly for this processor")
	}
	for seed := range uint64(500) {
		want := run(isa.Go, rand.New(rand.NewPCG(seed, 1)))
		for _, use := range isa.Supported()[1:] {
			if got := run(use, rand.New(rand.NewPCG(seed, 1))); !slices.Equal(got, want) {
				t.Fatalf("%v differs from Go on seed %d", use, seed)
			}
		}
	}
}

// randomBits has room for n bits, of which about one in 2^fullness is clear.
func randomBits(random *rand.Rand, n uint64, fullness int) bitset {
	b := make(bitset, Words(n))
	for i := range b {
		for range fullness {
			b[i] |= random.Uint64()
		}
	}
	return b
}

// firstBits drops what a routine may leave past n bits.
func firstBits(b bitset, n uint64) []uint64 {
	return append(slices.Clone(b[:n/64]), b[n/64]&^(full<<(n%64)))
}

func TestOrMatchesItsTwin(t *testing.T) {
	onRandomInputs(t, func(use isa.Set, random *rand.Rand) []uint64 {
		n := 1 + random.Uint64N(3000)
		aOffset := random.Uint64N(200) * random.Uint64N(2)
		bOffset := random.Uint64N(200) * random.Uint64N(2)
		a, b := randomBits(random, aOffset+n, 1), randomBits(random, bOffset+n, 1)
		dst := make(bitset, Words(n))
		if aOffset == 0 {
			dst = a
		}
		or(use, dst, a, aOffset, b, bOffset, n)
		return firstBits(dst, n)
	})
}

func TestAppendTailsMatchesItsTwin(t *testing.T) {
	onRandomInputs(t, func(use isa.Set, random *rand.Rand) []uint64 {
		n := 1 + random.Uint64N(1<<random.IntN(13))
		var tails []uint64
		length, end := n, n
		for range 1 + random.IntN(8) {
			length = 1 + random.Uint64N(length)
			tails = append(tails, length)
			end += length
		}
		table := randomBits(random, end, 1)
		appendTails(use, table, n, tails)
		return firstBits(table, end)
	})
}

func TestSetAllMatchesItsTwin(t *testing.T) {
	onRandomInputs(t, func(use isa.Set, random *rand.Rand) []uint64 {
		const least, span = 1000, 500
		ranks := make([]uint32, random.IntN(40))
		for i := range ranks {
			ranks[i] = least + random.Uint32N(span)
		}
		b := randomBits(random, 2*least+span, 1)
		setAll(use, b, ranks, random.Uint64N(2*least)-least)
		return b
	})
}

func TestCollectRowsMatchesItsTwin(t *testing.T) {
	onRandomInputs(t, func(use isa.Set, random *rand.Rand) []uint64 {
		hasP := randomBits(random, 0, random.IntN(4))[:1+random.IntN(5)]
		hasP[random.IntN(len(hasP))] = 0
		first := 64 * random.Uint64N(1<<random.IntN(17))
		taken, columns := make([]uint64, 64*len(hasP)), make([]uint32, 64*len(hasP))
		for row := range taken {
			taken[row] = -(hasP[row/64] >> (row % 64) & 1)
			columns[row] = random.Uint32N(uint32(first) + uint32(row) + 1)
		}
		ranks := make([]uint64, len(taken))
		count := collectRows(use, ranks, hasP, taken, columns, first, random.Uint64N(1<<62))
		return slices.Concat(ranks[:count], hasP, taken)
	})
}
