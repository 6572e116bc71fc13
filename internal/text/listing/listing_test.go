package listing

import (
	"encoding/xml"
	"errors"
	"maps"
	"strings"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest/known"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/notation"
	"github.com/chomp-cluster/chomp/internal/text/svg"
)

func of[T any](end error, items ...T) Source[T] {
	return func(visit func(T) error) error {
		for _, item := range items {
			if err := visit(item); err != nil {
				return err
			}
		}
		return end
	}
}

func TestAFailedListKeepsItsItemsAndNeverPassesForAnEmptyOne(t *testing.T) {
	fault, one := errors.New("fault"), []lattice.Position{{2, 1}}
	for _, c := range []struct {
		end   error
		items []lattice.Position
		want  string
	}{{nil, nil, "row1,row2,row3\n"}, {fault, nil, ""}, {fault, one, "row1,row2,row3\n2,1,0\n"}} {
		var out strings.Builder
		if err := Positions(&out, CSV, notation.Rows, 3, of(c.end, c.items...)); !errors.Is(err, c.end) || out.String() != c.want {
			t.Errorf("got %q, %v, want %q, %v", out.String(), err, c.want, c.end)
		}
	}
}

func TestCountsSetApartTheTermsThatDependOnTheBox(t *testing.T) {
	for format, want := range map[string]string{
		BFile: "0 0\n1 1\n",
		CSV:   "n,p_positions,positions\n1,1,1\n2,1200,5000\n",
		JSONL: `{"n":1,"p_positions":1,"positions":1,"complete":true}
{"n":2,"p_positions":1200,"positions":5000,"complete":false}
`,
		Table: `      n      P-positions          positions
      1                1                  1
      2            1,200              5,000  in this box
`,
	} {
		var out strings.Builder
		first := CellCount{query.Count{N: 1, PPositions: 1}, 1, true}
		second := CellCount{query.Count{N: 2, PPositions: 1200}, 5000, false}
		err := CountsByCells(&out, format, of(nil, first, second))
		if err != nil || out.String() != want {
			t.Errorf("%s: got %q, %v", format, out.String(), err)
		}
	}
}

func TestMapGivesEachBoardItsOwnSquareAndMarksTheMultiWinners(t *testing.T) {
	var openings []query.Opening
	want := map[string]bool{}
	for board, moves := range known.Openings() {
		openings = append(openings, query.Opening{Board: board, WinningMoves: moves})
		want[board.String()+": "+Moves(moves)] = len(moves) > 1
	}
	var out strings.Builder
	var picture struct {
		Width  int `xml:"width,attr"`
		Height int `xml:"height,attr"`
		Rects  []struct {
			X     int    `xml:"x,attr"`
			Y     int    `xml:"y,attr"`
			Fill  string `xml:"fill,attr"`
			Title string `xml:"title"`
		} `xml:"rect"`
	}
	if err := errors.Join(Map(&out, 2, of(nil, openings...)), xml.Unmarshal([]byte(out.String()), &picture)); err != nil {
		t.Fatal(err)
	}
	got, places := map[string]bool{}, map[[2]int]bool{}
	for _, r := range picture.Rects {
		if r.Title != "" && r.X+mapCell <= picture.Width && r.Y+mapCell <= picture.Height {
			got[r.Title], places[[2]int{r.X, r.Y}] = r.Fill != svg.Faint, true
		}
	}
	if !maps.Equal(got, want) || len(places) != len(want) {
		t.Errorf("got %d boards in %d places, want %d, each with its mark", len(got), len(places), len(want))
	}
}

func TestMapRefusesTooManyBoards(t *testing.T) {
	var out strings.Builder
	if err := Map(&out, 2, of(nil, make([]query.Opening, MaxMapBoards+1)...)); !errors.Is(err, failure.ErrInput) || out.Len() > 0 {
		t.Errorf("got %d bytes, %v", out.Len(), err)
	}
}
