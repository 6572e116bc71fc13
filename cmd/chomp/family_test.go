package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func runFamilyVerb(t *testing.T, input string, args ...string) (string, error) {
	t.Helper()
	var output strings.Builder
	root := newRoot()
	root.SetIn(strings.NewReader(input))
	root.SetOut(&output)
	root.SetErr(io.Discard)
	err := execute(t.Context(), root, args)
	return output.String(), err
}

func TestFamilyResults(t *testing.T) {
	const diamond = "a < b < d\na < c < d\n"
	for line, want := range map[string]string{
		"game nim 9,8,7 --json":                  `"outcome":"N","grundy":6,"winning_moves":[{"pile":3,"take":6}]`,
		"game nim 1 1 --json":                    `"outcome":"P","grundy":0,"winning_moves":[]`,
		"game nim 1,1,1 --misere --json":         `"convention":"misere","outcome":"P","winning_moves":[]`,
		"game nimble 1,1,3,4,4 --json":           `"winning_moves":[{"from":3,"to":0}]`,
		"game subtraction 2,3 2019 --json":       `"winning_moves":[{"take":3}],"period":{"start":0,"length":5}`,
		"game divisors 720 --json":               `"winning_moves":[{"divisor":15},{"divisor":20}]`,
		"game divisors 720 --normal --json":      `"winning_moves":[{"divisor":1}]`,
		"game box 2x2x2 --json":                  `"winning_moves":[{"cell":[2,2,2]}]`,
		"game poset - --json":                    `"outcome":"N","grundy":2,"winning_moves":[{"element":"d"}]`,
		"game infinite 2xinf --json":             `"outcome":"P","winning_moves":[]`,
		"game infinite 5xinf --json":             `"winning_moves":[{"row":3,"col":1}]`,
		"game infinite 2x5xinf --json":           `"winning_moves":[{"cell":[1,2,1]}],"all_winning_moves":false`,
		"game infinite 3x3xinf --json":           `"outcome":"open"`,
		"game nim 9,8,7":                         "take 6 from pile 3, leaving 1",
		"game nim 0 --misere":                    "The game is over",
		"game subtraction 2,3 2019":              "P-positions are 0 and 1 mod 5",
		"game infinite 3xinf":                    "pairing (2,n) with (1,n+1)",
		"grundy 3x3 --json":                      `{"position":[3,3,3],"grundy":5}`,
		"grundy 0,0,3 --notation counts":         "3,3,3 has the Grundy value 5",
		"grundy --table 3x2 --json":              `{"rows":3,"cols":2,"grundy":4}`,
		"grundy --table 2x2 --format csv":        "rows,cols,grundy\n1,1,0\n1,2,1\n2,1,1\n2,2,2\n",
		"grundy --table 3x4 --memory 64MiB":      "3 | 2 4 5 9\n",
		"game subtraction 2,3 0 --misere --json": `"outcome":"N","winning_moves":[]`,
	} {
		if got, err := runFamilyVerb(t, diamond, strings.Fields(line)...); err != nil || !strings.Contains(got, want) {
			t.Errorf("%s: got %q, %v; want %q in it", line, got, err, want)
		}
	}
}

func TestGameReadsAPosetFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "poset.txt")
	if err := os.WriteFile(path, []byte("a < b\r\nz\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := runFamilyVerb(t, "", "game", "poset", path); err != nil || !strings.Contains(got, "remove a ") || !strings.Contains(got, "no other: z") {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestFamilyRefusals(t *testing.T) {
	for line, cause := range map[string]string{
		"game":                                "name a game",
		"game nimm 1,2":                       `no game "nimm"`,
		"game nim":                            "arg",
		"game nim 1,2 --misere --normal":      "misere",
		"game nim 1000000000000000001":        "too large",
		"game nim 3,-1":                       "negative",
		"game subtraction 0,1 5":              "at least 1",
		"game subtraction 1,2 x":              "pile",
		"game divisors 0":                     "from 1",
		"game box 6x6x6":                      "--max-positions",
		"game box 3x3x3 --max-positions 978":  "limit of 978",
		"game box 2x2xinf":                    "game infinite",
		"game infinite 3x3":                   "inf",
		"game poset -":                        "cycle a < b < a",
		"game poset .":                        "directory",
		"game poset no-such-file":             "cannot read",
		"grundy 3,5":                          "did you mean 5,3",
		"grundy 5 3":                          "one position",
		"grundy 40x40":                        "overflow",
		"grundy 16x16 --memory 10MiB":         "limit is 10 MiB",
		"grundy 3x3 --memory lots":            "--memory",
		"grundy 3x3 --threads 0":              "--threads",
		"grundy 3x3 --format csv":             "--table",
		"grundy --table 5,5,3":                "ROWSxCOLS",
		"grundy --table 3x3 --format nothing": "table or csv",
	} {
		got, err := runFamilyVerb(t, "a < b < a", strings.Fields(line)...)
		if exitCode(err) != 2 || got != "" || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %q, %v; want one line with %q", line, got, err, cause)
		}
	}
}
