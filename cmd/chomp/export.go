package main

import (
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/listing"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newExportCommand) }

type exportFlags struct {
	databaseFlags
	selection selectionFlags
	format    listingFormat
	style     choice
	lower     string
}

func newExportCommand() *cobra.Command {
	var flags exportFlags
	cmd := &cobra.Command{
		Use:     "export",
		GroupID: askGroup,
		Short:   "Write out every P-position",
		Long: `Streams the P-positions in rank order, which is the dictionary order of their row
lengths. CSV has a column for each row, or with counts for each height, padded with zeros.
Parquet has the same, and one for the cells. In three dimensions they have the heights
over the base, as r1c1, r1c2 and so on.

In --match, each row is a number, a range or ?, which matches an empty row too.
--lower 5,3 is short for --match '?,?,5,3'. --format svg draws the positions over such
fixed lower rows, with the second row across and the first less the second upwards.`,
		Example: `  chomp export --db chomp-8x10 > 8x10.csv
  chomp export --db chomp-10x42 --format parquet > 10x42.parquet
  chomp export --db chomp-10x42 --box 3x20 --format jsonl
  chomp export --db chomp-10x42 --match '?,10,3..8,5' --cells 40..50
  chomp export --db chomp-3x300 --notation counts-tallest-first
  chomp export --db chomp-3x300 --lower 120 --format svg > 120.svg`,
		Args:    onlyFlags,
		PreRunE: flags.format.resolve,
		RunE:    func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) },
	}
	flags.register(cmd)
	flags.selection.register(cmd)
	flags.format.register(cmd, listing.CSV, listing.JSONL, listing.Parquet, listing.SVG)
	flags.style.register(cmd, "notation", "write row lengths, or counts of columns of height 1, 2, ..., or those counts backwards", notation.StyleNames...)
	cmd.Flags().StringVar(&flags.lower, "lower", "", "keep to the positions with these `ROWS` from the third down, such as 120 or 5,3; 0 for none")
	cmd.MarkFlagsMutuallyExclusive("lower", "match")
	return cmd
}

func (f *exportFlags) run(cmd *cobra.Command) error {
	style, err := notation.ParseStyle(f.style.value)
	if err != nil {
		return err
	}
	pattern, err := f.pattern(cmd)
	if err != nil {
		return err
	}
	lower, hasLower := pattern.LowerRows()
	switch {
	case f.format.value == listing.Parquet && isTerminal(cmd.OutOrStdout()):
		return failure.Input("Parquet is not text: send it to a file, as in > positions.parquet")
	case f.format.value == listing.SVG && !hasLower:
		return failure.Input("--format svg draws the positions with the same lower rows: give those too, as in --lower 120")
	case f.format.value == listing.SVG && style != notation.Rows:
		return failure.Input("--format svg draws row lengths, and does not go with --notation %v", style)
	}
	f.need = f.selection.need(pattern)
	return f.use(cmd, func(db query.Database) error {
		selection, whole, err := f.selection.within(cmd.Context(), db, pattern)
		if err != nil {
			return err
		}
		board := selection.Board
		if turned := !whole.Holds(board) && whole.HoldsEitherWay(board); turned && !pattern.IsOverLowerRows() {
			notify(cmd, "%v fits the database only when turned, so positions come in the rank order of their transposes", board)
		}
		source := func(visit func(lattice.Position) error) error { return db.Export(cmd.Context(), selection, visit) }
		switch {
		case board.IsSolid() && (style != notation.Rows || f.format.value == listing.SVG):
			return failure.Input("%v has three dimensions, so it has no --notation or picture of rows", board)
		case board.IsSolid():
			return listing.Solids(cmd.OutOrStdout(), f.format.value, board.Sides, source)
		case f.format.value == listing.SVG:
			return listing.Plot(cmd.OutOrStdout(), board, lower, source)
		}
		return listing.Positions(cmd.OutOrStdout(), f.format.value, style, max(board.Rows, board.Cells), source)
	})
}

func (f *exportFlags) pattern(cmd *cobra.Command) (query.Pattern, error) {
	pattern, err := f.selection.pattern(cmd)
	if err != nil || !cmd.Flags().Changed("lower") {
		return pattern, err
	}
	lower, err := parseLower(f.lower)
	if err != nil {
		return pattern, fmt.Errorf("--lower: %w", err)
	}
	overLower := query.LowerPattern(lower)
	overLower.Cells = pattern.Cells
	return overLower, overLower.Check()
}

func isTerminal(w io.Writer) bool {
	file, isFile := w.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd()))
}
