// Command chomp solves Gale's game of Chomp, and answers questions from what it
// has solved.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/chomp-cluster/chomp/internal/failure"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks for an orderly stop; a second one ends the process.
	context.AfterFunc(ctx, stop)
	if err := execute(ctx, newRoot(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "chomp:", err)
		os.Exit(exitCode(err))
	}
}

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
		return 130
	default:
		return 1
	}
}
