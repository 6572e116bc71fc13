package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/hunt"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/publish"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/shard"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// version is set by the linker in release archives.
var version string

// The groups that the help sorts verbs into.
const (
	searchGroup = "search"
	askGroup    = "ask"
	checkGroup  = "check"
	familyGroup = "family"
)

// verbs holds each verb's constructor. A verb's file adds its own.
var verbs []func() *cobra.Command

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "chomp",
		Short: "Solve Gale's game of Chomp, on one machine or many",
		Example: `  chomp solve 8x10
  chomp query 10,10,8,5`,
		Version:       buildVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddGroup(
		&cobra.Group{ID: searchGroup, Title: "Search:"},
		&cobra.Group{ID: askGroup, Title: "Ask a database:"},
		&cobra.Group{ID: checkGroup, Title: "Check a database:"},
		&cobra.Group{ID: familyGroup, Title: "Chomp's family:"},
	)
	root.PersistentFlags().Bool("json", false, "print one JSON object a line")
	root.SetFlagErrorFunc(explainFlagError)
	for _, verb := range verbs {
		root.AddCommand(verb())
	}
	return root
}

// execute runs a command line. Whatever cobra refuses before a verb starts is
// bad usage.
func execute(ctx context.Context, root *cobra.Command, args []string) error {
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		started = err == nil
		outwaitBusyHosts(cmd)
		return err
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, failure.ErrDamaged) && cmd.GroupID != checkGroup:
		return adviseRepair(ctx, err, cmd.Annotations[inUse])
	case errors.Is(err, catalog.ErrOtherFiles) && hunt.IsFolder(cmd.Annotations[inUse]):
		const advice = "chomp hunt --dir lists its results, and with --keep it leaves a database of each box inside it"
		return failure.Input("%s is the folder of a hunt, and no database: %s", failure.Printable(cmd.Annotations[inUse]), advice)
	case errors.Is(err, failure.ErrInput):
		if _, cause := machine.MemoryLimit(); cause != "" && strings.Contains(err.Error(), "memory") {
			return fmt.Errorf("%w (this process's memory is limited by %s)", err, cause)
		}
		return err
	case !started:
		return failure.Input("%s (see %s --help)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	case errors.Is(err, context.Canceled):
		return failure.Interrupted("interrupted")
	default:
		return err
	}
}

// outwaitBusyHosts leaves out the verbs of a cluster, which wait for their store by rules of their own.
func outwaitBusyHosts(cmd *cobra.Command) {
	if cmd.Name() == "coordinator" || cmd.Name() == "worker" {
		return
	}
	cmd.SetContext(place.Outwaiting(cmd.Context(), func(cause error, pause time.Duration) {
		fmt.Fprintf(cmd.ErrOrStderr(), "chomp: %v; waiting %v\n", cause, pause.Round(time.Second))
	}))
}

// inUse is the annotation that names the database which a verb has turned to.
const inUse = "database"

// adviseRepair names the place that is damaged, which may be another than the verb's database.
func adviseRepair(ctx context.Context, damage error, database string) error {
	damaged := database
	if fault, named := errors.AsType[shard.Fault](damage); named && !leadsTo(ctx, database, fault.Place) {
		damaged = fault.Place
	}
	writable := catalog.Probe(damaged) == nil || place.IsRemote(damaged) && !place.IsReadOnly(damaged)
	if database == "" || !writable || errors.Is(damage, publish.ErrDiffers) {
		return damage
	}
	return failure.Damaged("%s (to mend it: chomp repair --db %s)", oneLine(damage), failure.ShellWord(damaged))
}

// leadsTo reports whether a database, as the user named it, has its shards at an address.
func leadsTo(ctx context.Context, database, address string) bool {
	named, err := place.Open(database)
	store, _ := catalog.StoreOf(ctx, database)
	return err == nil && named.String() == address || store == address
}

func noteDatabase(cmd *cobra.Command, path string) string {
	cmd.Annotations = map[string]string{inUse: path}
	return path
}

// onlyFlags refuses arguments, and names the flag that one was likely meant for.
func onlyFlags(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return nil
	}
	for _, meant := range flagsThatTake(args[0]) {
		if cmd.Flags().Lookup(meant.name) != nil {
			return failure.Input("%s takes only flags: did you mean --%s %s?", cmd.CommandPath(), meant.name, failure.Printable(failure.ShellWord(meant.value)))
		}
	}
	return failure.Input("%s takes only flags, not %s (see %[1]s --help)", cmd.CommandPath(), notation.Quote(args[0]))
}

type flagValue struct{ name, value string }

// flagsThatTake lists the flags that could take a word, the likeliest first.
func flagsThatTake(word string) (flags []flagValue) {
	if board, err := notation.ParseBoard(word); err == nil {
		flags = []flagValue{{"box", word}, {"max-cells", fmt.Sprint(max(board.Cells, board.Rows*board.Cols))}}
		word = search.DefaultPath(board)
	} else if _, err := notation.ParseNumber(word, lattice.MaxSide); err == nil {
		flags = []flagValue{{"max-cells", word}}
	} else if _, err := rpc.CheckAddress(word); err == nil {
		flags = []flagValue{{"join", word}, {"server", word}, {"http", word}}
	}
	if catalog.Probe(word) == nil {
		flags = append(flags, flagValue{"db", word})
	}
	return flags
}

var negativeNumber = regexp.MustCompile(`^\d`)

// explainFlagError catches arguments such as -3x4, which read as unknown flags.
func explainFlagError(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && negativeNumber.MatchString(unknown.GetSpecifiedShortnames()) {
		return failure.Input("%q: sizes cannot be negative", "-"+unknown.GetSpecifiedShortnames())
	}
	return err
}

// buildVersion names this build, with its commit and any changes to it, if Go recorded them.
func buildVersion() string {
	name := cmp.Or(version, "devel")
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return name
	}
	if version == "" && !slices.Contains([]string{"", "(devel)"}, info.Main.Version) {
		name = info.Main.Version
	}
	// A tag names no commit, where a pseudo-version and git describe do.
	for _, setting := range info.Settings {
		switch {
		case setting.Key == "vcs.revision" && !strings.Contains(name, fmt.Sprintf("%.7s", setting.Value)):
			name += fmt.Sprintf("+%.12s", setting.Value)
		case setting.Key == "vcs.modified" && setting.Value == "true" && !strings.Contains(name, "dirty"):
			name += "+dirty"
		}
	}
	return name
}

// openInput opens a file or, for "-", standard input. name is for messages.
func openInput(cmd *cobra.Command, path string) (source io.ReadCloser, name string, err error) {
	if path == "-" {
		return io.NopCloser(cmd.InOrStdin()), "standard input", nil
	}
	name = failure.Printable(path)
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return nil, name, failure.Input("%s is a directory, not a file", name)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, name, failure.Input("cannot read %s: %v", name, errors.Unwrap(err))
	}
	return file, name, nil
}

func wantsJSON(cmd *cobra.Command) bool {
	wanted, _ := cmd.Flags().GetBool("json")
	return wanted
}

// printJSON writes one object on one line of standard output.
func printJSON(cmd *cobra.Command, object any) error {
	if err := json.NewEncoder(cmd.OutOrStdout()).Encode(object); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}

// printText writes a finished text result to standard output.
func printText(cmd *cobra.Command, text string) error {
	if _, err := io.WriteString(cmd.OutOrStdout(), text); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}

// notify tells the user something on standard error.
func notify(cmd *cobra.Command, format string, args ...any) {
	fmt.Fprintf(cmd.ErrOrStderr(), format+"\n", args...)
}
