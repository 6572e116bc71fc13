package main

import (
	"runtime"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/batch"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/games/grundy"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newGrundyCommand) }

type grundyFlags struct {
	table     bool
	format    string
	positions positionFlags
	memory    byteSize
	threads   int
}

func newGrundyCommand() *cobra.Command {
	var flags grundyFlags
	cmd := &cobra.Command{
		Use:     "grundy POSITION...",
		GroupID: familyGroup,
		Short:   "Give the Sprague-Grundy value of positions, or of every rectangle in a box",
		Long: `Gives the Sprague-Grundy value of a position: the size of the Nim pile that it
equals when the poison may not be bitten. P-positions have the value 0.
It works in memory and needs no database. Many positions, or a --file of them as
query reads it, share one search.`,
		Example: `  chomp grundy 5,5,3
  chomp grundy 3x200 3x199 200,150,7
  chomp grundy --file positions.csv --json
  chomp grundy --table 8x10
  chomp grundy --table 14x14 --format csv`,
		RunE: func(cmd *cobra.Command, args []string) error {
			options, err := flags.options(cmd)
			if err != nil {
				return err
			}
			if flags.table {
				return printGrundyTable(cmd, strings.Join(args, " "), flags.format, options)
			}
			return flags.positions.answer(cmd, args, func(cmd *cobra.Command, write func(*batch.Printer) error) error {
				printer := newPrinter(cmd)
				printer.Grundy = &options
				return write(printer)
			})
		},
	}
	cmd.Flags().BoolVar(&flags.table, "table", false, "give the value of every rectangle inside the board")
	cmd.Flags().StringVar(&flags.format, "format", "table", "with --table: table or csv")
	flags.positions.register(cmd)
	cmd.Flags().Var(&flags.memory, "memory", "the most memory to use, such as 2GiB (default: what is available)")
	cmd.Flags().IntVar(&flags.threads, "threads", runtime.GOMAXPROCS(0), "the most threads to use")
	for _, flag := range []string{"notation", "file", "columns"} {
		cmd.MarkFlagsMutuallyExclusive("table", flag)
	}
	return cmd
}

func (f grundyFlags) options(cmd *cobra.Command) (grundy.Options, error) {
	options := grundy.Options{Threads: min(f.threads, runtime.GOMAXPROCS(0)), Memory: f.memory.orAvailable(), Progress: reportPositions(cmd)}
	switch {
	case f.threads < 1:
		return options, failure.Input("--threads must be at least 1")
	case f.format != "table" && f.format != "csv":
		return options, failure.Input("--format %s: choose table or csv", notation.Quote(f.format))
	case f.format == "csv" && (!f.table || wantsJSON(cmd)):
		return options, failure.Input("--format csv needs --table, and does not go with --json")
	}
	return options, nil
}

func printGrundyTable(cmd *cobra.Command, boardText, format string, options grundy.Options) error {
	board, err := notation.ParseBoard(boardText)
	if err != nil {
		return err
	} else if !board.HasRows() {
		return failure.Input("--table takes a rectangle, such as 8x10, and not %v", board)
	}
	table, err := grundy.Rectangles(cmd.Context(), board, options)
	switch {
	case err != nil:
		return err
	case format == "csv":
		return printText(cmd, table.CSV())
	case !wantsJSON(cmd):
		return printText(cmd, table.Text())
	}
	for entry := range table.Entries() {
		if err := printJSON(cmd, entry); err != nil {
			return err
		}
	}
	return nil
}
