package main

import (
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// printed returns what a command that succeeds writes to standard output.
func printed(t *testing.T, words string, more ...string) string {
	t.Helper()
	return run(t, append(strings.Fields(words), more...)...).expect(t, 0).stdout
}

type countLine struct {
	N, Moves   int
	Positions  uint64
	PPositions uint64 `json:"p_positions"`
	Complete   bool
}

func TestCountsByCellsAndMovesGiveTheOEISTerms(t *testing.T) {
	t.Parallel()
	const terms = 40
	var rows lattice.Position // every position of so many cells lies under these, one way round
	for row := range terms / 2 {
		rows = append(rows, terms/(row+1))
	}
	db := solved(t, rows.String())
	var byMoves [3][terms]uint64 // none, one and several
	for _, c := range decodeLines[countLine](t, printed(t, "count --by cells,moves --cells 1..40 --transposes --json --db", db)) {
		if !c.Complete {
			t.Errorf("%+v is not complete", c)
		}
		byMoves[min(c.Moves, 2)][c.N-1] += c.Positions
	}
	if !slices.Equal(byMoves[1][:], known.Sequence("A112472")) || !slices.Equal(byMoves[2][:], known.Sequence("A112473")) {
		t.Errorf("got %v", byMoves)
	}
	byCells := decodeLines[countLine](t, printed(t, "count --by cells --cells 1..40 --transposes --json --db", db))
	for i := range terms {
		if c := byCells[i]; c.PPositions != byMoves[0][i] || c.Positions != byMoves[0][i]+byMoves[1][i]+byMoves[2][i] {
			t.Errorf("got %+v", c)
		}
	}
}

func TestFewRowsAreCompleteUpToTheWidth(t *testing.T) {
	t.Parallel()
	narrow := printed(t, "count --by cells --rows 4 --format bfile --db", solved(t, "4x30"))
	wide := printed(t, "count --by cells --rows 4 --format bfile --db", solved(t, "5x40"))
	if strings.Count(narrow, "\n") != 31 || strings.Count(wide, "\n") != 41 || !strings.HasPrefix(wide, narrow) {
		t.Errorf("got %q and %q", narrow, wide)
	}
}

func TestQuestionsAboutAllPositionsAgreeWhereverTheDatabaseIs(t *testing.T) {
	t.Parallel()
	db, published := solved(t, "8x10", "--block-size", "3000"), newPath(t)
	printed(t, "publish --db", db, "--to", published)
	server := start(t, "serve", "--db", db, "--listen", "127.0.0.1:0").awaitLog(`address=(\S+)`)
	for question, want := range map[string]string{
		"count --by moves --format csv":                          "3,4205,\"3,2,1\"\n",
		"count --by moves --cells 6 --match 3,2,1 --json":        `{"moves":3,"positions":1,"example":[3,2,1]}` + "\n",
		"count --by cells,moves --cells 6 --format csv":          "6,1,10,true\n6,3,1,true\n",
		"count --by cells --cells 5 --format csv":                "5,3,7\n",
		"export --match ?,4..5,3 --cells 13..20":                 "row8\n5,5,3,0,0,0,0,0\n7,4,3,0,0,0,0,0\n",
		"export --match ?,4..5,3 --format parquet":               "PAR1",
		"openings --rows 8 --min 2 --each-move --format csv":     "eaten\n8,10,4,9,10\n8,10,5,6,20\n",
		"openings --rows 2 --box 3x2 --each-move --format jsonl": `{"rows":2,"cols":3,"row":2,"col":3,"eaten":1}` + "\n",
	} {
		got := printed(t, question, "--db", db)
		if !strings.Contains(got, want) {
			t.Errorf("%s: got %q, want %q", question, got, want)
		}
		if got != printed(t, question, "--db", published) || got != printed(t, question, "--server", server) {
			t.Errorf("%s: a copy or a server gives another answer", question)
		}
	}
	for question, refusal := range map[string]outcome{
		"export --match 5,*":                     {code: 2, stderr: "'?,10,3..8,5'"},
		"count --cells 40-50":                    {code: 2, stderr: "40..50"},
		"count --match 9,9 --cells 5":            {code: 2, stderr: "at least 18 cells"},
		"count --match 3,2,1 --rows 2":           {code: 2, stderr: "more than 2 rows"},
		"count --by moves --format bfile":        {code: 2, stderr: "one sequence"},
		"openings --each-move --format svg":      {code: 2, stderr: "writes lines"},
		"export --match 11,3":                    {code: 4, stderr: "at least 11,3"},
		"count --by cells --cells 81":            {code: 4, stderr: "81 cells"},
		"openings --rows 9":                      {code: 4, stderr: "no board of 9 rows"},
		"export --match 5,... --format svg":      {code: 2, stderr: "same lower rows"},
		"count --by cells --transposes --rows 2": {code: 2, stderr: "transposes"},
	} {
		run(t, append(strings.Fields(question), "--db", db)...).expect(t, refusal.code, refusal.stderr)
	}
}

func TestDuckDBReadsParquetAsTheCSV(t *testing.T) {
	t.Parallel()
	duckdb, err := exec.LookPath("duckdb")
	if err != nil {
		t.Skip("duckdb is not installed")
	}
	dir, db := t.TempDir(), solved(t, "10x25") // enough for two row groups
	for _, format := range []string{"csv", "parquet"} {
		must(t, os.WriteFile(filepath.Join(dir, "p."+format), []byte(printed(t, "export --db", db, "--format", format)), 0o644))
	}
	must(t, os.WriteFile(filepath.Join(dir, "none.parquet"), []byte(printed(t, "export --match 2,2 --format parquet --db", db)), 0o644))
	ask := func(sql string) string {
		cmd := exec.Command(duckdb, "-init", os.DevNull, "-csv", "-c", sql)
		cmd.Dir = dir
		cmd.Env = []string{"HOME=" + dir}
		return string(chomptest.Value(cmd.Output()))
	}
	if ask("SELECT * EXCLUDE (cells) FROM 'p.parquet'") != string(chomptest.Value(os.ReadFile(filepath.Join(dir, "p.csv")))) {
		t.Error("the columns, rows or their order differ from the CSV's")
	}
	for sql, want := range map[string]string{
		"SELECT count(*) n FROM 'p.parquet' WHERE cells != row1+row2+row3+row4+row5+row6+row7+row8+row9+row10": "n\n0\n",
		"SELECT count(DISTINCT row_group_id) n FROM parquet_metadata('p.parquet')":                             "n\n2\n",
		"SELECT count(*) n FROM 'none.parquet'":                                                                "n\n0\n",
	} {
		if got := ask(sql); got != want {
			t.Errorf("%s: got %q, want %q", sql, got, want)
		}
	}
}

func TestThePictureOfBitesHasADotForEachOpening(t *testing.T) {
	t.Parallel()
	var picture struct {
		Dots []struct {
			Fill string `xml:"fill,attr"`
		} `xml:"circle"`
	}
	must(t, xml.Unmarshal([]byte(printed(t, "openings --rows 6 --format svg --db", solved(t, "6x20"))), &picture))
	openings, rows, colours := 0, map[int]bool{}, map[string]bool{}
	for board, moves := range known.Openings() {
		if board.Rows != 6 || board.Cols > 20 {
			continue
		}
		for _, move := range moves {
			openings++
			rows[move.Row] = true
		}
	}
	for _, dot := range picture.Dots {
		colours[dot.Fill] = true
	}
	if len(picture.Dots) != openings || len(colours) != len(rows) {
		t.Errorf("got %d dots in %d colours, want %d in %d", len(picture.Dots), len(colours), openings, len(rows))
	}
}

func TestHuntListsEachMove(t *testing.T) {
	t.Parallel()
	const want = "rows,cols,row,col,eaten\n6,13,4,12,6\n6,13,5,9,10\n"
	if got := printed(t, "hunt --max-cells 78 --each-move --format csv"); got != want {
		t.Errorf("got %q", got)
	}
}

func TestGrundyAnswersAFileAndGoesOnPastABadLine(t *testing.T) {
	t.Parallel()
	file, want := "3,5\n", ""
	for i, value := range known.Sequence("A069001") {
		file += fmt.Sprintf("3x%d\n", i+1)
		want += fmt.Sprintf(`{"position":[%d,%[1]d,%[1]d],"grundy":%d}`+"\n", i+1, value)
	}
	runIn(t, t.TempDir(), file, "grundy", "--file", "-", "--json").expect(t, 2, want, "line 1", "no answer for 1 of 41 lines")
	run(t, "grundy", "3x3", "2,1").expect(t, 0, "3,3,3 has the Grundy value 5", "2,1 has the Grundy value 0")
}

func TestEachWinningMoveHasALength(t *testing.T) {
	t.Parallel()
	// 3,2,1 goes to 2,2,1, to 3,1,1 or to 3,2, each of which lasts four plies.
	const want = `"winning_moves":[{"row":1,"col":3,"length":5},{"row":2,"col":2,"length":5},{"row":3,"col":1,"length":5}],"length":5}`
	run(t, "query", "3,2,1", "2,1", "--length", "--json").expect(t, 0, want, `"winning_moves":[],"length":2}`)
	run(t, "query", "3,2,1", "--length").expect(t, 0, "wins in 5 plies")
	run(t, "query", "30x30", "--length").expect(t, 2, "of free memory")
}
