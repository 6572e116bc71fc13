package lattice

import (
	"iter"
	"math"

	"github.com/tidwall/btree"
)

// AllRanks overlaps every range.
var AllRanks = Range{0, math.MaxUint64}

// A RangeMap holds a value for each of some ranges that do not overlap. The zero
// value is empty.
type RangeMap[V any] struct {
	byHi btree.Map[uint64, ranged[V]]
}

type ranged[V any] struct {
	lo    uint64
	value V
}

// Len returns the number of ranges.
func (m *RangeMap[V]) Len() int { return m.byHi.Len() }

// Set adds or replaces a range, which must overlap no other.
func (m *RangeMap[V]) Set(r Range, value V) { m.byHi.Set(r.Hi, ranged[V]{r.Lo, value}) }

// Delete removes exactly this range, if it was set.
func (m *RangeMap[V]) Delete(r Range) {
	if _, found := m.Get(r); found {
		m.byHi.Delete(r.Hi)
	}
}

// Get returns the value of exactly this range.
func (m *RangeMap[V]) Get(r Range) (value V, found bool) {
	if item, ok := m.byHi.Get(r.Hi); ok && item.lo == r.Lo {
		return item.value, true
	}
	return value, false
}

// At returns the value of the range that holds a rank.
func (m *RangeMap[V]) At(rank uint64) (value V, found bool) {
	for v := range m.Overlapping(Range{rank, rank + 1}) {
		return v, true
	}
	return value, false
}

// Overlapping yields, in order, the values of the ranges that overlap r. The map
// must not change meanwhile.
func (m *RangeMap[V]) Overlapping(r Range) iter.Seq[V] {
	return func(yield func(V) bool) {
		if r.Lo >= r.Hi {
			return
		}
		m.byHi.Ascend(r.Lo+1, func(_ uint64, item ranged[V]) bool { return item.lo < r.Hi && yield(item.value) })
	}
}
