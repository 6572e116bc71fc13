package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

func init() { verbs = append(verbs, newStopCommand) }

func newStopCommand() *cobra.Command {
	var flags databaseFlags
	cmd := &cobra.Command{
		Use:     "stop",
		GroupID: searchGroup,
		Short:   "Stop a running search and its workers, with nothing lost",
		Long: `Lets the workers finish their blocks and hand over the results, saves, and ends
them and the coordinator. It returns when that is done. The workers exit with 0,
and the coordinator with 130, or with 0 if the search is finished.`,
		Example: `  chomp stop --db chomp-24x24
  chomp stop --server head:7420 --token-file token`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if !flags.named() {
				return failure.Input("name the search to stop, with --db or --server")
			}
			if err := flags.stop(cmd); err != nil {
				return err
			}
			notify(cmd, "stopped, with progress saved")
			return nil
		},
	}
	flags.register(cmd)
	cmd.Flags().Lookup("db").Usage = "directory of a search on this machine (default: $" + dbVariable + ")"
	return cmd
}

func (f *databaseFlags) stop(cmd *cobra.Command) error {
	ctx := cmd.Context()
	if f.server != "" {
		secret, err := f.token.clusterSecret(f.server)
		if err != nil {
			return err
		}
		client, err := rpc.Dial(ctx, f.server, secret)
		if err != nil {
			return err
		}
		return errors.Join(client.Stop(ctx), client.Close())
	}
	path, err := f.path(cmd)
	if err != nil {
		return err
	}
	socket := catalog.Look(ctx, path).Socket
	if socket == "" {
		if _, err := query.Open(ctx, path); err != nil {
			return err
		}
		return fmt.Errorf("no search is running in %s on this machine", path)
	}
	client, err := rpc.DialSearch(ctx, socket)
	if err != nil {
		return err
	} else if err := errors.Join(client.Stop(ctx), client.Close()); err != nil {
		return err
	}
	// The next command should find the directory free.
	for deadline := time.Now().Add(10 * time.Second); catalog.Look(ctx, path).Socket == socket && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	return nil
}
