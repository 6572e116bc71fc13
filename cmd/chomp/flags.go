package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

// A byteSize is a flag such as 2GiB. It is 0 until it is set.
type byteSize uint64

func (s *byteSize) Type() string { return "size" }

func (s *byteSize) String() string {
	if *s == 0 {
		return ""
	}
	if *s%(1<<20) == 0 {
		return fmt.Sprintf("%dMiB", *s>>20)
	}
	return fmt.Sprint(uint64(*s))
}

func (s *byteSize) Set(text string) error {
	bytes, err := humanize.ParseBytes(text)
	if err != nil || bytes == 0 || bytes > math.MaxInt64 {
		return errors.New("give a size such as 2GiB or 500MB")
	}
	*s = byteSize(bytes)
	return nil
}

// orAvailable returns the size, or what the machine has if that is less.
func (s *byteSize) orAvailable() uint64 {
	return min(cmp.Or(uint64(*s), machine.Unknown), machine.AvailableMemory())
}

// A count is a flag for a whole number from 1 to most, also written as 2^24. It is
// 0 until it is set.
type count struct{ value, most uint64 }

func (c *count) Type() string { return "N" }

func (c *count) String() string { return strconv.FormatUint(c.value, 10) }

func (c *count) Set(text string) error {
	power, isPower := strings.CutPrefix(text, "2^")
	n, err := strconv.ParseUint(power, 10, 64)
	if isPower {
		n = 1 << n
	}
	if err != nil || n < 1 || n > c.most {
		return fmt.Errorf("give a whole number from 1 to %d", c.most)
	}
	c.value = n
	return nil
}

func (c *count) register(cmd *cobra.Command, name string, most uint64, usage string) {
	c.most = most
	cmd.Flags().Var(c, name, usage)
}

// A choice is a flag that takes one of some words. The first is its default.
type choice struct {
	value string
	words []string
}

func (c *choice) Type() string { return strings.Join(c.words, "|") }

func (c *choice) String() string { return c.value }

func (c *choice) Set(text string) error {
	if !slices.Contains(c.words, text) {
		return fmt.Errorf("choose from %s", strings.Join(c.words, ", "))
	}
	c.value = text
	return nil
}

func (c *choice) register(cmd *cobra.Command, name, usage string, words ...string) {
	c.value, c.words = words[0], words
	cmd.Flags().Var(c, name, usage)
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
}

// A tokenFlag is --token-file. The token itself is never an argument, where every
// process list would show it.
type tokenFlag struct{ file string }

func (t *tokenFlag) register(cmd *cobra.Command) {
	cmd.Flags().StringVar(&t.file, "token-file", "", "file with the shared secret (default: $"+rpc.TokenVariable+")")
}

func (t *tokenFlag) secret() (*rpc.Secret, error) { return rpc.LoadSecret(t.file) }

// clusterSecret returns the secret with which to take part in the search at an address.
// It is never nil.
func (t *tokenFlag) clusterSecret(address string) (*rpc.Secret, error) {
	token, err := t.secret()
	if err != nil {
		return nil, err
	}
	if err := rpc.RequireSecret(address, token); err != nil {
		return nil, err
	}
	return token.OrOwn()
}

// logFlags shape the log of a long-running process.
type logFlags struct{ level, format choice }

func (l *logFlags) register(cmd *cobra.Command) {
	l.level.register(cmd, "log-level", "the least severe events to log", "info", "debug", "warn", "error")
	l.format.register(cmd, "log-format", "how to write the log", "text", "json")
}

func (l *logFlags) logger(cmd *cobra.Command) *slog.Logger {
	var level slog.Level
	_ = level.UnmarshalText([]byte(l.level.value)) // it is one of slog's words
	options := &slog.HandlerOptions{Level: level}
	if l.format.value == "json" {
		return slog.New(slog.NewJSONHandler(cmd.ErrOrStderr(), options))
	}
	return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), options))
}
