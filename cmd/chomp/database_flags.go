package main

import (
	"cmp"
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
	cmd.Flags().StringVar(path, "db", "", "database directory or, to read, the `PLACE` of a store (default: $"+dbVariable+", or "+otherwise+")")
	_ = cmd.MarkFlagDirname("db") // the flag exists
}

// databaseFlags say where the verbs that only read find their database.
type databaseFlags struct {
	db, server string
	token      tokenFlag
	need       lattice.Board // what a database that is not named should hold
}

func (f *databaseFlags) register(cmd *cobra.Command) {
	registerDB(cmd, &f.db, "a chomp-* directory here")
	cmd.Flags().StringVar(&f.server, "server", "", "ask the gRPC server at `HOST:PORT` instead")
	f.token.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("db", "server")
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

// open returns the database, from its files, the search running in it, or a server.
func (f *databaseFlags) open(cmd *cobra.Command) (query.Database, error) {
	if f.server == "" {
		path, err := f.path(cmd)
		if err != nil {
			return nil, err
		}
		return rpc.Open(cmd.Context(), path)
	}
	return f.dial(cmd)
}

func (f *databaseFlags) dial(cmd *cobra.Command) (*rpc.Client, error) {
	secret, err := f.token.secret()
	if err != nil {
		return nil, err
	}
	return rpc.DialToRead(cmd.Context(), f.server, secret)
}

// use calls read with the database. It warns of any damage that read has not met.
func (f *databaseFlags) use(cmd *cobra.Command, read func(query.Database) error) error {
	db, err := f.open(cmd)
	if err != nil {
		return err
	}
	err = read(db)
	if !errors.Is(err, failure.ErrDamaged) {
		warn(cmd, db.Health())
	}
	return errors.Join(err, db.Close())
}

// answer calls read with the database that was named, or else with whatever has
// each position.
func (f *databaseFlags) answer(cmd *cobra.Command, read func(query.Answerer) error) error {
	if f.named() {
		return f.use(cmd, func(db query.Database) error { return read(db) })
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
	for _, fault := range health.Damaged {
		notify(cmd, "warning: %s; nothing is answered from the damaged part", failure.Printable(fault))
	}
	if health.Disputed != "" {
		notify(cmd, "warning: answers may be wrong until chomp repair has run on the finished database: %s", failure.Printable(health.Disputed))
	}
}
