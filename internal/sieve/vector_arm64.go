//go:build !purego

package sieve

import "github.com/chomp-cluster/chomp/internal/segment/isa"

// Each routine here picks between a pure-Go twin, which documents it, and the
// assembly. The assembly checks no bounds: it relies on slackWords.

func or(use isa.Set, dst, a bitset, aOffset uint64, b bitset, bOffset, n uint64) {
	switch {
	case use == isa.Go:
		orGo(dst, a, aOffset, b, bOffset, n)
	case aOffset%64 == 0: // the assembly is quicker if its second input starts a word
		orNEON(&dst[0], &b[0], bOffset, &a[0], aOffset, n)
	default:
		orNEON(&dst[0], &a[0], aOffset, &b[0], bOffset, n)
	}
}

func appendTails(use isa.Set, table bitset, n uint64, tails []uint64) {
	if use == isa.Go {
		appendTailsGo(table, n, tails)
		return
	}
	appendTailsNEON(&table[0], n, &tails[0], len(tails))
}

func (l *leaf) sieve(use isa.Set, mask bitset, offset, n uint64, shadow bitset, start uint32, found []uint32) int {
	if use == isa.Go {
		return l.sieveGo(mask, offset, n, shadow, start, found)
	}
	// The shadow is made on the way, if it fits the registers.
	sizes, rows := [2]uint64{0, n}, l.parents
	if shadow != nil && l.stride == leafWords {
		rows = l.shadows
	}
	out := shadow
	if out == nil {
		var unused [leafWords]uint64
		out = unused[:]
	}
	count := sieveLeavesNEON(&mask[0], offset, &sizes[0], &sizes[0], 1,
		&l.parents[0], &rows[0], &noBits[0], &out[0], uint64(start), &found[0])
	if shadow != nil && l.stride > leafWords {
		shadowNEON(&shadow[0], &l.shadows[0], l.stride, found[:count], start)
	}
	return count
}

func (l *leaf) sieveRun(use isa.Set, mask bitset, offset uint64, sizes []uint64, shadow bitset, start uint32, found []uint32) int {
	if use == isa.Go {
		return l.sieveRunGo(mask, offset, sizes, shadow, start, found)
	}
	return sieveLeavesNEON(&mask[0], offset, &sizes[0], &sizes[1], len(sizes)-1,
		&l.parents[0], &l.parents[0], &shadow[0], &shadow[0], uint64(start), &found[0])
}

func (s *stripScan) scan(use isa.Set, row, end int, open uint64) (left uint64, past int, diagonal bool) {
	if use == isa.Go {
		return s.scanGo(row, end, open)
	}
	return scanStripNEON(&s.a[0], &s.b[0], &s.c[0], &s.taken[0], &s.columns[0], &s.hasP[0], s.base, s.next, row, end, open)
}

// These three work on a word or a rank at a time, and are left to the compiler.

func (r *rowScan) nextOpen(_ isa.Set, mask, shadow bitset) uint64 { return r.nextOpenGo(mask, shadow) }

func setAll(_ isa.Set, b bitset, ranks []uint32, offset uint64) { setAllGo(b, ranks, offset) }

func collectRows(_ isa.Set, ranks []uint64, hasP bitset, taken []uint64, columns []uint32, first, start uint64) int {
	return collectRowsGo(ranks, hasP, taken, columns, first, start)
}

//go:noescape
func orNEON(dst, a *uint64, aOffset uint64, b *uint64, bOffset, n uint64)

//go:noescape
func appendTailsNEON(table *uint64, n uint64, tails *uint64, count int)

//go:noescape
func sieveLeavesNEON(mask *uint64, offset uint64, sizes, splits *uint64, leaves int,
	parents, rows, under, shadow *uint64, start uint64, found *uint32) int

//go:noescape
func shadowNEON(dst, shadows *uint64, stride int, found []uint32, start uint32)

//go:noescape
func scanStripNEON(a, b, c, taken *uint64, columns *uint32, hasP *uint64,
	base, next, row, end int, open uint64) (left uint64, past int, diagonal bool)

const leafBytes = leafBits / 8

// bitsBelow[n%8], from its byte leafBytes-n/8 on, is n set bits and then clear ones.
var bitsBelow [8][2 * leafBytes]byte

func init() {
	for n := range bitsBelow {
		for i := range leafBytes {
			bitsBelow[n][i] = 0xff
		}
		bitsBelow[n][leafBytes] = 1<<n - 1
	}
}
