package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/hunt"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
)

func init() { verbs = append(verbs, newHuntCommand) }

type huntFlags struct {
	resources                                searchFlags
	database                                 databaseFlags
	list                                     openingsFlags
	maxCells, maxPositions, minRows, maxRows count
	dir                                      string
	keep                                     bool
}

func newHuntCommand() *cobra.Command {
	var flags huntFlags
	cmd := &cobra.Command{
		Use:     "hunt --max-cells N | --max-positions N",
		GroupID: searchGroup,
		Short:   "Find every board up to a size that has several winning openings",
		Long: `Lists every rectangle of at most N cells or positions, with rows <= columns, that has
at least --min winning openings, the smallest first. It solves the widest board of
each height in turn, records its openings, count and digest in a folder, and frees its
shards. Running it again, with any N, solves only what the folder lacks.`,
		Example: `  chomp hunt --max-cells 200 --min 2
  chomp hunt --max-cells 300 --format csv --dir /scratch/hunt --memory 2GiB
  chomp hunt --max-cells 420 --db chomp-20x21
  chomp hunt --max-positions 1000000000 --min-rows 4 --max-rows 12`,
		Args:    onlyFlags,
		PreRunE: flags.list.resolve,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if flags.database.db == "" && flags.database.server == "" {
				return flags.run(cmd, nil)
			}
			err := flags.database.use(cmd, func(db query.Database) error { return flags.run(cmd, db) })
			if errors.Is(err, catalog.ErrNoDatabase) {
				return fmt.Errorf("%w: a hunt only reads --db, and works in --dir", err)
			}
			return err
		},
	}
	flags.maxCells.register(cmd, "max-cells", lattice.MaxSide, "the most cells that a board may have")
	flags.maxPositions.register(cmd, "max-positions", math.MaxInt64, "the most positions that a board may have")
	flags.minRows.register(cmd, "min-rows", lattice.MaxSide, "the fewest rows (default: 1 with --max-cells, and otherwise 3)")
	flags.maxRows.register(cmd, "max-rows", lattice.MaxSide, "the most rows")
	cmd.MarkFlagsOneRequired("max-cells", "max-positions")
	flags.list.register(cmd, 2)
	cmd.Flags().StringVar(&flags.dir, "dir", "chomp-hunt", "the hunt's own `folder`")
	_ = cmd.MarkFlagDirname("dir") // the flag exists
	cmd.Flags().BoolVar(&flags.keep, "keep", false, "keep each box's shards, as a database in the folder")
	flags.resources.registerResources(cmd)
	flags.database.register(cmd)
	cmd.Flags().Lookup("db").Usage = "a database to read openings from, in place of solving the boxes that it holds"
	return cmd
}

func (f *huntFlags) bounds() hunt.Bounds {
	bounds := hunt.Bounds{
		MaxCells: int(f.maxCells.value), MaxPositions: f.maxPositions.value,
		MinRows: int(f.minRows.value), MaxRows: int(f.maxRows.value),
	}
	if bounds.MaxCells == 0 && bounds.MinRows == 0 {
		bounds.MinRows = 3 // thinner boards have one opening each, and would run to a million columns
	}
	return bounds
}

func (f *huntFlags) run(cmd *cobra.Command, db query.Database) error {
	cmd.Annotations = nil // damage would be in the hunt's own folder
	machine.LimitHeap(f.resources.memory.orAvailable(), machine.SearchGarbage)
	openings, err := hunt.Run(cmd.Context(), hunt.Config{
		Bounds: f.bounds(), Search: f.resources.requestFor(lattice.Board{}, f.dir), Keep: f.keep, Database: db,
		Local: localOptions(cmd), Notify: func(format string, args ...any) { notify(cmd, format, args...) },
	})
	if exitCode(err) == exitInterrupted {
		return failure.Interrupted("interrupted, with progress saved in %s; run the same command to resume", failure.Printable(f.dir))
	} else if err != nil {
		return err
	}
	return f.list.print(cmd, func(fewest int, visit func(query.Opening) error) error {
		for _, opening := range openings {
			if len(opening.WinningMoves) < fewest {
				continue
			}
			if err := visit(opening); err != nil {
				return err
			}
		}
		return nil
	})
}
