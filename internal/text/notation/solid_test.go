package notation

import (
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

func TestSolids(t *testing.T) {
	for text, want := range map[string]string{
		"5,4,2/4,3,1/2,2,0": "5,4,2/4,3,1/2,2,0",
		" (5 4 2 / 4) ":     "5,4,2/4,0,0",
		"3^2/1;1/":          "3,3/1,1",
		"[[2,1], [1,0]]":    "2,1/1,0",
		"4,2/":              "4,2/",
		"2 x 1 × 7":         "7/7",
		"4,2":               "4,2",
	} {
		if p, err := ParseEither(text, Rows); err != nil || Format(p) != want {
			t.Errorf("%q: got %v and %v, want %s", text, p, err, want)
		}
	}
	for text, cause := range map[string]string{
		"2,3/1":             "rise from 2 to 3 at row 1, column 2",
		"3,1/2,2":           "rise from 1 to 2 at row 2, column 2",
		"3/2,2":             "rise from 0 to 2 at row 2, column 2",
		"0/0":               "empty",
		"3//1":              "row 2: it has no height",
		"/":                 "row 1: it has no height",
		"3/-1":              "negative",
		"1^1000000/1":       "its base has more than",
		"1000000x1000000x1": "its base has more than",
	} {
		_, err := ParseEither(text, Rows)
		checkRefusal(t, text, err, cause)
	}
	_, err := ParsePosition("2,1/1", Rows)
	checkRefusal(t, "2,1/1", err, "three dimensions")
	_, err = ParseEither("2,1/1", Counts)
	checkRefusal(t, "2,1/1", err, "no notation counts")
}

func TestBoardsWithoutRows(t *testing.T) {
	for text, want := range map[string]string{
		"cells:130": "cells:130", "Cells: 7": "cells:7", "cells 9": "cells:9", "20 by 3 by 3": "20x3x3",
	} {
		if board, err := ParseShape(text); err != nil || board.String() != want {
			t.Errorf("%q: got %v and %v", text, board, err)
		}
	}
	for text, cause := range map[string]string{
		"cells:": "missing", "cells:0": "at least 1", "cells:-4": "negative", "2,1/1": "a whole box",
	} {
		_, err := ParseShape(text)
		checkRefusal(t, text, err, cause)
	}
}

func TestSolidIsDrawnAsItsHeights(t *testing.T) {
	var picture strings.Builder
	Draw(&picture, lattice.SolidOf(2, 3, []int{11, 4, 2, 4, 3}), []lattice.Move{{Cell: [3]int{2, 2, 1}}})
	const want = `       1   2   3
  1 | 11   4   2
  2 |  4   3*  0
  heights, with the poison under (1,1)   * bitten column
`
	if picture.String() != want {
		t.Errorf("got\n%s", &picture)
	}
}
