package main

import (
	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/batch"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
)

func init() { verbs = append(verbs, newQueryCommand) }

type queryFlags struct {
	databaseFlags
	positions positionFlags
	line      bool
	length    bool
}

func newQueryCommand() *cobra.Command {
	var flags queryFlags
	cmd := &cobra.Command{
		Use:     "query POSITION...",
		GroupID: askGroup,
		Short:   "Say who wins a position, and with which bites",
		Long: `Says whether the player to move wins (N) or loses (P), and gives every winning
bite. A position is its row lengths, the poison's row first and the poison
included. In three dimensions it is its heights, with a slash between rows.
With no database, a small position is solved in memory.

A file has one position a line, and may be what export or openings wrote. A bad
line is reported, does not stop the rest, and sets the exit code. If a header does
not say which columns are rows, name them with --columns.

With --line, the winner takes its first winning bite, and the loser eats one cell.
That is not always the shortest win or the longest defence. --length gives the plies
left under those, without the poison's bite, and makes --line a best line. It solves
every position under this one in memory, at four bytes each.`,
		Example: `  chomp query 5,5,3
  chomp query 8x10 "10^3,8^5" --db chomp-8x10
  chomp query 5,4,2/4,3,1/2,2,0 3x3x7
  chomp query --notation counts 2,0,3
  chomp query 4x7 --length --line
  chomp query --file positions.csv --json
  chomp query --file labelled.csv --columns a,b,c`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(cmd *cobra.Command, args []string) error { return flags.positions.answer(cmd, args, flags.print) },
	}
	flags.register(cmd)
	flags.positions.register(cmd)
	cmd.Flags().BoolVar(&flags.line, "line", false, "also play each position out; with --length, along a best line")
	cmd.Flags().BoolVar(&flags.length, "length", false, "also give the plies left under the shortest win and the longest defence")
	return cmd
}

// print calls write with a Printer over whatever answers. Lengths need no database, and
// so use only one that is named.
func (f *queryFlags) print(cmd *cobra.Command, write func(*batch.Printer) error) error {
	printer := newPrinter(cmd)
	printer.WholeGame = f.line
	if f.length {
		printer.Lengths = true
		printer.Memory = machine.AvailableMemory() / 8 * 7 // the rest is for the process, and the lines
	}
	if f.length && !f.named() {
		return write(printer)
	}
	return f.answer(cmd, func(db query.Answerer) error {
		printer.Database = db
		return write(printer)
	})
}
