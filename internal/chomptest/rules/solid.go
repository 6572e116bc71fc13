package rules

import "slices"

// A SolidSolver is a Solver for three dimensions. A position is the heights over a base of
// Cols columns, row by row, each under 256, zeros included.
type SolidSolver struct {
	Cols int
	lost map[string]bool
}

// IsP reports whether the player to move loses.
func (s *SolidSolver) IsP(heights []int) bool {
	key := make([]byte, len(heights))
	for i, height := range heights {
		key[i] = byte(height)
	}
	lost, seen := s.lost[string(key)]
	if !seen {
		lost = len(s.WinningMoves(heights)) == 0
		if s.lost == nil {
			s.lost = map[string]bool{}
		}
		s.lost[string(key)] = lost
	}
	return lost
}

// WinningMoves returns the 1-based row, column and height of each bite that leaves the
// opponent lost, in order.
func (s *SolidSolver) WinningMoves(heights []int) [][3]int {
	var moves [][3]int
	for place, height := range heights {
		for level := range height {
			isPoison := place == 0 && level == 0
			if !isPoison && s.IsP(BiteSolid(heights, s.Cols, place, level)) {
				moves = append(moves, [3]int{place/s.Cols + 1, place%s.Cols + 1, level + 1})
			}
		}
	}
	return moves
}

// BiteSolid returns what is left when the column at a place is cut down to a level.
func BiteSolid(heights []int, cols, place, level int) []int {
	left := slices.Clone(heights)
	for other := range left {
		if other/cols >= place/cols && other%cols >= place%cols {
			left[other] = min(left[other], level)
		}
	}
	return left
}

// Solids returns every position inside a box, in lexicographic order.
func Solids(sides [3]int) [][]int {
	var all [][]int
	var extend func(heights []int)
	extend = func(heights []int) {
		place, most := len(heights), sides[2]
		if place == sides[0]*sides[1] {
			all = append(all, heights)
			return
		}
		if place%sides[1] > 0 {
			most = min(most, heights[place-1])
		}
		if place >= sides[1] {
			most = min(most, heights[place-sides[1]])
		}
		for height := range most + 1 {
			extend(append(slices.Clip(heights), height))
		}
	}
	extend(nil)
	return all[1:] // the empty board is no position
}

// UpTo returns every position of two dimensions with at most so many cells, in lexicographic order.
func UpTo(cells int) [][]int {
	var all [][]int
	var extend func(position []int, longest, left int)
	extend = func(position []int, longest, left int) {
		for length := 1; length <= min(longest, left); length++ {
			longer := append(slices.Clip(position), length)
			all = append(all, longer)
			extend(longer, length, left-length)
		}
	}
	extend(nil, cells, cells)
	return all
}
