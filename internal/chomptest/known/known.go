// Package known gives tests the right answers that were computed or published
// elsewhere. Each file in testdata names its sources.
package known

import (
	"embed"
	"strconv"
	"strings"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

//go:embed testdata/*.tsv
var files embed.FS

// A Box is the totals of one solved board.
type Box struct {
	lattice.Board
	Positions, PPositions uint64
	Digest                string
}

// Boxes returns the boards whose totals are known.
func Boxes() []Box {
	var boxes []Box
	for _, f := range records("boxes.tsv") {
		boxes = append(boxes, Box{board(f), number(f[2]), number(f[3]), f[4]})
	}
	return boxes
}

// A Solid is the totals and the winning openings of a box of three dimensions.
type Solid struct {
	Box
	WinningMoves []lattice.Move
}

// Solids returns the boxes of three dimensions that are known.
func Solids() []Solid {
	var solids []Solid
	for _, f := range records("boxes-3d.tsv") {
		solid := Solid{Box: Box{lattice.Board{Sides: triple(f[0], "x")}, number(f[1]), number(f[2]), f[3]}}
		for cell := range strings.FieldsSeq(f[4]) {
			solid.WinningMoves = append(solid.WinningMoves, lattice.Move{Cell: triple(cell, ",")})
		}
		solids = append(solids, solid)
	}
	return solids
}

func triple(text, separator string) (numbers [3]int) {
	for i, part := range strings.Split(text, separator) {
		numbers[i] = int(number(part))
	}
	return numbers
}

// Totals returns the totals of one of the Boxes.
func Totals(rows, cols int) Box {
	for _, box := range Boxes() {
		if box.Rows == rows && box.Cols == cols {
			return box
		}
	}
	panic("known: no totals for that board")
}

// Openings returns the winning openings of every board with rows <= columns
// inside 20x20, 10x42, 6x93 and 3x170.
func Openings() map[lattice.Board][]lattice.Move {
	openings := map[lattice.Board][]lattice.Move{}
	for _, f := range records("openings.tsv") {
		moves := []lattice.Move{}
		for cell := range strings.FieldsSeq(strings.Join(f[2:], " ")) {
			row, col, _ := strings.Cut(cell, ",")
			moves = append(moves, lattice.Move{Row: int(number(row)), Col: int(number(col))})
		}
		openings[board(f)] = moves
	}
	return openings
}

// Sequence returns the terms of an OEIS sequence, from n = 1.
func Sequence(id string) []uint64 {
	var terms []uint64
	for _, f := range records("oeis.tsv") {
		if f[0] == id {
			for term := range strings.SplitSeq(f[3], ",") {
				terms = append(terms, number(term))
			}
			return terms
		}
	}
	panic("known: no sequence " + id)
}

// Periods returns the period of each third row up to 2,100 that has one above 1.
func Periods() map[int]int {
	periods := map[int]int{}
	for _, f := range records("periods.tsv") {
		periods[int(number(f[0]))] = int(number(f[1]))
	}
	return periods
}

// A MoveCount is about the positions of a board that have some number of winning moves.
type MoveCount struct {
	Positions   uint64
	FewestCells int
}

// MoveCounts returns, for some boards, the count for each number of winning moves from 0.
func MoveCounts() map[lattice.Board][]MoveCount {
	counts := map[lattice.Board][]MoveCount{}
	for _, f := range records("moves.tsv") {
		b := board(strings.Split(f[0], "x"))
		counts[b] = append(counts[b], MoveCount{number(f[2]), int(number(f[3]))})
	}
	return counts
}

func records(name string) [][]string {
	text, err := files.ReadFile("testdata/" + name)
	if err != nil {
		panic(err)
	}
	var rows [][]string
	for line := range strings.Lines(string(text)) {
		if !strings.HasPrefix(line, "#") {
			rows = append(rows, strings.Split(strings.TrimSpace(line), "\t"))
		}
	}
	return rows[1:]
}

func board(fields []string) lattice.Board {
	return lattice.Board{Rows: int(number(fields[0])), Cols: int(number(fields[1]))}
}

func number(text string) uint64 {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		panic(err)
	}
	return n
}
