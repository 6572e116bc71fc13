//go:build !(amd64 || arm64) || purego

package sieve

import "github.com/chomp-cluster/chomp/internal/segment/isa"

func or(_ isa.Set, dst, a bitset, aOffset uint64, b bitset, bOffset, n uint64) {
	orGo(dst, a, aOffset, b, bOffset, n)
}

func appendTails(_ isa.Set, table bitset, n uint64, tails []uint64) {
	appendTailsGo(table, n, tails)
}

func (r *rowScan) nextOpen(_ isa.Set, mask, shadow bitset) uint64 { return r.nextOpenGo(mask, shadow) }

func (l *leaf) sieve(_ isa.Set, mask bitset, offset, n uint64, shadow bitset, start uint32, found []uint32) int {
	return l.sieveGo(mask, offset, n, shadow, start, found)
}

func (l *leaf) sieveRun(_ isa.Set, mask bitset, offset uint64, sizes []uint64, shadow bitset, start uint32, found []uint32) int {
	return l.sieveRunGo(mask, offset, sizes, shadow, start, found)
}

func (s *stripScan) scan(_ isa.Set, row, end int, open uint64) (left uint64, past int, diagonal bool) {
	return s.scanGo(row, end, open)
}

func setAll(_ isa.Set, b bitset, ranks []uint32, offset uint64) { setAllGo(b, ranks, offset) }

func collectRows(_ isa.Set, ranks []uint64, hasP bitset, taken []uint64, columns []uint32, first, start uint64) int {
	return collectRowsGo(ranks, hasP, taken, columns, first, start)
}
