package main

import (
	"cmp"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/publish"
	"github.com/chomp-cluster/chomp/internal/query"
)

func init() { verbs = append(verbs, newPublishCommand) }

func newPublishCommand() *cobra.Command {
	var flags databaseFlags
	var box boxFlag
	var maxFileSize byteSize
	var publication publish.Publication
	cmd := &cobra.Command{
		Use:     "publish --to PLACE",
		GroupID: askGroup,
		Short:   "Copy a solved database to a place where anyone can query it",
		Long: `Copies a solved database, or a board inside it, to a directory or a bucket, checking
every segment. Any web server that honours Range can then serve those files, and
--db with its address fetches only what a question needs. Readers see nothing until
the copy is whole. Running it again goes on from where it stopped, and mends any damage.

The explorer, a README, the openings as CSV and two programs for a referee go beside
the data. Your own files there, and any of those that you have edited, are never replaced.`,
		Example: `  chomp publish --db chomp-10x42 --to /var/www/10x42
  chomp publish --db chomp-22x22 --box 12x22 --to s3://results/12x22
  chomp publish --db https://example.org/10x42 --to my-copy`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			began := time.Now()
			flags.need = box.board
			path, err := flags.path(cmd)
			if err != nil {
				return err
			}
			from, err := query.Open(cmd.Context(), path)
			if err != nil {
				return err
			}
			publication.From, publication.MaxFileBytes = from, uint64(maxFileSize)
			err = runPublication(cmd, publication, cmp.Or(box.board, from.Box().Board), began)
			if exitCode(err) == exitInterrupted {
				err = failure.Interrupted("interrupted, with progress saved; run the same command to resume")
			}
			return errors.Join(err, from.Close())
		},
	}
	registerDB(cmd, &flags.db, "a chomp-* directory here")
	box.register(cmd)
	registerTakeOver(cmd, &publication.TakeOver)
	cmd.Flags().StringVar(&publication.To, "to", "", "the `PLACE` to copy to: a directory or s3://bucket/prefix")
	cmd.Flags().Var(&maxFileSize, "max-file-size", "the largest file (default: under 100 MB, unless that would make over 10,000)")
	_ = cmd.MarkFlagRequired("to") // the flag exists
	return cmd
}

func runPublication(cmd *cobra.Command, publication publish.Publication, board lattice.Board, began time.Time) error {
	publication.Board = board.Wide()
	publication.Note, publication.Meter = observer(cmd).Note, observer(cmd).Meter
	setup, copied, err := publication.Publish(cmd.Context())
	if err != nil {
		return err
	}
	setup.Request.Board = board
	return printStored(cmd, setup, copied, began)
}
