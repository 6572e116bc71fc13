package main

import (
	"context"
	"errors"
	"sort"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/listing"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newOpeningsCommand) }

func newOpeningsCommand() *cobra.Command {
	var flags databaseFlags
	var list openingsFlags
	var box boxFlag
	cmd := &cobra.Command{
		Use:     "openings",
		GroupID: askGroup,
		Short:   "List the winning openings of every rectangle, or box, in a database",
		Example: `  chomp openings --db chomp-8x10
  chomp openings --db chomp-10x42 --min 2 --format csv
  chomp openings --box 8x10
  chomp openings --db chomp-10x42 --format svg > openings.svg
  chomp openings --db chomp-4x500 --rows 4 --each-move --format csv
  chomp openings --db chomp-4x500 --rows 4 --format svg > bites.svg`,
		Args:    onlyFlags,
		PreRunE: list.resolve,
		RunE: func(cmd *cobra.Command, _ []string) error {
			flags.need = box.board
			return flags.use(cmd, func(db query.Database) error {
				each := func(fewest int, visit func(query.Opening) error) error {
					return box.openings(cmd.Context(), db, int(list.rows.value), fewest, visit)
				}
				board, _, err := box.within(cmd.Context(), db)
				if err == nil && board.IsSolid() {
					return list.printSolids(cmd, each)
				}
				return list.print(cmd, each) // which meets any such error in its turn
			})
		},
	}
	flags.register(cmd)
	list.register(cmd, 0)
	box.register(cmd)
	list.rows.register(cmd, "rows", lattice.MaxSide, "keep to the boards of this many rows; svg then draws the bite against the width")
	return cmd
}

// openings keeps to the box, and to so many rows unless that is 0. Those boards may be solved
// although the database is not.
func (b *boxFlag) openings(ctx context.Context, db query.Database, rows, fewest int, visit func(query.Opening) error) error {
	if b.String() == "" && rows == 0 {
		return db.Openings(ctx, fewest, visit)
	}
	board, whole, err := b.within(ctx, db)
	if err != nil {
		return err
	}
	if !whole.HoldsEitherWay(board) {
		return failure.NotSolved("%v does not fit the database, which is %v", board, whole)
	}
	last, err := lastRectangle(board, rows)
	if err != nil {
		return err
	}
	errLast := errors.New("that was the last board")
	err = db.Openings(ctx, 0, func(o query.Opening) (err error) {
		wanted := board.HoldsEitherWay(o.Board) && (rows == 0 || o.Rows == rows)
		if wanted && len(o.WinningMoves) >= fewest {
			err = visit(o)
		}
		if err == nil && o.Board == last {
			return errLast
		}
		return err
	})
	if errors.Is(err, errLast) {
		return nil
	}
	return err
}

// lastRectangle returns the widest that fits a board with so many rows, and no fewer columns.
// For 0 rows it returns the board, which if it is a rectangle is the last of all.
func lastRectangle(board lattice.Board, rows int) (lattice.Board, error) {
	if rows == 0 {
		return board.Wide(), nil
	}
	misfits := func(extra int) bool { return !board.HoldsEitherWay(lattice.Board{Rows: rows, Cols: rows + extra}) }
	fitting := sort.Search(lattice.MaxSide+1-rows, misfits)
	if fitting == 0 {
		return board, failure.NotSolved("%v holds no board of %s and at least as many columns", board, notation.Plural(uint64(rows), "row"))
	}
	return lattice.Board{Rows: rows, Cols: rows + fitting - 1}, nil
}

// openingsFlags shape the lists of openings and hunt.
type openingsFlags struct {
	fewest   uint16
	format   listingFormat
	eachMove bool
	rows     count // only for openings
}

func (f *openingsFlags) register(cmd *cobra.Command, fewest uint16) {
	cmd.Flags().Uint16Var(&f.fewest, "min", fewest, "keep the boards with at least `W` winning openings; a map marks them")
	cmd.Flags().BoolVar(&f.eachMove, "each-move", false, "write a line for each winning opening, with the cells that it eats")
	f.format.register(cmd, listing.Table, listing.CSV, listing.JSONL, listing.SVG)
}

// resolve is a command's PreRunE.
func (f *openingsFlags) resolve(cmd *cobra.Command, args []string) error {
	if f.eachMove && f.format.value == listing.SVG {
		return failure.Input("--each-move writes lines, and does not go with --format svg")
	}
	return f.format.resolve(cmd, args)
}

func (f *openingsFlags) print(cmd *cobra.Command, each func(fewest int, visit func(query.Opening) error) error) error {
	out := cmd.OutOrStdout()
	all := func(visit func(query.Opening) error) error { return each(0, visit) }
	kept := func(visit func(query.Opening) error) error { return each(int(f.fewest), visit) }
	switch {
	case f.format.value == listing.SVG && f.rows.value > 0:
		return listing.PlotBites(out, int(f.rows.value), kept)
	case f.format.value == listing.SVG:
		return listing.Map(out, max(int(f.fewest), 2), all)
	case f.eachMove:
		return listing.EachMove(out, f.format.value, kept)
	}
	return listing.Openings(out, f.format.value, kept)
}

// printSolids is print for boxes of three dimensions.
func (f *openingsFlags) printSolids(cmd *cobra.Command, each func(fewest int, visit func(query.Opening) error) error) error {
	kept := func(visit func(query.Opening) error) error { return each(int(f.fewest), visit) }
	switch {
	case f.format.value == listing.SVG || f.rows.value > 0:
		return failure.Input("--rows and --format svg are for rectangles; in three dimensions, choose with --box")
	case f.eachMove:
		return listing.EachSolidMove(cmd.OutOrStdout(), f.format.value, kept)
	}
	return listing.SolidOpenings(cmd.OutOrStdout(), f.format.value, kept)
}
