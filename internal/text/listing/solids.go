package listing

import (
	"fmt"
	"io"
	"strings"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

// SolidOpenings is Openings for boxes of three dimensions.
func SolidOpenings(w io.Writer, format string, source Source[query.Opening]) error {
	if format != CSV {
		return Openings(w, format, source)
	}
	return write(w, "board,winning_moves\n", source, func(line []byte, o query.Opening) []byte {
		return fmt.Appendf(line, "%v,%s", o.Board, joinMoves(cellName, o.WinningMoves))
	})
}

// EachSolidMove is EachMove for boxes of three dimensions.
func EachSolidMove(w io.Writer, format string, source Source[query.Opening]) error {
	if format != CSV {
		return EachMove(w, format, source)
	}
	return write(w, "board,row,col,height,eaten\n", bitesOf(source), func(line []byte, b bite) []byte {
		return fmt.Appendf(line, "%v,%d,%d,%d,%d", b.Board, b.Cell[0], b.Cell[1], b.Cell[2], b.Eaten)
	})
}

// Solids is Positions for a box of three dimensions. CSV and Parquet have a column for each
// height over its base.
func Solids(w io.Writer, format string, sides lattice.Sides, source Source[lattice.Position]) error {
	var names []string
	for place := range sides[0] * sides[1] {
		names = append(names, cellName(lattice.Move{Row: place/sides[1] + 1, Col: place%sides[1] + 1}))
	}
	switch format {
	case Parquet:
		return writeParquet(w, names, fillHeights, source)
	case JSONL:
		return write(w, "", source, func(line []byte, p lattice.Position) []byte {
			line = append(line, `{"position":[`...)
			for _, row := range p.Heights() {
				line = append(appendRows(append(line, '['), row), "],"...)
			}
			return append(line[:len(line)-1], "]}"...)
		})
	}
	heights := make([]int, len(names))
	return write(w, strings.Join(names, ",")+"\n", source, func(line []byte, p lattice.Position) []byte {
		fillHeights(heights, p)
		return appendRows(line, heights)
	})
}

func fillHeights(heights []int, p lattice.Position) {
	for _, row := range p.Heights() {
		heights = heights[copy(heights, row):]
	}
}
