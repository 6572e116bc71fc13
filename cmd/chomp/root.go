package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/chomp-cluster/chomp/internal/failure"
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
		return err
	}
	root.SetArgs(args)
	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil, errors.Is(err, failure.ErrInput):
		return err
	case !started:
		return failure.Input("%s (see %s --help)", strings.Join(strings.Fields(err.Error()), " "), cmd.CommandPath())
	case errors.Is(err, context.Canceled):
		return failure.Interrupted("interrupted")
	default:
		return err
	}
}

var negativeNumber = regexp.MustCompile(`^\d`)

// explainFlagError catches arguments such as -3x4, which read as unknown flags.
func explainFlagError(_ *cobra.Command, err error) error {
	if unknown, ok := errors.AsType[*pflag.NotExistError](err); ok && negativeNumber.MatchString(unknown.GetSpecifiedShortnames()) {
		return failure.Input("%q: sizes cannot be negative", "-"+unknown.GetSpecifiedShortnames())
	}
	return err
}

func buildVersion() string {
	if version != "" {
		return version
	}
	if info, ok := debug.ReadBuildInfo(); ok && !slices.Contains([]string{"", "(devel)"}, info.Main.Version) {
		return info.Main.Version
	}
	return "devel"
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
