package query_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc/test/bufconn"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

var must = chomptest.Must

var board, solve = query.BoardOf, query.Solve

// bothWays tests an query.Engine, and a Client of it.
func bothWays(t *testing.T, engine *query.Engine, test func(*testing.T, query.Database)) {
	link, server := bufconn.Listen(1<<16), rpc.NewServer(nil)
	rpc.RegisterQuery(server, query.Always(engine))
	go func() { _ = server.Serve(link) }()
	defer server.Stop()
	client, err := rpc.NewClient(t.Context(), "the server", link.DialContext, nil)
	must(t, err)
	t.Run("engine", func(t *testing.T) { test(t, engine) })
	t.Run("client", func(t *testing.T) { test(t, client) })
	must(t, client.Close())
}

func counts(ctx context.Context, db query.Database, b lattice.Board, by query.Measure) (terms []uint64, err error) {
	var passed atomic.Uint64
	err = db.Counts(ctx, query.All(b), by, func(positions uint64) { passed.Add(positions) }, func(c query.Count) error {
		if terms = append(terms, c.PPositions); c.N != len(terms) {
			return errors.New("a term is out of order")
		}
		return nil
	})
	if err == nil {
		// The empty board may be among them.
		if all := chomptest.Value(lattice.NewBox(b)).Positions(); passed.Load() < all || passed.Load() > all+1 {
			err = fmt.Errorf("the progress came to %d of %d positions", passed.Load(), all)
		}
	}
	return terms, err
}

func export(ctx context.Context, db query.Database, b lattice.Board) (all [][]int, err error) {
	err = db.Export(ctx, query.All(b), func(p lattice.Position) error {
		all = append(all, slices.Clone(p))
		return nil
	})
	return all, err
}

func TestCountsAndExportFollowTheRulesOnEveryBoardThatFits(t *testing.T) {
	solver := rules.Solver{}
	pPositions := func(rows, cols int) [][]int {
		return slices.DeleteFunc(rules.Positions(rows, cols), func(p []int) bool { return !solver.IsP(p) })
	}
	bothWays(t, solve(t, board(5, 7), nil), func(t *testing.T, db query.Database) {
		for i := range 49 {
			b := board(i/7+1, i%7+1)
			got, err := export(t.Context(), db, b)
			if min(b.Rows, b.Cols) > 5 {
				if !errors.Is(err, failure.ErrNotSolved) || got != nil {
					t.Errorf("%v does not fit, but gave %v, %v", b, got, err)
				}
				continue
			}
			must(t, err)
			if b.Rows > 5 {
				slices.SortFunc(got, slices.Compare)
			}
			own := pPositions(b.Rows, b.Cols)
			if !reflect.DeepEqual(got, own) {
				t.Errorf("export of %v: got %v, want %v", b, got, own)
			}

			area := b.Rows * b.Cols
			want := map[query.Measure][]uint64{query.ByWidth: make([]uint64, b.Cols), query.ByCells: make([]uint64, area), query.ByCellsWithTransposes: make([]uint64, area)}
			for _, p := range own {
				want[query.ByCells][lattice.Position(p).Cells()-1]++
				for n := p[0]; n <= b.Cols; n++ {
					want[query.ByWidth][n-1]++
				}
			}
			either := slices.Concat(own, pPositions(b.Cols, b.Rows))
			slices.SortFunc(either, slices.Compare)
			for _, p := range slices.CompactFunc(either, slices.Equal) {
				want[query.ByCellsWithTransposes][lattice.Position(p).Cells()-1]++
			}
			for by, terms := range want {
				if got, err := counts(t.Context(), db, b, by); err != nil || !slices.Equal(got, terms) {
					t.Errorf("%v by %s: got %v, %v, want %v", b, by, got, err, terms)
				}
			}
		}
	})
}

func TestCountsAgreeWithTheOEIS(t *testing.T) {
	for _, c := range []struct {
		id         string
		box, board lattice.Board
		by         query.Measure
	}{
		{"A029899", board(3, 56), board(3, 56), query.ByWidth},
		{"A029899", board(4, 60), board(3, 56), query.ByWidth},
		{"A112470", board(10, 20), board(10, 20), query.ByCellsWithTransposes},
	} {
		want := known.Sequence(c.id)
		got, err := counts(t.Context(), solve(t, c.box, nil), c.board, c.by)
		must(t, err)
		if c.id == "A112470" {
			want = want[:20] // its later terms are held against a board by cells
		}
		if got = got[:c.by.CompleteTo(query.All(c.board))]; !slices.Equal(got, want) {
			t.Errorf("%s from %v: got %v, want %v", c.id, c.box, got, want)
		}
	}
}

