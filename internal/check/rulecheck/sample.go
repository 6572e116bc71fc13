package rulecheck

import (
	"errors"
	"math/bits"
	"slices"
)

// lookupsAtOnce bounds a Sampler's memory, at 32 bytes each.
const lookupsAtOnce = 1 << 19

// A Sampler checks single positions, by looking up the position, each of its
// children and its transpose. It saves the look-ups up and makes them in rank
// order, so it is quickest when given positions that are near each other.
type Sampler struct {
	box    *Box
	isP    func(rank uint64) (bool, error)
	report Report
	before [][]uint64 // of the fork of each row, if the board has Rows

	samples         []sample
	lookups, sorted []lookup
	// Checked counts the positions that were checked, and Mirrored those that were
	// compared with their transposes.
	Checked, Mirrored uint64
}

type sample struct {
	rank          uint64
	asked         [roles]bool
	isP, unstored [roles]bool // of any look-up in that role
}

type lookup struct {
	rank   uint64
	sample int32
	role   uint8
}

const (
	itself = iota
	child
	transpose
	roles
)

// NewSampler returns a Sampler, for one goroutine.
func (b *Box) NewSampler(isP func(rank uint64) (bool, error), report Report) *Sampler {
	s := &Sampler{box: b, isP: isP, report: report}
	for w := b.all; len(s.before) < len(b.Rows); w = w.next[w.most] {
		s.before = append(s.before, w.before)
	}
	return s
}

// Add checks the position of a rank above 0, now or at a later Flush.
func (s *Sampler) Add(rank uint64) error {
	s.samples = append(s.samples, sample{rank: rank})
	s.ask(itself, rank)
	position := s.box.position(rank)
	if s.box.Rows != nil {
		s.askForChildrenOfRows(position, rank)
	} else {
		s.askForChildren(position)
	}
	if image := s.box.mirror(position, rank%2 == 0); image != nil {
		imageRank, _ := s.box.after(image)
		s.ask(transpose, imageRank)
	}
	if len(s.lookups) < lookupsAtOnce {
		return nil
	}
	return s.Flush()
}

func (s *Sampler) askForChildren(stacks []int) {
	var left []int
	for bitten, height := range stacks {
		for cut := range height {
			if bitten+cut > 0 { // not the poison
				left = s.box.bite(left, stacks, bitten, cut)
				rank, _ := s.box.after(left)
				s.ask(child, rank)
			}
		}
	}
}

// askForChildrenOfRows takes one step for each child, however tall the position is. Under a
// board of rows, what one row adds to a rank does not depend on the others.
func (s *Sampler) askForChildrenOfRows(rows []int, rank uint64) {
	for left, height := 0, len(rows); left < rows[0]; left++ {
		for rows[height-1] <= left {
			height--
		}
		// Moving the bite up a column cuts one more row each time.
		for row, bitten := height-1, rank; row >= 0 && row+left > 0; row-- {
			bitten -= s.before[row][rows[row]] - s.before[row][left]
			s.ask(child, bitten)
		}
	}
}

func (s *Sampler) ask(role uint8, rank uint64) {
	latest := len(s.samples) - 1
	s.samples[latest].asked[role] = true
	s.lookups = append(s.lookups, lookup{rank, int32(latest), role})
}

// Flush checks the positions that have been added. It passes over those with a
// child that is ErrUnavailable.
func (s *Sampler) Flush() error {
	s.sortLookups()
	var isP bool
	var err error
	for i, l := range s.lookups {
		if i == 0 || l.rank != s.lookups[i-1].rank {
			isP, err = s.isP(l.rank)
		}
		switch {
		case err == nil && isP:
			s.samples[l.sample].isP[l.role] = true
		case err == nil:
		case errors.Is(err, ErrUnavailable):
			s.samples[l.sample].unstored[l.role] = true
		default:
			return err
		}
	}
	for _, each := range s.samples {
		s.judge(each)
	}
	s.samples, s.lookups = s.samples[:0], s.lookups[:0]
	return nil
}

func (s *Sampler) judge(each sample) {
	if each.unstored[itself] {
		return
	}
	if !each.unstored[child] {
		s.Checked++
		if each.isP[itself] && each.isP[child] {
			s.report(FalseP, each.rank)
		} else if !each.isP[itself] && !each.isP[child] {
			s.report(FalseN, each.rank)
		}
	}
	if each.asked[transpose] && !each.unstored[transpose] {
		s.Mirrored++
		if each.isP[itself] != each.isP[transpose] {
			s.report(Asymmetric, each.rank)
		}
	}
}

// sortLookups is a radix sort: a comparison sort would cost as much as the
// look-ups themselves.
func (s *Sampler) sortLookups() {
	const digitBits = 11
	s.sorted = slices.Grow(s.sorted[:0], len(s.lookups))[:len(s.lookups)]
	for shift := 0; shift < bits.Len64(s.box.all.count()); shift += digitBits {
		var next [1 << digitBits]int
		for _, l := range s.lookups {
			next[l.rank>>shift%(1<<digitBits)]++
		}
		start := 0
		for digit, count := range next {
			next[digit], start = start, start+count
		}
		for _, l := range s.lookups {
			digit := l.rank >> shift % (1 << digitBits)
			s.sorted[next[digit]] = l
			next[digit]++
		}
		s.lookups, s.sorted = s.sorted, s.lookups
	}
}
