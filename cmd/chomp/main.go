// Command chomp solves Gale's game of Chomp, and answers questions from what it
// has solved.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/machine"
	_ "github.com/chomp-cluster/chomp/internal/place/s3" // s3:// places
)

func main() {
	machine.Version = buildVersion()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	if err := execute(ctx, newRoot(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "chomp:", oneLine(err))
		os.Exit(exitCode(err))
	}
}

// oneLine gives each of several joined errors once: a close often repeats what went
// wrong before it.
func oneLine(err error) string {
	var causes []string
	for line := range strings.SplitSeq(err.Error(), "\n") {
		if !slices.Contains(causes, line) {
			causes = append(causes, line)
		}
	}
	return strings.Join(causes, "; ")
}

const exitInterrupted = 130

// exitCode is the one place that maps errors to the codes in docs/cli.md.
func exitCode(err error) int {
	switch {
	case err == nil:
		return 0
	case errors.Is(err, failure.ErrDamaged):
		return 3
	case errors.Is(err, failure.ErrInput):
		return 2
	case errors.Is(err, failure.ErrNotSolved):
		return 4
	case errors.Is(err, failure.ErrInterrupted), errors.Is(err, context.Canceled):
		return exitInterrupted
	default:
		return 1
	}
}
