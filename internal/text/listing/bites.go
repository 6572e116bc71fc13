package listing

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A bite is one winning opening of a board.
type bite struct {
	lattice.Board
	lattice.Move
	Eaten int `json:"eaten"`
}

func bitesOf(source Source[query.Opening]) Source[bite] {
	return func(visit func(bite) error) error {
		return source(func(o query.Opening) error {
			for _, move := range o.WinningMoves {
				eaten := (o.Rows - move.Row + 1) * (o.Cols - move.Col + 1)
				if move.IsSolid() {
					eaten = o.MostCells() - o.Position().Bite(move).Cells()
				}
				if err := visit(bite{o.Board, move, eaten}); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// EachMove writes a Table, CSV or JSONL, with a line for each winning opening.
func EachMove(w io.Writer, format string, source Source[query.Opening]) error {
	switch format {
	case JSONL:
		return write(w, "", bitesOf(source), appendJSON)
	case CSV:
		return write(w, "rows,cols,row,col,eaten\n", bitesOf(source), func(line []byte, b bite) []byte {
			return fmt.Appendf(line, "%d,%d,%d,%d,%d", b.Rows, b.Cols, b.Row, b.Col, b.Eaten)
		})
	default:
		return write(w, "board      bite            eaten\n", bitesOf(source), func(line []byte, b bite) []byte {
			return fmt.Appendf(line, "%-10v %-12v %8d", b.Board, b.Move, b.Eaten)
		})
	}
}

// PlotBites draws the winning openings of boards of so many rows: the width across, the
// bitten column upwards, and a colour for each bitten row. Like the other listings, it shows
// what came before a source's error.
func PlotBites(w io.Writer, rows int, source Source[query.Opening]) error {
	plot := scatter{
		title:  "Winning openings of Chomp on " + notation.Plural(uint64(rows), "row"),
		across: "width of the board",
		up:     "column of the bite",
	}
	byRow := map[int][]point{}
	err := bitesOf(source)(func(b bite) error {
		byRow[b.Row] = append(byRow[b.Row], point{b.Cols, b.Col})
		return nil
	})
	if err != nil && len(byRow) == 0 {
		return err
	}
	for _, row := range slices.Sorted(maps.Keys(byRow)) {
		plot.groups = append(plot.groups, group{fmt.Sprint("row ", row), byRow[row]})
	}
	return errors.Join(err, plot.write(w))
}
