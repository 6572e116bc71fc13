package referee_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/referee"
)

var small = lattice.Board{Rows: 8, Cols: 10}

const whole = "10,10,10,10,10,10,10,10"

func ask(t *testing.T, args ...string) *exec.Cmd {
	return exec.Command("python3", append([]string{"-I", "-S", saved(t, "python3", "ask.py", referee.Reader)}, args...)...)
}

// python runs a script that may import ask.
func python(t *testing.T, script string, args ...string) *exec.Cmd {
	command := exec.Command("python3", append([]string{"-S", "-c", script}, args...)...)
	command.Dir = filepath.Dir(saved(t, "python3", "ask.py", referee.Reader))
	return command
}

func serve(t *testing.T, handler http.HandlerFunc) (address string) {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheReaderAgreesWithChomp(t *testing.T) {
	t.Parallel()
	const script = `import ask, json, sys
for a in ask.ask(sys.argv[1], json.load(sys.stdin)):
    print(*a["position"], a["outcome"], *("{%(row)d %(col)d}" % move for move in a["winning_moves"]))`
	for _, c := range []struct {
		board     lattice.Board
		blockSize uint64
	}{
		{lattice.Board{Rows: 9, Cols: 13}, 1 << 17}, // many chunks in a segment
		{small, 100}, // many pages in the index
		{lattice.BoardOf(lattice.Position{12, 12, 9, 6, 4, 4, 1}), 1000},
	} {
		dir := solved(t, c.board, c.blockSize, databases.NoFault)
		db, box := open(t, dir), chomptest.Value(lattice.NewBox(c.board))
		random := rand.New(rand.NewPCG(1, 2))
		var positions []lattice.Position
		want := ""
		for i := range 400 {
			position := box.Unrank(1 + random.Uint64N(box.Positions()))
			if i%4 == 0 {
				position = position.Transpose()
			}
			positions = append(positions, position)
			verdict := "P"
			if moves := chomptest.Value(db.WinningMoves(position)); len(moves) > 0 {
				verdict = "N " + strings.Trim(fmt.Sprint(moves), "[]")
			}
			want += fmt.Sprintln(strings.Trim(fmt.Sprint([]int(position)), "[]"), verdict)
		}
		command := python(t, script, dir)
		command.Stdin = strings.NewReader(string(chomptest.Value(json.Marshal(positions))))
		if got := expect(t, command, 0); got != want {
			t.Errorf("in %v the reader answers\n%s\nwant\n%s", c.board, got, want)
		}
		expect(t, ask(t, dir, "--sample", "50", "--seed", "1", "--digest"), 0, "50 positions obey the rules", "digest")
	}
}

func TestTheReaderOnOlderFormats(t *testing.T) {
	t.Parallel()
	const testdata = "../../store/testdata/"
	expect(t, ask(t, testdata+"format-2/finished", "--digest"), 0, "P-positions 1000\ndigest "+known.Totals(8, 10).Digest)
	expect(t, ask(t, testdata+"format-3/store", "5,5,3,0"), 0, "[5, 5, 3] P []")
	expect(t, ask(t, testdata+"format-1/finished", "5,5,3"), 2, "chomp publish")
}

func TestTheReaderNeverGuesses(t *testing.T) {
	t.Parallel()
	blocks := databases.Blocks(t, small, 2000, databases.NoFault)
	half := databases.Write(t, databases.NewSearch(small, 2000), blocks[:len(blocks)/2])
	if output := expect(t, ask(t, half, "5,5,3", whole), 4, "not solved"); strings.Contains(output, "P []") {
		t.Errorf("it printed part of the answers: %s", output)
	}
	expect(t, ask(t, half, "--digest"), 4, "only a part")
	expect(t, ask(t, half, "30,20,7"), 4, "outside")
	expect(t, ask(t, half, "3,5"), 2, "no position")
	expect(t, ask(t, t.TempDir(), "1"), 2, "no database")
	const catches = `import ask, subprocess, sys
try: ask.ask(sys.argv[1], [[30]])
except subprocess.CalledProcessError as failure: print("caught", failure.returncode)`
	expect(t, python(t, catches, half), 0, "caught 4")

	databases.Dispute(t, half, "two workers disagreed")
	expect(t, ask(t, half, "1"), 3, "two workers disagreed")
	expect(t, ask(t, solved(t, small, 8000, 2), "--sample", "400", "--seed", "1"), 3, "breaks the rules")

	dir := solved(t, small, 2000, databases.NoFault)
	must(t, os.Remove(databases.Entries(t, dir)[0].Shard.String()))
	expect(t, ask(t, dir, whole), 3, "is missing")
	logged := len(chomptest.Value(filepath.Glob(filepath.Join(dir, "log-*"))))
	decision := record.Encode(map[string]string{"dispute": "it is not in the summary yet"})
	must(t, os.WriteFile(filepath.Join(dir, fmt.Sprintf("log-%08d", logged+1)), decision, 0o666))
	expect(t, ask(t, dir, "1"), 3, "in dispute")
}

func TestTheReaderRefusesWhatItDoesNotKnow(t *testing.T) {
	t.Parallel()
	for fields, words := range map[string]string{
		`{"format":4,"sides":[3,3,20]}`:    "another kind of board",
		`{"format":4,"cells":130}`:         "another kind of board",
		`{"format":99,"rows":2,"cols":20}`: "format 99",
	} {
		dir := t.TempDir()
		must(t, os.WriteFile(filepath.Join(dir, "summary"), record.Encode(json.RawMessage(fields)), 0o666))
		expect(t, ask(t, dir, "1"), 2, words)
	}
}

func TestTheReaderTestsEveryChecksum(t *testing.T) {
	t.Parallel()
	dir := solved(t, small, 8000, databases.NoFault)
	first := databases.Entries(t, dir)[0]
	index := chomptest.Value(filepath.Glob(filepath.Join(dir, "index-*")))[0]
	const header = 48 + int64(len("a"))
	for _, c := range []struct {
		file   string
		offset int64
		words  string
	}{
		{filepath.Join(dir, "summary"), 20, "summary: a record fails"},
		{index, -20, ".idx: a record fails"},
		{index, 3, "a page fails"},
		{first.Shard.String(), first.Offset + 9, "header fails"},
		{first.Shard.String(), first.Offset + header, "index fails"},
		{first.Shard.String(), first.Offset + int64(first.Bytes) - 1, "chunk fails"},
	} {
		databases.Flip(t, c.file, c.offset)
		expect(t, ask(t, dir, "--digest"), 3, c.words)
		databases.Flip(t, c.file, c.offset)
	}
}

func TestTheReaderOnHostsAsTheyAre(t *testing.T) {
	t.Parallel()
	const answer = "N [(4, 9), (5, 6)]"
	files := http.FileServer(http.Dir(solved(t, small, 2000, databases.NoFault)))
	ignoresRange := serve(t, func(w http.ResponseWriter, r *http.Request) {
		r.Header.Del("Range")
		files.ServeHTTP(w, r)
	})
	expect(t, ask(t, ignoresRange, whole), 0, answer)

	var requests atomic.Int32
	busyAndRedirecting := serve(t, func(w http.ResponseWriter, r *http.Request) {
		folder, name := path.Split(r.URL.Path)
		switch {
		case folder == "/signed/":
			http.StripPrefix("/signed", files).ServeHTTP(w, r)
		case requests.Add(1) == 1:
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		default:
			http.Redirect(w, r, "/signed/"+name, http.StatusFound)
		}
	})
	expect(t, ask(t, busyAndRedirecting+"/db/", whole), 0, answer, "429 for summary; waiting 1 s")
	if requests.Load() != 5 {
		t.Errorf("%d requests were not sent to a kept redirect; want a refused one, and one for each of four files", requests.Load())
	}

	page := serve(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Sign in") })
	expect(t, ask(t, page, "1"), 2, "a web page", "Sign in")
	hidesShards := serve(t, func(w http.ResponseWriter, r *http.Request) {
		if strings.HasPrefix(r.URL.Path, "/shard-") {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		files.ServeHTTP(w, r)
	})
	expect(t, ask(t, hidesShards, whole), 3, "is missing", "403")
}
