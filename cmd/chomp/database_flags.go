package main

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/nearby"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

const dbVariable = "CHOMP_DB"

func registerDB(cmd *cobra.Command, path *string, otherwise string) {
	cmd.Flags().StringVar(path, "db", "", "database directory or, to read, any `PLACE` that has one (default: $"+dbVariable+", or "+otherwise+")")
	_ = cmd.MarkFlagDirname("db") // the flag exists
}

// databaseFlags say where the verbs that only read find their database.
type databaseFlags struct {
	db, server    string
	token         tokenFlag
	allowDisputed bool
	need          lattice.Board // what a database that is not named should hold
}

func (f *databaseFlags) register(cmd *cobra.Command) {
	registerDB(cmd, &f.db, "a chomp-* directory here")
	cmd.Flags().StringVar(&f.server, "server", "", "ask the gRPC server at `HOST:PORT` instead")
	f.token.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("db", "server")
	if cmd.Name() != "status" && cmd.Name() != "stop" { // they give no answers
		f.registerAllowDisputed(cmd)
	}
}

func (f *databaseFlags) registerAllowDisputed(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&f.allowDisputed, "allow-disputed", false, "answer even from a database in which two workers have disagreed")
}

func registerTakeOver(cmd *cobra.Command, takeOver *bool) {
	cmd.Flags().BoolVar(takeOver, "take-over", false, "end another chomp that is still writing the database")
}

// named reports whether the user has said which database to use.
func (f *databaseFlags) named() bool { return cmp.Or(f.server, f.db, os.Getenv(dbVariable)) != "" }

// path returns the directory that was named, or else the largest one here that fits.
func (f *databaseFlags) path(cmd *cobra.Command) (string, error) {
	if path := cmp.Or(f.db, os.Getenv(dbVariable)); path != "" {
		return noteDatabase(cmd, path), nil
	}
	found := nearby.Find(cmd.Context(), ".")
	if len(found) == 0 {
		return "", failure.Input("there is no chomp-* database here: name one with --db, or make one with chomp solve")
	}
	best := found[max(0, slices.IndexFunc(found, func(near nearby.Neighbour) bool { return near.HoldsEitherWay(f.need) }))]
	notify(cmd, "using %s", failure.Printable(best.Path))
	return noteDatabase(cmd, best.Path), nil
}

// A source is a database that may change between questions.
type source interface {
	query.Lender
	query.Answerer
}

// open returns the database: its files and any search that runs in it, or a server.
func (f *databaseFlags) open(cmd *cobra.Command) (source, error) {
	if f.allowDisputed {
		cmd.SetContext(query.AllowDisputed(cmd.Context()))
	}
	if f.server == "" {
		path, err := f.path(cmd)
		return rpc.Follow(path), err
	}
	secret, err := f.token.secret()
	if err != nil {
		return nil, err
	}
	client, err := rpc.DialToRead(cmd.Context(), f.server, secret)
	return struct {
		query.Lender
		query.Answerer
	}{query.Always(client), client}, err
}

// read refuses a dispute before anything is printed, and warns of any damage that ask has not met.
func (f *databaseFlags) read(cmd *cobra.Command, ask func(source) error) (err error) {
	from, err := f.open(cmd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, from.Close()) }()
	var health query.Health
	err = from.Lend(cmd.Context(), func(ctx context.Context, db query.Database) error {
		health = db.Health()
		return health.Refusal(ctx)
	})
	if err != nil {
		return err
	}
	err = ask(from)
	if !errors.Is(err, failure.ErrDamaged) {
		warn(cmd, health)
	}
	return err
}

// use calls ask with the database.
func (f *databaseFlags) use(cmd *cobra.Command, ask func(query.Database) error) error {
	return f.read(cmd, func(from source) error {
		return from.Lend(cmd.Context(), func(_ context.Context, db query.Database) error { return ask(db) })
	})
}

// answer calls read with the database that was named, or else with whatever has
// each position.
func (f *databaseFlags) answer(cmd *cobra.Command, read func(query.Answerer) error) error {
	if f.named() {
		return f.read(cmd, func(from source) error { return read(from) })
	}
	if f.allowDisputed {
		cmd.SetContext(query.AllowDisputed(cmd.Context()))
	}
	anywhere := nearby.NewAnywhere(cmd.Context(), ".", func(near nearby.Neighbour) {
		if near.Err != nil {
			notify(cmd, "warning: %v", near.Err)
		} else {
			notify(cmd, "using %s", failure.Printable(noteDatabase(cmd, near.Path)))
			warn(cmd, near.Health)
		}
	})
	return errors.Join(read(anywhere), anywhere.Close())
}

func warn(cmd *cobra.Command, health query.Health) {
	for _, warning := range warnings(health) {
		notify(cmd, "warning: %s", warning)
	}
}

func warnings(health query.Health) (all []string) {
	for _, fault := range health.Damaged {
		all = append(all, failure.Printable(fault)+"; nothing is answered from the damaged part")
	}
	if health.Disputed != "" {
		all = append(all, "answers may be wrong until chomp repair has run: "+failure.Printable(health.Disputed))
	}
	return all
}
