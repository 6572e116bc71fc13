package lattice

import (
	"iter"

	"github.com/tidwall/btree"
)

// A RangeSet is a set of ranks, kept as maximal ranges. The zero value is empty.
type RangeSet struct {
	byHi  btree.Map[uint64, uint64] // Hi to Lo
	ranks uint64
}

// Len returns the number of ranks in the set.
func (s *RangeSet) Len() uint64 { return s.ranks }

// Add puts the ranks of r in the set.
func (s *RangeSet) Add(r Range) {
	if r.Lo >= r.Hi {
		return
	}
	var touching []Range
	s.byHi.Ascend(r.Lo, func(hi, lo uint64) bool {
		if lo <= r.Hi {
			touching = append(touching, Range{lo, hi})
		}
		return lo <= r.Hi
	})
	for _, old := range touching {
		s.byHi.Delete(old.Hi)
		s.ranks -= old.Len()
		r = Range{min(r.Lo, old.Lo), max(r.Hi, old.Hi)}
	}
	s.byHi.Set(r.Hi, r.Lo)
	s.ranks += r.Len()
}

// Remove takes the ranks of r out of the set.
func (s *RangeSet) Remove(r Range) {
	s.Add(r) // so that one range holds all of it
	if r.Lo >= r.Hi {
		return
	}
	var around Range
	s.byHi.Ascend(r.Hi, func(hi, lo uint64) bool {
		around = Range{lo, hi}
		return false
	})
	if around.Lo < r.Lo {
		s.byHi.Set(r.Lo, around.Lo)
	}
	if r.Hi < around.Hi {
		s.byHi.Set(around.Hi, r.Hi)
	} else {
		s.byHi.Delete(around.Hi)
	}
	s.ranks -= r.Len()
}

// Within yields the parts of the set that lie in r, in order.
func (s *RangeSet) Within(r Range) iter.Seq[Range] {
	return func(yield func(Range) bool) {
		if r.Lo >= r.Hi {
			return
		}
		s.byHi.Ascend(r.Lo+1, func(hi, lo uint64) bool {
			return lo < r.Hi && yield(Range{max(lo, r.Lo), min(hi, r.Hi)})
		})
	}
}

// Covers reports whether every rank of r is in the set.
func (s *RangeSet) Covers(r Range) bool {
	for part := range s.Within(r) {
		return part == r
	}
	return r.Lo == r.Hi
}

// Count returns how many ranks of r are in the set.
func (s *RangeSet) Count(r Range) uint64 {
	var ranks uint64
	for part := range s.Within(r) {
		ranks += part.Len()
	}
	return ranks
}

// Gaps returns the parts of r that are not in the set, in order.
func (s *RangeSet) Gaps(r Range) []Range {
	var gaps []Range
	next := r.Lo
	for part := range s.Within(r) {
		if part.Lo > next {
			gaps = append(gaps, Range{next, part.Lo})
		}
		next = part.Hi
	}
	if next < r.Hi {
		gaps = append(gaps, Range{next, r.Hi})
	}
	return gaps
}
