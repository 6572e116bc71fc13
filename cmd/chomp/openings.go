package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/query"
)

func init() { verbs = append(verbs, newOpeningsCommand) }

func newOpeningsCommand() *cobra.Command {
	var flags databaseFlags
	var fewest uint16
	cmd := &cobra.Command{
		Use:     "openings",
		GroupID: askGroup,
		Short:   "List the winning openings of every rectangle in a database",
		Example: `  chomp openings --db chomp-8x10
  chomp openings --db chomp-10x42 --min 2`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return flags.use(cmd, func(db query.Database) error {
				out := bufio.NewWriter(cmd.OutOrStdout())
				if !wantsJSON(cmd) {
					fmt.Fprintf(out, "%-10s %s\n", "board", "winning openings")
				}
				err := db.Openings(cmd.Context(), int(fewest), func(opening query.Opening) error {
					if wantsJSON(cmd) {
						return json.NewEncoder(out).Encode(opening)
					}
					_, err := fmt.Fprintf(out, "%-10v %s\n", opening.Board, cmp.Or(strings.Trim(fmt.Sprint(opening.WinningMoves), "[]"), "none"))
					return err
				})
				return cmp.Or(out.Flush(), err)
			})
		},
	}
	flags.register(cmd)
	cmd.Flags().Uint16Var(&fewest, "min", 0, "keep the boards with at least `N` winning openings")
	return cmd
}