func TestCompleteToIsWhereTheFirstPositionIsLeftOut(t *testing.T) {
	all := rules.Positions(7, 7)
	for i := range 36 {
		b := board(i/6+1, i%6+1)
		asItLies, eitherWay := 99, 99
		for _, p := range all {
			if p := lattice.Position(p); !b.Holds(p.Bounds()) {
				if asItLies = min(asItLies, p.Cells()-1); !b.Holds(p.Transpose().Bounds()) {
					eitherWay = min(eitherWay, p.Cells()-1)
				}
			}
		}
		if query.ByCells.CompleteTo(query.All(b)) != asItLies || query.ByCellsWithTransposes.CompleteTo(query.All(b)) != eitherWay {
			t.Errorf("%v: got %d and %d, want %d and %d", b, query.ByCells.CompleteTo(query.All(b)), query.ByCellsWithTransposes.CompleteTo(query.All(b)), asItLies, eitherWay)
		}
	}
}

func TestExportSpansManyReadsAndMessages(t *testing.T) {
	engine := solve(t, board(6, 30), nil)
	bothWays(t, engine, func(t *testing.T, db query.Database) {
		for _, b := range []lattice.Board{board(6, 30), board(5, 30)} {
			own := solve(t, b, nil)
			want, err := own.Totals(t.Context(), b, nil)
			must(t, err)
			got := query.Totals{Positions: want.Positions}
			must(t, db.Export(t.Context(), query.All(b), func(p lattice.Position) error {
				got.PPositions++
				got.Digest += query.Digest(lattice.Mix(own.Box().Rank(p)))
				return nil
			}))
			if got != want || b.Rows == 6 && want.PPositions <= 1<<14 {
				t.Errorf("%v: got %+v, want %+v", b, got, want)
			}
		}
	})
}

func TestABoardInsideABoxHasItsOwnTotals(t *testing.T) {
	for _, box := range []lattice.Board{board(12, 12), board(4, 120), board(6, 40)} {
		engine := solve(t, box, nil)
		for _, want := range known.Boxes() {
			if want.Rows > box.Rows || want.Cols > box.Cols {
				continue
			}
			if got, err := engine.Totals(t.Context(), want.Board, nil); err != nil || got.PPositions != want.PPositions || got.Digest.String() != want.Digest {
				t.Errorf("in %v: got %+v, %v, want %+v", box, got, err, want)
			}
		}
	}
	if _, err := solve(t, board(4, 12), lattice.Position{9, 8, 3}).Totals(t.Context(), board(3, 12), nil); !errors.Is(err, failure.ErrNotSolved) {
		t.Errorf("over a hole: got %v", err)
	}
}

func TestAHoleIsNeverCountedAsEmpty(t *testing.T) {
	whole, err := counts(t.Context(), solve(t, board(4, 12), nil), board(4, 12), query.ByWidth)
	must(t, err)
	bothWays(t, solve(t, board(4, 12), lattice.Position{9, 8, 3}), func(t *testing.T, db query.Database) {
		for by, want := range map[query.Measure][]uint64{query.ByWidth: whole[:8], query.ByCells: nil} {
			if got, err := counts(t.Context(), db, board(4, 12), by); !errors.Is(err, failure.ErrNotSolved) || !slices.Equal(got, want) {
				t.Errorf("by %s: got %v, %v, want %v", by, got, err, want)
			}
		}
		if got, err := export(t.Context(), db, board(4, 12)); !errors.Is(err, failure.ErrNotSolved) || got != nil {
			t.Errorf("export: got %v, %v", got, err)
		}
		if got, err := export(t.Context(), db, board(4, 8)); err != nil || uint64(len(got)) != whole[7] {
			t.Errorf("export of the solved part: got %d positions, %v", len(got), err)
		}
	})
}

func TestBadRequestsAreInputErrors(t *testing.T) {
	bothWays(t, solve(t, board(3, 4), nil), func(t *testing.T, db query.Database) {
		_, noMeasure := counts(t.Context(), db, board(3, 4), "height")
		_, noBoard := export(t.Context(), db, board(0, 4))
		if !errors.Is(noMeasure, failure.ErrInput) || !errors.Is(noBoard, failure.ErrInput) {
			t.Errorf("got %v and %v", noMeasure, noBoard)
		}
	})
}

func TestLineLeavesThePoisonToTheLoser(t *testing.T) {
	db, solver := solve(t, board(4, 5), nil), rules.Solver{}
	for _, start := range rules.Positions(5, 4) {
		p := lattice.Position(start)
		answer, err := query.AnswerOne(t.Context(), db, p)
		must(t, err)
		line, err := query.Line(t.Context(), db, answer)
		must(t, err)
		for _, move := range line {
			if !p.Has(move) || !solver.IsP(p) && !solver.IsP(p.Bite(move)) {
				t.Fatalf("in the line %v from %v, %v is not best play on %v", line, start, move, p)
			}
			p = p.Bite(move)
		}
		if len(p) > 0 || len(line)%2 == 1 != solver.IsP(start) {
			t.Errorf("the line %v from %v ends with the wrong player", line, start)
		}
	}
	if _, err := query.Line(t.Context(), db, query.Answer{Position: lattice.Position{query.MaxLineCells + 1}}); !errors.Is(err, failure.ErrInput) {
		t.Errorf("past the limit: got %v", err)
	}
}
