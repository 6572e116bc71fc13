//go:build !purego

package sieve

import "github.com/chomp-cluster/chomp/internal/segment/isa"

// AVX-512 has no routines of its own here, since a leaf is only one vector of AVX2.

func packsShuffles(use isa.Set) bool { return use != isa.Go }

func shuffleAll(use isa.Set, dst bitset, to uint64, src bitset, from uint64, shuffles []shuffle) {
	if use == isa.Go {
		shuffleAllGo(dst, to, src, from, shuffles)
		return
	}
	shuffleAllBMI(&dst[0], to, &src[0], from, &shuffles[0], len(shuffles))
}

func (s *step) sieve(use isa.Set, mask bitset, offset uint64, shadow, won bitset, start uint32, found []uint32) int {
	if use == isa.Go {
		return s.sieveGo(mask, offset, shadow, won, start, found)
	}
	return sieveStepAVX2(s, &mask[0], offset, &shadow[0], &won[0], uint64(start), &found[0])
}

//go:noescape
func shuffleAllBMI(dst *uint64, to uint64, src *uint64, from uint64, shuffles *shuffle, count int)

//go:noescape
func sieveStepAVX2(s *step, mask *uint64, offset uint64, shadow, won *uint64, start uint64, found *uint32) int

// oneBit[b] has bit b of its middle byte set, so any one bit of a leaf is a load from it.
//
//nolint:unused // read by the assembly
var oneBit = [8][64]byte{{32: 1}, {32: 2}, {32: 4}, {32: 8}, {32: 16}, {32: 32}, {32: 64}, {32: 128}}

// prefetchLift asks for the start of the lift's list, which is seldom in a near cache.
//
//go:noescape
func prefetchLift(l *clampLift)

func (l *clampLift) prefetch() { prefetchLift(l) }
