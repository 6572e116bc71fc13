package notation

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A picture fits a terminal of 80 columns, whatever the position.
const (
	pictureWidth  = 79
	pictureHeight = 24 // rows of cells, and marks for those left out
	indent        = "  "
)

// gap stands, in a list of row or column numbers, for a run that is left out.
const gap = 0

// Draw writes a picture of p with the marked bites, and a legend. Of a large
// position it keeps the rows and columns where something happens: the edges,
// the bites and the steps of the outline.
func Draw(w io.Writer, p lattice.Position, marked []lattice.Move) {
	if len(p) == 0 {
		return
	} else if p.IsSolid() {
		drawHeights(w, p, marked)
		return
	}
	marked = slices.DeleteFunc(slices.Clone(marked), func(m lattice.Move) bool { return !p.Has(m) })
	rowMarks, colMarks := landmarks(p, marked)
	margin := len(strconv.Itoa(len(p)))
	rows := choose(len(p), rowMarks, pictureHeight, func(int) int { return 1 })
	cols := choose(p[0], colMarks, pictureWidth-len(indent)-margin, func(col int) int { return 1 + len(colLabel(col)) })

	var picture strings.Builder
	line := func(label string, cell func(i int) string) {
		text := fmt.Sprintf("%s%*s", indent, margin, label)
		for i, col := range cols {
			text += fmt.Sprintf(" %*s", len(colLabel(col)), cell(i))
		}
		picture.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	line("", func(i int) string { return colLabel(cols[i]) })
	for r, row := range rows {
		if row == gap {
			line(":", func(i int) string { return symbolIf(cols[i] != gap && cols[i] <= p[rows[r-1]], ":") })
			continue
		}
		line(strconv.Itoa(row), func(i int) string {
			if cols[i] == gap {
				return symbolIf(cols[i-1] < p[row-1], "..")
			}
			return symbol(p, marked, lattice.Move{Row: row, Col: cols[i]})
		})
	}
	fmt.Fprintf(w, "%s%s%s\n", picture.String(), indent, legend(rows, cols, marked))
}

func colLabel(col int) string {
	if col == gap {
		return ".."
	}
	return strconv.Itoa(col)
}

func symbol(p lattice.Position, marked []lattice.Move, cell lattice.Move) string {
	switch {
	case cell == lattice.Move{Row: 1, Col: 1}:
		return "X"
	case slices.Contains(marked, cell):
		return "*"
	default:
		return symbolIf(p.Has(cell), "o")
	}
}

func symbolIf(present bool, symbol string) string {
	if present {
		return symbol
	}
	return ""
}

func legend(rows, cols []int, marked []lattice.Move) string {
	entries := []string{"X poison"}
	if len(marked) > 0 {
		hidden := 0
		for _, m := range marked {
			if !slices.Contains(rows, m.Row) || !slices.Contains(cols, m.Col) {
				hidden++
			}
		}
		entries = append(entries, "* bite"+symbolIf(hidden > 0, fmt.Sprintf(" (%d not shown)", hidden)))
	}
	if slices.Contains(cols, gap) {
		entries = append(entries, ".. columns left out")
	}
	if slices.Contains(rows, gap) {
		entries = append(entries, ": rows left out")
	}
	return strings.Join(entries, "   ")
}

// landmarks lists the rows and columns worth showing, the most telling first.
func landmarks(p lattice.Position, marked []lattice.Move) (rows, cols []int) {
	add := func(row, col int) { rows, cols = append(rows, row), append(cols, col) }
	add(1, 1)
	add(len(p), p[0])
	for _, m := range marked {
		add(m.Row, m.Col)
	}
	add(2, 2)
	for row := 1; row <= len(p); row++ {
		if row == len(p) || p[row] < p[row-1] {
			add(row, p[row-1])
			add(row+1, p[row-1]+1)
		}
	}
	for _, m := range marked {
		add(m.Row-1, m.Col-1)
		add(m.Row+1, m.Col+1)
	}
	add(3, 3)
	add(len(p)-1, p[0]-1)
	return rows, cols
}

// choose returns all of 1 to n if their costs fit the budget, and otherwise as
// many of the wanted numbers as do, in order, with gaps between. The first two
// wanted are 1 and n.
func choose(n int, wanted []int, budget int, cost func(int) int) []int {
	fits := func(numbers []int) bool {
		total := 0
		for _, number := range numbers {
			total += cost(number)
		}
		return total <= budget
	}
	if n <= budget {
		all := make([]int, n)
		for i := range all {
			all[i] = i + 1
		}
		if fits(all) {
			return all
		}
	}
	var kept, shown []int
	for _, number := range wanted {
		at, found := slices.BinarySearch(kept, number)
		if found || number < 1 || number > n {
			continue
		}
		kept = slices.Insert(kept, at, number)
		next := withGaps(kept)
		if !fits(next) {
			break
		}
		shown = next
	}
	return shown
}

func withGaps(sorted []int) []int {
	var shown []int
	previous := 0
	for _, number := range sorted {
		if number == previous+2 {
			shown = append(shown, previous+1) // a gap of one would save nothing
		} else if number > previous+2 {
			shown = append(shown, gap)
		}
		shown, previous = append(shown, number), number
	}
	return shown
}
