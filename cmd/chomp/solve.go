package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/progress"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/publish"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newSolveCommand) }

func newSolveCommand() *cobra.Command {
	var flags searchFlags
	cmd := &cobra.Command{
		Use:     "solve [BOARD]",
		GroupID: searchGroup,
		Short:   "Solve a board on this machine, or resume or widen a search",
		Long: `Solves every position of a board, saves the results in a database directory,
and shows the winning openings. Running it again goes on from where it stopped;
with --db, the board may then be left out.
A wider board with the same rows, given the same --db, costs only the new part.

The board may also be a shape: any position, written as its row lengths. Every
position under it is solved. Or it may have three sides, or be cells:N, for every
position of at most N cells.`,
		Example: `  chomp solve 8x10
  chomp solve 10x42 --memory 1GiB
  chomp solve 10x50 --db chomp-10x42
  chomp solve 3000,3000,60,60
  chomp solve 3x3x30
  chomp solve cells:100
  chomp solve --db chomp-22x22
  chomp solve 24x24 --store s3://results/24x24`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			began := time.Now()
			request, err := flags.request(cmd, args)
			if err != nil {
				return err
			}
			setup, err := flags.prepare(cmd, request)
			if err != nil {
				return err
			}
			options := localOptions(cmd)
			options.Announce = func() { announce(cmd, setup) }
			options.Finish = resultPrinter(cmd, setup, 0, began)
			return explainInterruption(cmd, setup.Request, search.Run(cmd.Context(), setup, options))
		},
	}
	flags.register(cmd)
	flags.registerStore(cmd)
	return cmd
}

// localOptions shows a local search's progress, and only its warnings.
func localOptions(cmd *cobra.Command) search.Options {
	return search.Options{
		Log:   slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: slog.LevelWarn})),
		Watch: func(status func() query.Status) func() { return progress.Watch(cmd.ErrOrStderr(), status) },
	}
}

func announce(cmd *cobra.Command, setup *search.Setup) {
	path, plan := failure.Printable(setup.Request.Path), setup.Plan
	if setup.Request.Store != "" {
		path += " with the store " + failure.Printable(setup.Request.Store)
	}
	switch {
	case setup.Done == plan.Ranks().Hi:
		notify(cmd, "%s already holds %v", path, setup.Request.Board)
	case setup.Done > 0:
		notify(cmd, "going on with %v in %s: %s of %s positions are solved", plan.Board, path, notation.Count(setup.Done-1), notation.Count(plan.Positions()))
	default:
		notify(cmd, "solving %v in %s: %s in %s", plan.Board, path, notation.Plural(plan.Positions(), "position"), notation.Plural(setup.Blocks, "block"))
	}
}

// resultPrinter returns the end of a search, before which so many blocks were computed.
func resultPrinter(cmd *cobra.Command, setup *search.Setup, before uint64, began time.Time) func(*query.Engine, uint64) error {
	return func(db *query.Engine, computed uint64) error {
		if !setup.Solved || before > 0 {
			address := cmp.Or(setup.Request.Store, setup.Request.Path)
			if err := publish.Refresh(cmd.Context(), address, observer(cmd).Note); err != nil {
				notify(cmd, "warning: the files that describe %s are out of date (%v): publish it onto itself", failure.Printable(address), err)
			}
		}
		return printResult(cmd, setup, db, before+computed, began)
	}
}

// printStored prints the result of a board that a database holds.
func printStored(cmd *cobra.Command, setup *search.Setup, computed uint64, began time.Time) error {
	db, err := query.Open(cmd.Context(), setup.Request.Path)
	if err != nil {
		return err
	}
	return errors.Join(printResult(cmd, setup, db, computed, began), db.Close())
}

func printResult(cmd *cobra.Command, setup *search.Setup, db *query.Engine, computed uint64, began time.Time) error {
	result, err := readResult(cmd, setup, db)
	if err != nil {
		return err
	}
	var smaller []query.Opening
	// Finding them reads all over the database, which would draw it off the workers.
	if !wantsJSON(cmd) && !setup.Request.NoCollect {
		smaller, err = search.SmallerMultiWinners(cmd.Context(), db, result.Board)
		if err != nil {
			return err
		}
	}
	result.BlocksComputed, result.Seconds = computed, time.Since(began).Seconds()
	if wantsJSON(cmd) {
		return printJSON(cmd, result)
	}

	var text strings.Builder
	describeOpenings(&text, result)
	if len(smaller) > 0 {
		fmt.Fprintf(&text, "\nSmaller boards with more than one winning opening:\n%s", wrapBoards(smaller))
	}
	made := "computed"
	if setup.Copied {
		made = "copied"
	}
	fmt.Fprintf(&text, "\n%s, %s, digest %v\n%s of %s %s in %s, %s\n",
		notation.Plural(result.Positions, "position"), notation.Plural(result.PPositions, "P-position"), result.Digest,
		notation.Count(computed), notation.Plural(result.Blocks, "block"), made, notation.Duration(result.Seconds), whereKept(setup))
	return printText(cmd, text.String())
}

func whereKept(setup *search.Setup) string {
	if setup.Request.NoCollect && !setup.Solved {
		return "held by the workers: keep their --data, since " + failure.Printable(setup.Request.Path) + " only lists it"
	}
	return "saved in " + failure.Printable(cmp.Or(setup.Request.Store, setup.Request.Path))
}

// readResult shows progress, since a board with fewer rows than the box takes a pass over it.
func readResult(cmd *cobra.Command, setup *search.Setup, db *query.Engine) (search.Result, error) {
	own, err := lattice.NewBox(setup.Request.Board.Wide())
	if err != nil {
		return search.Result{}, err
	}
	advance, stop := progress.Meter(cmd.ErrOrStderr(), fmt.Sprintf("reading %v out of %v", setup.Request.Board, db.Box().Board), own.Positions())
	defer stop()
	return setup.Result(cmd.Context(), db, advance)
}

func describeOpenings(text *strings.Builder, result search.Result) {
	switch {
	case result.Cells > 0:
		fmt.Fprintf(text, "Every position of at most %s is solved. chomp count --by cells counts the P-positions.\n",
			notation.Plural(uint64(result.Cells), "cell"))
		return
	case len(result.WinningMoves) == 0:
		fmt.Fprintf(text, "%v has no winning opening: the first player must take the poison.\n", result.Board)
	default:
		fmt.Fprintf(text, "%v has %s:\n", result.Board, notation.Plural(uint64(len(result.WinningMoves)), "winning opening"))
	}
	describeMoves(text, result.Position(), result.WinningMoves)
}

// describeMoves lists the winning bites of a position, and draws it.
func describeMoves(text *strings.Builder, p lattice.Position, moves []lattice.Move) {
	for _, move := range moves {
		fmt.Fprintf(text, "  %s\n", notation.Describe(p, move))
	}
	text.WriteString("\n")
	notation.Draw(text, p, moves)
}

func wrapBoards(openings []query.Opening) string {
	const most, width = 200, 76
	lines := []string{""}
	for i, opening := range openings[:min(len(openings), most+1)] {
		word := opening.String()
		if n := len(opening.WinningMoves); i == most {
			word = fmt.Sprintf("and %d more (chomp openings --min 2)", len(openings)-most)
		} else if n > 2 {
			word += fmt.Sprintf(" (%d)", n)
		}
		if len(lines[len(lines)-1])+len(word) > width {
			lines = append(lines, "")
		}
		lines[len(lines)-1] += "  " + word
	}
	return strings.Join(lines, "\n") + "\n"
}
