//go:build unix

package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// testShape is that of the databases of format 3 in store/testdata.
const testShape = "12,12,9,6,4,4,1"

type shapeResult struct {
	solveResult
	Shape []int `json:"shape"`
}

// shapeByTheRules decodes a search's result, and holds it against the rules solver.
func shapeByTheRules(t *testing.T, o outcome, text string) shapeResult {
	t.Helper()
	shape, err := notation.ParsePosition(text, notation.Rows)
	must(t, err)
	solver, all := rules.Solver{}, rules.Under(lattice.BoardOf(shape).Wide().Position())
	var count, digest uint64
	for i, p := range all {
		if solver.IsP(p) {
			count, digest = count+1, digest+lattice.Mix(uint64(i+1))
		}
	}
	moves := rpc.Map(solver.WinningMoves(shape), func(m [2]int) lattice.Move { return lattice.Move{Row: m[0], Col: m[1]} })
	got := decode[shapeResult](t, o)
	if !slices.Equal(got.Shape, shape) || got.Positions != uint64(len(all)) || got.PPositions != count || got.Digest != fmt.Sprintf("%016x", digest) || !slices.Equal(got.WinningMoves, moves) {
		t.Fatalf("%s: got %+v, want %d positions, %d P, digest %016x and %v", text, got, len(all), count, digest, moves)
	}
	return got
}

func solveShape(t *testing.T, shape, db string, flags ...string) shapeResult {
	t.Helper()
	return shapeByTheRules(t, run(t, append([]string{"solve", shape, "--db", db, "--json"}, flags...)...), shape)
}

func TestAShapeWidensOnlyWhereItsRanksStay(t *testing.T) {
	t.Parallel()
	db := solved(t, "3x5")
	solveShape(t, "9,9,5", db)
	solveShape(t, "12,11,5", db)
	for _, inside := range []string{"9,4,2", "3,3,2,1", "2x11"} {
		if got := solveShape(t, inside, db); got.BlocksComputed != 0 {
			t.Errorf("%s: computed %d blocks", inside, got.BlocksComputed)
		}
	}
	before := fingerprint(t, db)
	for _, other := range []string{"14,12,5", "12,12,5", "3x12", "14,11,5,1"} {
		run(t, "solve", other, "--db", db).expect(t, 2, "holds 12,11,5", "use another --db")
	}
	if fingerprint(t, db) != before {
		t.Error("a refusal changed the database")
	}

	must(t, os.Remove(filepath.Join(db, "summary")))
	shapeByTheRules(t, run(t, "repair", "--db", db, "--json"), "12,11,5")
	must(t, os.Remove(shardsOf(t, db)[0]))
	run(t, "verify", "--db", db).expect(t, 3)
	shapeByTheRules(t, run(t, "repair", "--db", db, "--json"), "12,11,5")
}

func TestAShapeInAStore(t *testing.T) {
	t.Parallel()
	store, db := newPath(t), newPath(t)
	solveShape(t, "3x5", db, "--store", store)
	fork := copyOf(t, db)
	solveShape(t, "12,11,5", db)
	run(t, "solve", "12,12,5", "--db", fork).expect(t, 2, "12,11,5")
	if summary, err := os.ReadFile(filepath.Join(store, "summary")); err != nil || !strings.Contains(string(summary), `"format":4`) {
		t.Errorf("the summary is %s (%v)", summary, err)
	}
	must(t, os.Remove(filepath.Join(store, "summary")))
	shapeByTheRules(t, run(t, "repair", "--db", store, "--json"), "12,11,5")
	run(t, "verify", "--full", "--db", store).expect(t, 0)
	shapeByTheRules(t, run(t, "publish", "--db", store, "--to", newPath(t), "--json"), "12,11,5")
	part := newPath(t)
	shapeByTheRules(t, run(t, "publish", "--db", store, "--to", part, "--box", "2x11", "--json"), "2x11")
	run(t, "verify", "--full", "--db", part).expect(t, 0)
}

func TestShapesOnTheCommandLine(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	runIn(t, dir, "", "solve", "10,8").expect(t, 0, "solving 10,8 in chomp-10,8", "written 10x8")
	runIn(t, dir, "", "solve", "2^8,1,1").expect(t, 0, "chomp-10,8 already holds")
	runIn(t, dir, "", "query", "2,2,2,1").expect(t, 0, "using chomp-10,8")
	runIn(t, dir, "", "openings", "--format", "csv").expect(t, 0, "1,10,", "2,8,")
	runIn(t, dir, "", "count").expect(t, 0)
	runIn(t, dir, "", "export").expect(t, 0, "9,8\n")
	runIn(t, dir, "", "export", "--box", "2x9").expect(t, 4, "does not fit")
	runIn(t, dir, "", "query", "9,9", "--db", "chomp-10,8").expect(t, 4, "under the database's shape, 10,8")
	runIn(t, dir, "", "query", "300,40,9,5,2,1^15").expect(t, 0, "(1,18)")
	runIn(t, dir, "", "query", "3000,3000,60,60").expect(t, 4, "8,292,689,285 positions", "chomp solve 3000,3000,60,60")
	runIn(t, dir, "", "plan", "300,40,9,5,2,1^15").expect(t, 0, "9,947,355")
	runIn(t, dir, "", "solve", "3,5").expect(t, 2, "did you mean 5,3")
	runIn(t, dir, "", "solve", "1000^20,1").expect(t, 2, "overflow")
}

func TestAClusterSolvesAShape(t *testing.T) {
	t.Parallel()
	c := newCluster(t)
	c.board, c.blockSize = testShape, "500"
	c.startCoordinator()
	run(t, "status", "--server", c.address).expect(t, 0, testShape)
	c.startWorker("a")
	c.startWorker("b")
	shapeByTheRules(t, c.coordinator.wait(), testShape)

	site := serveOnLoopback(t, nil, "serve", "--db", c.db)
	if body := site.get("/v1/status", "", http.StatusOK); !strings.Contains(body, `"shape":[`+testShape+`]`) {
		t.Errorf("the status is %s", body)
	}
	if here, there := run(t, "export", "--db", c.db), run(t, "export", "--server", site.grpc); here.expect(t, 0).stdout != there.stdout {
		t.Errorf("the server exports %v", there)
	}
}
