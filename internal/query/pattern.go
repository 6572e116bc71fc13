package query

import (
	"fmt"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A Span is the numbers from Least to Most, both included.
type Span struct{ Least, Most int }

// Holds reports whether n is in the span.
func (s Span) Holds(n int) bool { return s.Least <= n && n <= s.Most }

// AnyLength matches every row, even an empty one.
var AnyLength = Span{0, lattice.MaxSide}

// mostCells is more than any position whose ranks fit 63 bits has.
const mostCells = 1<<31 - 1

// A Pattern picks out positions. The zero Pattern matches all.
type Pattern struct {
	Rows   []Span // from the poison's
	Closed bool   // the rows after those are empty
	Cells  Span   // zero for any number
}

// LowerPattern matches the positions that have these rows from the third down.
func LowerPattern(lower lattice.Position) Pattern {
	rows := []Span{AnyLength, AnyLength}
	for _, length := range lower {
		rows = append(rows, Span{length, length})
	}
	return Pattern{Rows: rows, Closed: true}
}

// ParsePattern reads rows such as ?,10,3..8,5 or 42,?,... and takes 5^3 for 5,5,5.
func ParsePattern(text string) (Pattern, error) {
	p, err := parseRows(text)
	if err == nil {
		err = p.Check()
	}
	if err != nil {
		return p, failure.Input("%v; write each row as a number, a range or ?, in quotes, as in '?,10,3..8,5', "+
			"and end with ,... to allow more rows", err)
	}
	return p, nil
}

func parseRows(text string) (Pattern, error) {
	terms := strings.Split(strings.Trim(text, ` '"`), ",")
	p := Pattern{Closed: true}
	if last := strings.TrimSpace(terms[len(terms)-1]); last == "..." || last == "…" {
		p.Closed = false
		terms = terms[:len(terms)-1]
	}
	for _, term := range terms {
		span, repeats, err := parseTerm(term)
		if err != nil {
			return p, fmt.Errorf("row %d: %w", len(p.Rows)+1, err)
		}
		if len(p.Rows)+repeats > lattice.MaxSide {
			return p, fmt.Errorf("it has more than %s rows", notation.Count(lattice.MaxSide))
		}
		p.Rows = append(p.Rows, slices.Repeat([]Span{span}, repeats)...)
	}
	return p, nil
}

func parseTerm(term string) (span Span, repeats int, err error) {
	term, power, repeated := strings.Cut(term, "^")
	times := uint64(1)
	if repeated {
		times, err = notation.ParseNumber(strings.TrimSpace(power), lattice.MaxSide)
		if err != nil {
			return span, 0, err
		}
	}
	if strings.TrimSpace(term) == "?" {
		return AnyLength, int(times), nil
	}
	span, err = parseSpan(term, lattice.MaxSide)
	return span, int(times), err
}

// ParseCells reads a number of cells, or a range such as 40..50.
func ParseCells(text string) (Span, error) {
	span, err := parseSpan(text, mostCells)
	if err == nil && span.Most == 0 {
		err = failure.Input("a position has at least one cell")
	}
	if err != nil {
		return span, failure.Input("%v; write a number or a range, as in 40..50", err)
	}
	return span, nil
}

func parseSpan(text string, limit uint64) (Span, error) {
	from, to, isRange := strings.Cut(text, "..")
	if !isRange {
		to = from
	}
	least, err := notation.ParseNumber(strings.TrimSpace(from), limit)
	if err != nil {
		return Span{}, err
	}
	most, err := notation.ParseNumber(strings.TrimSpace(to), limit)
	if err != nil {
		return Span{}, err
	}
	if least > most {
		return Span{}, failure.Input("the range %d..%d runs backwards", least, most)
	}
	return Span{int(least), int(most)}, nil
}

// IsAll reports whether p sets no condition.
func (p Pattern) IsAll() bool { return len(p.Rows) == 0 && !p.Closed && p.Cells == Span{} }

// hasRows reports whether p sets a condition on rows.
func (p Pattern) hasRows() bool { return len(p.Rows) > 0 || p.Closed }

// WithinRows returns p for positions of at most so many rows.
func (p Pattern) WithinRows(rows int) (Pattern, error) {
	if len(p.least()) > rows {
		return p, failure.Input("the pattern needs more than %s", notation.Plural(uint64(rows), "row"))
	}
	spans := make([]Span, rows)
	for row := range spans {
		spans[row] = p.row(row)
	}
	return Pattern{Rows: spans, Closed: true, Cells: p.Cells}, nil
}

// Check refuses a pattern that no position can match.
func (p Pattern) Check() error {
	if len(p.Rows) > lattice.MaxSide {
		return failure.Input("the pattern has more than %s rows", notation.Count(lattice.MaxSide))
	}
	if p.row(0).Most == 0 {
		return failure.Input("the first row holds the poison, so it cannot be empty")
	}
	longest := lattice.MaxSide
	for row, span := range p.Rows {
		longest = min(longest, span.Most)
		if span.Least > longest {
			return failure.Input("row %d has at least %d cells: lengths must not rise", row+1, span.Least)
		}
	}
	if fewest := max(p.least().Cells(), p.cells().Least); fewest > p.cells().Most {
		return failure.Input("the pattern has at least %d cells, and may have only %d", fewest, p.cells().Most)
	}
	return nil
}

// Matches reports whether a position is one of the pattern's.
func (p Pattern) Matches(position lattice.Position) bool {
	for row := range max(len(p.Rows), len(position)) {
		if !p.row(row).Holds(rowLength(position, row)) {
			return false
		}
	}
	return p.cells().Holds(position.Cells())
}

// LowerRows returns the rows from the third down, if all matches have the same.
func (p Pattern) LowerRows() (lower lattice.Position, fixed bool) {
	for _, span := range p.Rows[min(2, len(p.Rows)):] {
		if span.Least != span.Most {
			return nil, false
		}
		lower = append(lower, span.Least)
	}
	return lower.Trimmed(), p.Closed
}

// LeastBoard returns the smallest board that holds a match.
func (p Pattern) LeastBoard() lattice.Board { return lattice.BoardOf(p.least()) }

// least returns the position that lies under every match.
func (p Pattern) least() lattice.Position {
	rows := make(lattice.Position, max(len(p.Rows), 1))
	for row, span := range slices.Backward(p.Rows) {
		rows[row] = max(span.Least, rowLength(rows, row+1))
	}
	rows[0] = max(rows[0], 1)
	return rows.Trimmed()
}

func (p Pattern) row(row int) Span {
	switch {
	case row < len(p.Rows):
		return p.Rows[row]
	case p.Closed:
		return Span{}
	}
	return AnyLength
}

func (p Pattern) cells() Span {
	if p.Cells == (Span{}) {
		return Span{1, mostCells}
	}
	return Span{max(p.Cells.Least, 1), p.Cells.Most}
}

func rowLength(p lattice.Position, row int) int {
	if row >= len(p) {
		return 0
	}
	return p[row]
}
