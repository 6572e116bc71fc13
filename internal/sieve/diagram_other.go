//go:build !amd64 || purego

package sieve

import "github.com/chomp-cluster/chomp/internal/segment/isa"

func packsShuffles(isa.Set) bool { return false }

func shuffleAll(_ isa.Set, dst bitset, to uint64, src bitset, from uint64, shuffles []shuffle) {
	shuffleAllGo(dst, to, src, from, shuffles)
}

func (s *step) sieve(_ isa.Set, mask bitset, offset uint64, shadow, won bitset, start uint32, found []uint32) int {
	return s.sieveGo(mask, offset, shadow, won, start, found)
}

func (l *clampLift) prefetch() {}
