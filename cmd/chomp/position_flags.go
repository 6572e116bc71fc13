package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/batch"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// positionFlags read the positions of query and grundy, from the arguments or a file.
type positionFlags struct {
	style   choice
	file    string
	columns []string
}

func (f *positionFlags) register(cmd *cobra.Command) {
	const meaning = "what the numbers mean: row lengths, or counts of columns of height 1, 2, ..., or those counts backwards"
	f.style.register(cmd, "notation", meaning, notation.StyleNames...)
	flags := cmd.Flags()
	flags.StringVar(&f.file, "file", "", "read positions from `FILE`; - is standard input")
	flags.StringSliceVar(&f.columns, "columns", nil, "the `NAMES` of the file's columns that hold the row lengths, the poison's row first")
}

// A printerLender calls write with a Printer that is ready to answer.
type printerLender func(cmd *cobra.Command, write func(*batch.Printer) error) error

func newPrinter(cmd *cobra.Command) *batch.Printer {
	return &batch.Printer{JSON: wantsJSON(cmd), Out: cmd.OutOrStdout(), Messages: cmd.ErrOrStderr()}
}

func (f *positionFlags) answer(cmd *cobra.Command, args []string, lend printerLender) error {
	style, err := notation.ParseStyle(f.style.value)
	switch {
	case err != nil:
		return err
	case (len(args) == 0) == (f.file == ""):
		return failure.Input("give either positions, such as 5,5,3, or --file (see %s --help)", cmd.CommandPath())
	case cmd.Flags().Changed("columns") && (f.file == "" || len(f.columns) == 0):
		return failure.Input("--columns takes names from the header of a --file, such as a,b,c")
	case f.file != "":
		return f.answerFile(cmd, style, lend)
	default:
		return answerArguments(cmd, args, style, lend)
	}
}

// What a shell makes of a position or a board that has spaces and no quotes.
var (
	splitPosition = regexp.MustCompile(`^\d+[,;]?( \d+[,;]?)+$`)
	splitBoard    = regexp.MustCompile(`(?i)^\d+( (x|×|by) \d+){1,2}$`)
)

func answerArguments(cmd *cobra.Command, args []string, style notation.Style, lend printerLender) error {
	joined := strings.Join(args, " ")
	if splitBoard.MatchString(joined) {
		args = []string{joined}
	} else if words := strings.Fields(joined); len(words) == len(args) && splitPosition.MatchString(joined) {
		if _, err := notation.ParsePosition(joined, style); err == nil {
			notify(cmd, "note: these are %d positions of one row each; for a single position, write %s",
				len(args), strings.NewReplacer(",", "", ";", "", " ", ",").Replace(joined))
		}
	}
	items := make([]batch.Item, len(args))
	for i, arg := range args {
		position, err := notation.ParseEither(arg, style)
		if err != nil {
			return err
		}
		items[i] = batch.Item{Input: arg, Position: position}
	}
	return lend(cmd, func(printer *batch.Printer) error { return printer.Print(cmd.Context(), slices.Values(items)) })
}

func (f *positionFlags) answerFile(cmd *cobra.Command, style notation.Style, lend printerLender) error {
	source, name, err := openInput(cmd, f.file)
	if err != nil {
		return err
	}
	defer func() { _ = source.Close() }() // it was only read
	return lend(cmd, func(printer *batch.Printer) error {
		err := printer.PrintFile(cmd.Context(), batch.NewReader(source, style, f.columns...))
		if err != nil && !errors.Is(err, context.Canceled) {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return err
	})
}
