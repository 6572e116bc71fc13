//go:build !purego

package sieve

import "github.com/chomp-cluster/chomp/internal/segment/isa"

// Each routine here picks between a pure-Go twin, which documents it, and the
// assembly. The assembly checks no bounds: it relies on slackWords.

func or(use isa.Set, dst, a bitset, aOffset uint64, b bitset, bOffset, n uint64) {
	switch use {
	case isa.AVX512:
		orAVX512(&dst[0], &a[0], aOffset, &b[0], bOffset, n)
	case isa.AVX2:
		orAVX2(&dst[0], &a[0], aOffset, &b[0], bOffset, n)
	default:
		orGo(dst, a, aOffset, b, bOffset, n)
	}
}

func appendTails(use isa.Set, table bitset, n uint64, tails []uint64) {
	switch use {
	case isa.AVX512:
		appendTailsAVX512(&table[0], n, &tails[0], len(tails))
	case isa.AVX2:
		appendTailsAVX2(&table[0], n, &tails[0], len(tails))
	default:
		appendTailsGo(table, n, tails)
	}
}

func setAll(use isa.Set, b bitset, ranks []uint32, offset uint64) {
	if use == isa.Go {
		setAllGo(b, ranks, offset)
		return
	}
	setAllBMI(&b[0], ranks, offset)
}

func (r *rowScan) nextOpen(use isa.Set, mask, shadow bitset) uint64 {
	switch use {
	case isa.AVX512:
		return nextOpenAVX512(r, &mask[0], &shadow[0])
	case isa.AVX2:
		return nextOpenAVX2(r, &mask[0], &shadow[0])
	default:
		return r.nextOpenGo(mask, shadow)
	}
}

func (l *leaf) sieve(use isa.Set, mask bitset, offset, n uint64, shadow bitset, start uint32, found []uint32) (count int) {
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
	if use == isa.AVX512 {
		count = sieveLeavesAVX512(&mask[0], offset, &sizes[0], &sizes[0], 1, &l.parents[0], &rows[0], &noBits[0], &out[0], uint64(start), &found[0])
	} else {
		count = sieveLeavesAVX2(&mask[0], offset, &sizes[0], &sizes[0], 1, &l.parents[0], &rows[0], &noBits[0], &out[0], uint64(start), &found[0])
	}
	if shadow != nil && l.stride > leafWords {
		l.shadow(use, shadow, found[:count], start)
	}
	return count
}

func (l *leaf) sieveRun(use isa.Set, mask bitset, offset uint64, sizes []uint64, shadow bitset, start uint32, found []uint32) int {
	switch use {
	case isa.AVX512:
		return sieveLeavesAVX512(&mask[0], offset, &sizes[0], &sizes[1], len(sizes)-1, &l.parents[0], &l.parents[0], &shadow[0], &shadow[0], uint64(start), &found[0])
	case isa.AVX2:
		return sieveLeavesAVX2(&mask[0], offset, &sizes[0], &sizes[1], len(sizes)-1, &l.parents[0], &l.parents[0], &shadow[0], &shadow[0], uint64(start), &found[0])
	default:
		return l.sieveRunGo(mask, offset, sizes, shadow, start, found)
	}
}

func (l *leaf) shadow(use isa.Set, dst bitset, found []uint32, start uint32) {
	if use == isa.AVX512 {
		shadowAVX512(&dst[0], &l.shadows[0], l.stride, found, start)
	} else {
		shadowAVX2(&dst[0], &l.shadows[0], l.stride, found, start)
	}
}

func (s *stripScan) scan(use isa.Set, row, end int, open uint64) (left uint64, past int, diagonal bool) {
	switch use {
	case isa.AVX512:
		return scanStripAVX512(&s.a[0], &s.b[0], &s.c[0], &s.taken[0], &s.columns[0], &s.hasP[0], s.base, s.next, row, end, open)
	case isa.AVX2:
		return scanStripAVX2(&s.a[0], &s.b[0], &s.c[0], &s.taken[0], &s.columns[0], &s.hasP[0], s.base, s.next, row, end, open)
	default:
		return s.scanGo(row, end, open)
	}
}

func collectRows(use isa.Set, ranks []uint64, hasP bitset, taken []uint64, columns []uint32, first, start uint64) int {
	if use == isa.Go {
		return collectRowsGo(ranks, hasP, taken, columns, first, start)
	}
	return collectRowsAVX2(&ranks[0], hasP, &taken[0], &columns[0], first, start)
}

//go:noescape
func collectRowsAVX2(ranks *uint64, hasP []uint64, taken *uint64, columns *uint32, first, start uint64) int

//go:noescape
func scanStripAVX2(a, b, c, taken *uint64, columns *uint32, hasP *uint64, base, next, row, end int, open uint64) (left uint64, past int, diagonal bool)

//go:noescape
func scanStripAVX512(a, b, c, taken *uint64, columns *uint32, hasP *uint64, base, next, row, end int, open uint64) (left uint64, past int, diagonal bool)

//go:noescape
func setAllBMI(bits *uint64, ranks []uint32, offset uint64)

//go:noescape
func orAVX2(dst, a *uint64, aOffset uint64, b *uint64, bOffset, n uint64)

//go:noescape
func appendTailsAVX2(table *uint64, n uint64, tails *uint64, count int)

//go:noescape
func nextOpenAVX2(r *rowScan, mask, shadow *uint64) uint64

//go:noescape
func sieveLeavesAVX2(mask *uint64, offset uint64, sizes, splits *uint64, leaves int, parents, rows, under, shadow *uint64, start uint64, found *uint32) int

//go:noescape
func shadowAVX2(dst, shadows *uint64, stride int, found []uint32, start uint32)

//go:noescape
func orAVX512(dst, a *uint64, aOffset uint64, b *uint64, bOffset, n uint64)

//go:noescape
func appendTailsAVX512(table *uint64, n uint64, tails *uint64, count int)

//go:noescape
func nextOpenAVX512(r *rowScan, mask, shadow *uint64) uint64

//go:noescape
func sieveLeavesAVX512(mask *uint64, offset uint64, sizes, splits *uint64, leaves int, parents, rows, under, shadow *uint64, start uint64, found *uint32) int

//go:noescape
func shadowAVX512(dst, shadows *uint64, stride int, found []uint32, start uint32)

// wordStarts holds the first bit of each word of a leaf.
//
//nolint:unused // read by the assembly
var wordStarts = [leafWords]uint64{0, 64, 128, 192, 256, 320, 384, 448, 512, 576, 640, 704, 768, 832, 896, 960}
