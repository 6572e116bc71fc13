package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/games"
	"github.com/chomp-cluster/chomp/internal/games/engine"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func init() { verbs = append(verbs, newGameCommand) }

// A gameKind is one subcommand of game.
type gameKind struct {
	use, short, long, example string
	args                      cobra.PositionalArgs
	convention                engine.Convention // unless a flag says otherwise
	solve                     func(cmd *cobra.Command, args []string, config engine.Config) (*games.Report, error)
}

var gameKinds = []gameKind{{
	use:   "nim PILES",
	short: "Take any number of counters from one pile",
	long:  "A move takes any number of counters from one pile. Piles may hold up to 10^18.",
	example: `  chomp game nim 9,8,7
  chomp game nim 1,1,5 --misere`,
	args:  cobra.MinimumNArgs(1),
	solve: fromJoinedArgs(games.Nim),
}, {
	use:     "nimble SQUARES",
	short:   "Slide one coin down a strip of squares",
	long:    "Coins lie on squares numbered from 0. A move slides one to any lower square.\nCoins may pass each other and share a square.",
	example: "  chomp game nimble 1,1,3,4,4",
	args:    cobra.MinimumNArgs(1),
	solve:   fromJoinedArgs(games.Nimble),
}, {
	use:   "subtraction AMOUNTS PILE",
	short: "Take one of a fixed set of amounts from a pile",
	long:  "A move takes one of the amounts from the pile. A pile of up to 10^18 is\nanswered by a proved period.",
	example: `  chomp game subtraction 2,3 2019
  chomp game subtraction 1,3,4 1000000000000000000 --misere`,
	args: cobra.ExactArgs(2),
	solve: func(cmd *cobra.Command, args []string, config engine.Config) (*games.Report, error) {
		return games.Subtraction(cmd.Context(), args[0], args[1], config)
	},
}, {
	use:        "divisors NUMBER",
	short:      "Name a divisor, and rule out its multiples",
	long:       "Schuh's game. A move names a divisor of the number that is not a multiple of\none named before.",
	example:    "  chomp game divisors 720",
	args:       cobra.ExactArgs(1),
	convention: engine.Misere,
	solve:      fromJoinedArgs(games.Divisors),
}, {
	use:   "box SIDES",
	short: "Chomp in any number of dimensions",
	long:  "A move eats a cell and every cell with no smaller coordinate. For two\nor three dimensions, solve is far quicker.",
	example: `  chomp game box 3x3x3
  chomp game box 2x2x2x3 --json`,
	args:       cobra.MinimumNArgs(1),
	convention: engine.Misere,
	solve:      solveBox,
}, {
	use:   "poset FILE",
	short: "Chomp on any finite partial order",
	long:  "A move removes an element and all above it. Each line of the file is a relation\n(a < b), a chain (a < b < c), a lone element or a # comment. The file - is\nstandard input.",
	example: `  chomp game poset diamond.txt
  printf 'a < b < d\na < c < d\n' | chomp game poset -`,
	args:       cobra.ExactArgs(1),
	convention: engine.Misere,
	solve:      solvePosetFile,
}, {
	use:   "infinite BOARD",
	short: "Chomp with infinite sides, by known theorems",
	long:  "Gives the theorem and the strategy for a board with infinite sides. Where there\nis none, the outcome is open or unknown.",
	example: `  chomp game infinite 2xinf
  chomp game infinite infxinf
  chomp game infinite 2x5xinf`,
	args:       cobra.MinimumNArgs(1),
	convention: engine.Misere,
	solve:      fromJoinedArgs(games.Infinite),
}}

func newGameCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "game KIND ARGS",
		GroupID: familyGroup,
		Short:   "Solve a game of Chomp's family: boxes, divisors, posets, Nim and more",
		Long:    "Solves a game in memory, and gives its outcome and all winning moves.\nP means that the player to move loses, and N that they win.",
		Example: `  chomp game box 3x3x3
  chomp game divisors 720
  chomp game nim 9,8,7 --misere`,
	}
	var names []string
	for _, kind := range gameKinds {
		sub := newGameKindCommand(kind)
		cmd.AddCommand(sub)
		names = append(names, sub.Name())
	}
	// Without this, cobra answers a misspelled kind with the help and exit code 0.
	cmd.RunE = func(_ *cobra.Command, args []string) error {
		if len(args) == 0 {
			return failure.Input("name a game: %s", strings.Join(names, ", "))
		}
		return failure.Input("there is no game %s; choose from %s", notation.Quote(args[0]), strings.Join(names, ", "))
	}
	cmd.PersistentFlags().Bool("misere", false, "the last mover loses")
	cmd.PersistentFlags().Bool("normal", false, "the last mover wins")
	cmd.PersistentFlags().Uint64("max-positions", 100_000_000, "refuse to search more positions than this, at 2 bytes each")
	cmd.MarkFlagsMutuallyExclusive("misere", "normal")
	return cmd
}

func newGameKindCommand(kind gameKind) *cobra.Command {
	return &cobra.Command{
		Use:     kind.use,
		Short:   kind.short,
		Long:    kind.long + "\n\nBy default " + games.Rule(kind.convention) + ".",
		Example: kind.example,
		Args:    kind.args,
		RunE: func(cmd *cobra.Command, args []string) error {
			report, err := kind.solve(cmd, args, gameConfig(cmd, kind.convention))
			if err != nil {
				return adviseLimit(err)
			}
			if wantsJSON(cmd) {
				return printJSON(cmd, report)
			}
			return printText(cmd, report.Text())
		},
	}
}

// roomForGame returns the memory that a game's positions may take. The rest is for
// their numbering, and for the garbage that it leaves.
func roomForGame() uint64 {
	const numberingBytes = 512 << 20
	free := machine.AvailableMemory()
	return free - min(free/2, numberingBytes)
}

// adviseLimit names --max-positions only where raising it would do.
func adviseLimit(err error) error {
	size, tooLarge := errors.AsType[engine.SizeError](err)
	if !tooLarge || size.Enough == 0 || size.Enough > math.MaxUint64/engine.BytesPerPosition {
		return err
	}
	need, free := size.Enough*engine.BytesPerPosition, roomForGame()
	if need > free {
		return fmt.Errorf("%w; it needs %s of memory, and %s is free for it", err, humanize.IBytes(need), humanize.IBytes(free))
	}
	return fmt.Errorf("%w; --max-positions %d allows it, in %s", err, size.Enough, humanize.IBytes(need))
}

func gameConfig(cmd *cobra.Command, convention engine.Convention) engine.Config {
	if misere, _ := cmd.Flags().GetBool("misere"); misere {
		convention = engine.Misere
	}
	if normal, _ := cmd.Flags().GetBool("normal"); normal {
		convention = engine.Normal
	}
	limit, _ := cmd.Flags().GetUint64("max-positions")
	limit = min(limit, roomForGame()/engine.BytesPerPosition)
	return engine.Config{Convention: convention, MaxPositions: limit, Progress: reportPositions(cmd)}
}

// fromJoinedArgs lets "9 8 7" and "3 x 3" be typed without quotes.
func fromJoinedArgs(solve func(context.Context, string, engine.Config) (*games.Report, error)) func(*cobra.Command, []string, engine.Config) (*games.Report, error) {
	return func(cmd *cobra.Command, args []string, config engine.Config) (*games.Report, error) {
		return solve(cmd.Context(), strings.Join(args, " "), config)
	}
}

// solveBox points to solve for a box that is too large here, if that would take it.
func solveBox(cmd *cobra.Command, args []string, config engine.Config) (*games.Report, error) {
	report, err := fromJoinedArgs(games.Box)(cmd, args, config)
	board, errBoard := notation.ParseBoard(strings.Join(args, " "))
	if !errors.Is(err, failure.ErrInput) || errBoard != nil || board.Cells > 0 || config.Convention != engine.Misere {
		return report, err
	}
	if _, errBox := lattice.NewBox(board); errBox != nil {
		return nil, err
	}
	return nil, failure.Input("%v; chomp solve %v goes much further", adviseLimit(err), board)
}

func solvePosetFile(cmd *cobra.Command, args []string, config engine.Config) (*games.Report, error) {
	source, _, err := openInput(cmd, args[0])
	if err != nil {
		return nil, err
	}
	defer func() { _ = source.Close() }() // it was only read
	return games.Poset(cmd.Context(), source, config)
}
