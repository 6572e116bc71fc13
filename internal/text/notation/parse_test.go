package notation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

func checkRefusal(t *testing.T, text string, err error, cause string) {
	t.Helper()
	if !errors.Is(err, failure.ErrInput) {
		t.Fatalf("%s: got error %v, want bad input", Quote(text), err)
	}
	message := err.Error()
	if !strings.Contains(message, cause) || len(message) > 1000 || strings.ContainsFunc(message, unicode.IsControl) {
		t.Errorf("%s: got %q, want one short line with %q", Quote(text), message, cause)
	}
}

func TestBoardSpellings(t *testing.T) {
	for _, text := range []string{"8x10", "8X10", "8×10", "8 x 10", "8 by 10", " 8 BY 10\n", "'8x10'", "08x010", "8\u00a0×\u00a010"} {
		want := lattice.Board{Rows: 8, Cols: 10}
		if got, err := ParseBoard(text); err != nil || got != want {
			t.Errorf("ParseBoard(%q) = %v, %v", text, got, err)
		}
		for _, style := range []Style{Rows, Counts} {
			if got, err := ParsePosition(text, style); err != nil || !slices.Equal(got, want.Position()) {
				t.Errorf("ParsePosition(%q, %v) = %v, %v", text, style, got, err)
			}
		}
	}
}

func TestBadBoards(t *testing.T) {
	for text, cause := range map[string]string{
		"":                       "empty",
		"0x5":                    "rows must be at least 1",
		"5x0":                    "columns must be at least 1",
		"-3x4":                   "negative",
		"3x−4":                   "negative",
		"8x":                     "columns is missing",
		"x8":                     "rows is missing",
		"3x3x3x3":                "two sides or three",
		"3x0x3":                  "columns must be at least 1",
		"3x3x":                   "a side is missing",
		"2.5x4":                  "not a whole number",
		"3x\x1b[2J":              "not a whole number",
		"1000001x1":              "limit is 1,000,000",
		"1x99999999999999999999": "too large",
	} {
		_, err := ParseBoard(text)
		checkRefusal(t, text, err, cause)
		_, err = ParsePosition(text, Rows)
		checkRefusal(t, text, err, cause)
	}
}

func TestPositionSpellings(t *testing.T) {
	for _, text := range []string{
		"5,5,3", "5 5 3", "(5, 5, 3)", "[5,5,3,0]", "5+5+3", "5;5;3", "5^2,3", "5²,3", "5²3", "5 ^ 2 3",
		"5\t5\t3", `"[5, 5, 3]"`, "5,5,3,,", "05,05,03,00", "005,005,003", "5^2,4^0,3,0^7",
	} {
		if got, err := ParsePosition(text, Rows); err != nil || !slices.Equal(got, lattice.Position{5, 5, 3}) {
			t.Errorf("ParsePosition(%q) = %v, %v", text, got, err)
		}
	}
	if got, err := ParsePosition("553", Rows); err != nil || !slices.Equal(got, lattice.Position{553}) {
		t.Errorf("a lone number gave %v, %v", got, err)
	}
}

func TestBadPositions(t *testing.T) {
	for text, cause := range map[string]string{
		"[]":                          "empty",
		"0,0":                         "empty",
		"3,5,5":                       "did you mean 5,5,3?",
		"0,3,5":                       "did you mean 5,3?",
		"5,3,4":                       "from 3 in row 2 to 4 in row 3",
		"5,0,3":                       "row 2 is zero",
		"5,,3":                        "missing",
		"5+":                          "missing",
		"5^":                          "missing",
		"5^2^2":                       "missing",
		"5,-3":                        "negative",
		"5.5":                         "not a whole number",
		"(5,3":                        "not a whole number",
		"\xff\x00":                    "not a whole number",
		"10,000":                      "thousands",
		"5,5;3,2":                     "mixes",
		"1000001":                     "limit is 1,000,000",
		"99999999999999999999":        "too large",
		"5^999999999":                 "limit is 1,000,000",
		"5^2,4^999999":                "limit of 1,000,000",
		strings.Repeat("7", 1<<12):    "too large",
		strings.Repeat("1,2,", 1<<10): "rise",
	} {
		_, err := ParsePosition(text, Rows)
		checkRefusal(t, text, err, cause)
	}
	_, err := ParsePosition("600000,600000", Counts)
	checkRefusal(t, "wide counts", err, "1,000,000 columns")
}

func TestParseStyle(t *testing.T) {
	for name, want := range map[string]Style{"rows": Rows, "counts": Counts} {
		if got, err := ParseStyle(name); err != nil || got != want {
			t.Errorf("ParseStyle(%q) = %v, %v", name, got, err)
		}
	}
	_, err := ParseStyle("cols")
	checkRefusal(t, "cols", err, "rows or counts")
}

func TestParseList(t *testing.T) {
	if got, err := ParseList("(1, 0, 1000000000000000000)", 1e18, 3); err != nil || !slices.Equal(got, []uint64{1, 0, 1e18}) {
		t.Errorf("got %v, %v", got, err)
	}
	for text, cause := range map[string]string{"": "no number", "10^2": "exponent", "1,2,3,4": "limit of 3", "101": "limit is 100"} {
		_, err := ParseList(text, 100, 3)
		checkRefusal(t, text, err, cause)
	}
}

func randomPosition(random *rand.Rand) lattice.Position {
	var p lattice.Position
	scale := []int{3, 30, 3000}[random.IntN(3)]
	for length := 1 + random.IntN(scale); length > 0 && len(p) < 200; length -= 1 + random.IntN(1+scale/4) {
		p = append(p, slices.Repeat([]int{length}, 1+random.IntN(2)*random.IntN(25))...)
	}
	return p
}

func TestEverySpellingReadsBack(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		p := randomPosition(random)
		counts := make(lattice.Position, len(p))
		for _, height := range p.Transpose() {
			counts[height-1]++
		}
		separator := []string{",", ", ", " ", "\t", ";", "+", " + "}[random.IntN(7)]
		wrapper := wrappers[random.IntN(len(wrappers))]
		respell := func(text string) string { return wrapper[0] + strings.ReplaceAll(text, ",", separator) + wrapper[1] }
		check := func(text string, style Style) {
			if got, err := ParsePosition(text, style); err != nil || !slices.Equal(got, p) {
				t.Fatalf("ParsePosition(%q, %v) = %v, %v; want %v", text, style, got, err, p)
			}
		}
		check(Format(p), Rows)
		check(respell(Format(p)), Rows)
		check(respell(fmt.Sprint(p, ",0,0")), Rows)
		check(respell(counts.String()), Counts)
	}
}

func FuzzParsePosition(f *testing.F) {
	for _, text := range []string{"5,5,3", "[5²,3,0]", "8 by 10", "5^40 1", "3,5", "-3x4", "10,000", "\xff"} {
		f.Add(text, false)
		f.Add(text, true)
	}
	f.Fuzz(func(t *testing.T, text string, counts bool) {
		style := Rows
		if counts {
			style = Counts
		}
		p, err := ParsePosition(text, style)
		if err != nil {
			checkRefusal(t, text, err, "")
			return
		}
		if len(p) == 0 || p[len(p)-1] < 1 || max(len(p), p[0]) > lattice.MaxSide || !slices.IsSortedFunc(p, func(a, b int) int { return b - a }) {
			t.Fatalf("%q gave %s, which is no position", text, Format(p))
		}
		if again, err := ParsePosition(Format(p), Rows); err != nil || !slices.Equal(again, p) {
			t.Fatalf("%q gave %s, which does not read back: %v", text, Format(p), err)
		}
	})
}
