package notation

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

var (
	startsLikeHeights = regexp.MustCompile(`^\d[^/]*/`)
	nestedLists       = regexp.MustCompile(`^\s*\[\s*\[[^\[\]]*\](\s*,\s*\[[^\[\]]*\])*\s*\]\s*$`)
	betweenLists      = regexp.MustCompile(`\]\s*,\s*\[`)

	errLargeBase = fmt.Errorf("its base has more than the limit of %s columns", Count(lattice.MaxSide))
)

// isHeights reports whether text is meant as a solid: 2,1/1,0 or [[2,1],[1,0]].
func isHeights(text string) bool {
	return strings.Contains(text, "/") || strings.Count(text, "[") > 2 && nestedLists.MatchString(text)
}

// ParseHeights reads a solid, even one of a single row that has no slash.
func ParseHeights(text string) (lattice.Position, error) {
	return parseSolid(text, Rows, func(lattice.Board) error { return nil })
}

func parseSolid(text string, style Style, admit func(bounds lattice.Board) error) (lattice.Position, error) {
	rows, cols, err := parseHeights(text)
	if style != Rows {
		err = fmt.Errorf("heights have no notation %v", style)
	}
	if err != nil {
		return nil, failure.Input("position %s: %v", Quote(text), err)
	} else if err := admit(lattice.Board{Sides: lattice.Sides{len(rows), cols, int(rows[0][0].value)}}); err != nil {
		return nil, err
	}
	heights := make([]int, len(rows)*cols)
	for i, row := range rows {
		copy(heights[i*cols:], expand[int](row))
	}
	p := lattice.SolidOf(len(rows), cols, heights)
	if err := p.CheckSolid(); err != nil {
		return nil, failure.Input("position %s: %v", Quote(text), err)
	}
	return p, nil
}

// parseHeights returns the rows of a solid, and the length of the longest.
func parseHeights(text string) (rows []runs, cols int, err error) {
	if nestedLists.MatchString(text) {
		text = betweenLists.ReplaceAllString(strings.Trim(text, "[] \t\r\n"), "/")
	}
	for written := range strings.SplitSeq(strings.TrimSuffix(unwrap(text), "/"), "/") {
		row, err := parseList(written, lattice.MaxSide, lattice.MaxSide)
		if err == nil && len(row) == 0 {
			err = errors.New("it has no height; write them as in 5,4,2/4,3,1/2,2,0")
		}
		if err != nil {
			return nil, 0, fmt.Errorf("row %d: %w", len(rows)+1, err)
		}
		rows = append(rows, row)
		if cols = max(cols, row.length()); len(rows)*cols > lattice.MaxSide {
			return nil, 0, errLargeBase
		}
	}
	return rows, cols, nil
}

// drawHeights writes a solid as the heights over its base, and stars the columns that are bitten.
func drawHeights(w io.Writer, p lattice.Position, marked []lattice.Move) {
	heights := p.Heights()
	rowMarks, colMarks := []int{1, len(heights)}, []int{1, len(heights[0])}
	for _, m := range marked {
		rowMarks = append(rowMarks, m.Cell[0])
		colMarks = append(colMarks, m.Cell[1])
	}
	margin := len(strconv.Itoa(len(heights)))
	width := max(len(strconv.Itoa(max(p[0], len(heights[0])))), len(colLabel(gap)))
	rows := choose(len(heights), rowMarks, pictureHeight, func(int) int { return 1 })
	cols := choose(len(heights[0]), colMarks, pictureWidth-len(indent)-margin-2, func(int) int { return width + 2 })

	var picture strings.Builder
	line := func(label string, cell func(col int) (text, star string)) {
		text := fmt.Sprintf("%s%*s", indent, margin+2, label)
		for _, col := range cols {
			number, star := cell(col)
			text += fmt.Sprintf(" %*s%-1s", width, number, star)
		}
		picture.WriteString(strings.TrimRight(text, " ") + "\n")
	}
	line("", func(col int) (string, string) { return colLabel(col), "" })
	for _, row := range rows {
		if row == gap {
			line(": |", func(int) (string, string) { return ":", "" })
			continue
		}
		line(fmt.Sprintf("%d |", row), func(col int) (string, string) {
			if col == gap {
				return colLabel(gap), ""
			}
			bitten := slices.ContainsFunc(marked, func(m lattice.Move) bool { return m.Cell[0] == row && m.Cell[1] == col })
			return strconv.Itoa(heights[row-1][col-1]), symbolIf(bitten, "*")
		})
	}
	fmt.Fprintf(w, "%s%sheights, with the poison under (1,1)%s\n", picture.String(), indent, symbolIf(len(marked) > 0, "   * bitten column"))
}
