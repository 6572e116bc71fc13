package main

import (
	"cmp"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/nearby"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

const maxShards = 256

// searchFlags are shared by the verbs that plan or run a search.
type searchFlags struct {
	db, store                  string
	threads, blockSize, shards count
	memory                     byteSize
	takeOver                   bool
}

func (f *searchFlags) register(cmd *cobra.Command) {
	registerDB(cmd, &f.db, "chomp-BOARD")
	f.registerResources(cmd)
}

func (f *searchFlags) registerStore(cmd *cobra.Command) {
	cmd.Flags().StringVar(&f.store, "store", "", "keep the results in this `PLACE`, a shared directory or s3://bucket/prefix, and only its address in --db")
	registerTakeOver(cmd, &f.takeOver)
}

func (f *searchFlags) registerResources(cmd *cobra.Command) {
	f.threads.register(cmd, "threads", cost.MaxThreads, "threads to compute with (default: one a core)")
	f.blockSize.register(cmd, "block-size", math.MaxInt64, "most positions in a block, such as 1000 or 2^24 (default: the quickest)")
	f.shards.register(cmd, "shards", maxShards, "about how many files to seal the results in (default: 32, or more to keep each under 64 MiB)")
	cmd.Flags().Var(&f.memory, "memory", "most anonymous memory to use, such as 2GiB (default: what is available)")
}

func (f *searchFlags) named() string { return cmp.Or(f.db, os.Getenv(dbVariable)) }

var twoNumbers = regexp.MustCompile(`^[ ([]*(\d+)[ ,;]+([1-9]\d*)[ )\]]*$`)

// request reads the board from the arguments, which the shell may have split. With
// none, it is left to the database.
func (f *searchFlags) request(cmd *cobra.Command, args []string) (search.Request, error) {
	switch {
	case len(args) == 0 && f.named() != "":
		return f.requestFor(lattice.Board{}, noteDatabase(cmd, f.named())), nil
	case len(args) == 0 && f.store != "":
		status, err := nearby.StatusOf(cmd.Context(), f.store)
		return f.requestFor(status.Board, noteDatabase(cmd, search.DefaultPath(status.Board))), err
	case len(args) == 0:
		return search.Request{}, failure.Input("give a board, such as 8x10, or the --db of a search to go on with (see %s --help)", cmd.CommandPath())
	}
	text := strings.Join(args, " ")
	board, err := notation.ParseShape(text)
	if err != nil && catalog.Probe(args[0]) == nil {
		return search.Request{}, failure.Input("%s takes a board: did you mean --db %s?", cmd.CommandPath(), failure.Printable(failure.ShellWord(args[0])))
	}
	if numbers := twoNumbers.FindStringSubmatch(text); numbers != nil {
		notify(cmd, "note: %s is read as two row lengths; the board with %s rows and %s columns is written %[2]sx%[3]s", strings.TrimSpace(text), numbers[1], numbers[2])
	}
	return f.requestFor(board, noteDatabase(cmd, cmp.Or(f.named(), search.DefaultPath(board)))), err
}

func (f *searchFlags) requestFor(board lattice.Board, path string) search.Request {
	return search.Request{
		Board: board, Path: path, Store: f.store, Threads: int(f.threads.value), Memory: uint64(f.memory),
		BlockSize: f.blockSize.value, Shards: int(f.shards.value), TakeOver: f.takeOver,
	}
}

// prepare plans a search.
func (f *searchFlags) prepare(cmd *cobra.Command, request search.Request) (*search.Setup, error) {
	if f.named() == "" && f.store == "" && catalog.Probe(request.Path) != nil {
		request.Path = noteDatabase(cmd, pathAmongNearby(cmd, request))
	}
	setup, err := search.Prepare(cmd.Context(), request)
	if err != nil {
		return nil, err
	}
	garbage := machine.SolveGarbage(setup.MemoryBytes)
	if request.Cluster {
		garbage = machine.CoordinatorGarbage(setup.MemoryBytes)
	}
	machine.LimitHeap(f.memory.orAvailable(), garbage)
	return setup, nil
}

// pathAmongNearby returns the database of this very board, which widening leaves under
// another name. Failing that, it points out one that could save work.
func pathAmongNearby(cmd *cobra.Command, request search.Request) string {
	wide := request.Board.Wide()
	found := slices.DeleteFunc(nearby.Find(cmd.Context(), "."), func(near nearby.Neighbour) bool { return near.Err != nil })
	if i := slices.IndexFunc(found, func(near nearby.Neighbour) bool { return near.Board == wide }); i >= 0 {
		return found[i].Path
	}
	helps := func(near nearby.Neighbour) bool {
		_, err := request.BoxWithin(near.Board)
		return err == nil
	}
	if i := slices.IndexFunc(found, helps); i >= 0 {
		saving := "widen it, and compute only the new part"
		if found[i].HoldsEitherWay(wide) {
			saving = "use that"
		}
		notify(cmd, "making a separate database; there is one of %v here, and --db %s would %s", found[i].Board, failure.Printable(failure.ShellWord(found[i].Path)), saving)
	}
	return request.Path
}

// explainInterruption turns a search that was cancelled or stopped into the advice to run it again.
func explainInterruption(cmd *cobra.Command, request search.Request, err error) error {
	if exitCode(err) != exitInterrupted {
		return err
	}
	words := []string{cmd.CommandPath(), failure.ShellWord(request.Board.String()), "--db", failure.ShellWord(request.Path)}
	cmd.Flags().Visit(func(flag *pflag.Flag) {
		if flag.Name != "db" && flag.Name != "take-over" {
			words = append(words, failure.ShellWord("--"+flag.Name+"="+flag.Value.String()))
		}
	})
	return failure.Interrupted("interrupted, with progress saved; to resume, run: %s", strings.Join(words, " "))
}
