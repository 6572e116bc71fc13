// Command gale recomputes the claims of Gale's "A Curious Nim-Type Game" (1974),
// from databases that it solves in a temporary directory.
//
//	go run ./scripts/gale [-pictures DIR]
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"

	"github.com/chomp-cluster/chomp/internal/hunt"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/store"
)

// The evidence is every board of at most maxCells cells, and every board of up to
// three rows and maxWidth columns.
const (
	maxCells = 200
	maxWidth = 170
)

// evidence has the winning openings of boards with rows <= columns.
type evidence map[lattice.Board][]lattice.Move

func main() {
	pictures := flag.String("pictures", "", "also write the SVG pictures into this `directory`")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Stdout, *pictures)
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, "gale:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, out io.Writer, pictureDir string) error {
	e, err := gather(ctx)
	if err != nil {
		return err
	}
	var paragraphs []string
	for _, c := range claims {
		finding, holds := c.test(e)
		verdict := "holds"
		if !holds {
			verdict = "FAILS"
		}
		paragraphs = append(paragraphs, fmt.Sprintf("claim:   %s\nfinding: %s\nverdict: %s\n", c.text, finding, verdict))
	}
	if _, err := io.WriteString(out, strings.Join(paragraphs, "\n")); err != nil || pictureDir == "" {
		return err
	}
	return cmp.Or(
		os.WriteFile(filepath.Join(pictureDir, "gale-openings.svg"), []byte(drawOpenings(e)), 0o644),
		os.WriteFile(filepath.Join(pictureDir, "gale-bites.svg"), []byte(plotBites(e)), 0o644),
	)
}

func gather(ctx context.Context) (e evidence, err error) {
	dir, err := os.MkdirTemp("", "chomp-gale-")
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, os.RemoveAll(dir)) }()

	small, err := hunt.Run(ctx, hunt.Config{Bounds: hunt.Bounds{MaxCells: maxCells}, Search: search.Request{Path: filepath.Join(dir, "hunt")}})
	if err != nil {
		return nil, err
	}
	thin, err := openingsOf(ctx, lattice.Board{Rows: 3, Cols: maxWidth}, filepath.Join(dir, "thin"))
	if err != nil {
		return nil, err
	}
	e = evidence{}
	for _, o := range small {
		e[o.Board] = o.WinningMoves
	}
	for _, o := range thin {
		moves := make([]lattice.Move, len(o.WinningMoves))
		for i, m := range o.WinningMoves {
			moves[i] = lattice.Move{Row: m.Row, Col: m.Col}
		}
		e[lattice.Board{Rows: o.Rows, Cols: o.Cols}] = moves
	}
	return e, nil
}

func openingsOf(ctx context.Context, board lattice.Board, path string) ([]store.Opening, error) {
	setup, err := search.Prepare(ctx, search.Request{Board: board, Path: path})
	if err != nil {
		return nil, err
	}
	if err := search.Run(ctx, setup, search.Options{}); err != nil {
		return nil, err
	}
	db, err := store.Open(path)
	if err != nil {
		return nil, err
	}
	openings, err := db.Openings(0)
	return openings, cmp.Or(err, db.Close())
}
