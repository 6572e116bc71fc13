package main

import (
	"cmp"
	"os"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
)

const dbVariable = "CHOMP_DB"

func registerDB(cmd *cobra.Command, path *string, otherwise string) {
	cmd.Flags().StringVar(path, "db", "", "database directory (default: $"+dbVariable+", or "+otherwise+")")
	_ = cmd.MarkFlagDirname("db") // the flag exists
}

// databaseFlags say where the verbs that only read find their database.
type databaseFlags struct {
	db, server string
	token      tokenFlag
}

func (f *databaseFlags) register(cmd *cobra.Command) {
	registerDB(cmd, &f.db, "a chomp-* directory here")
	cmd.Flags().StringVar(&f.server, "server", "", "ask the gRPC server at `HOST:PORT` instead")
	f.token.register(cmd)
	cmd.MarkFlagsMutuallyExclusive("db", "server")
}

// named reports whether the user has said which database to use.
func (f *databaseFlags) named() bool { return cmp.Or(f.server, f.db, os.Getenv(dbVariable)) != "" }

// path returns the directory that was named, or else the largest one here.
func (f *databaseFlags) path(cmd *cobra.Command) (string, error) {
	if path := cmp.Or(f.db, os.Getenv(dbVariable)); path != "" {
		return path, nil
	}
	nearby := query.Nearby(cmd.Context(), ".")
	if len(nearby) == 0 {
		return "", failure.Input("there is no chomp-* database here: name one with --db, or make one with chomp solve")
	}
	notify(cmd, "using %s", failure.Printable(nearby[0].Path))
	return nearby[0].Path, nil
}

// open returns the database, from its files, the search running in it, or a server.
func (f *databaseFlags) open(cmd *cobra.Command) (query.Database, error) {
	if f.server == "" {
		path, err := f.path(cmd)
		if err != nil {
			return nil, err
		}
		return query.Open(cmd.Context(), path)
	}
	secret, err := f.token.secret()
	if err != nil {
		return nil, err
	}
	client, err := query.Dial(cmd.Context(), f.server, secret)
	if err != nil {
		return nil, err
	}
	return client, nil
}

// use calls read with the database. If read succeeds in spite of damaged files, it
// names them.
func (f *databaseFlags) use(cmd *cobra.Command, read func(query.Database) error) error {
	db, err := f.open(cmd)
	if err != nil {
		return err
	}
	if err = read(db); err == nil {
		warnOfDamage(cmd, db)
	}
	return cmp.Or(err, db.Close())
}

func warnOfDamage(cmd *cobra.Command, db query.Database) {
	if engine, local := db.(*query.Engine); local {
		for _, fault := range engine.Faults() {
			notify(cmd, "warning: %s; nothing was answered from the damaged part", failure.Printable(fault))
		}
	}
}
