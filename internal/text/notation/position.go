package notation

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A Style says what the numbers of a position mean.
type Style int

const (
	// Rows lists row lengths, the poison's row first.
	Rows Style = iota
	// Counts lists how many columns have height 1, 2, and so on.
	Counts
	// CountsTallestFirst is Counts backwards: its last number is for height 1.
	CountsTallestFirst
)

// StyleNames holds each Style's name, in order.
var StyleNames = []string{"rows", "counts", "counts-tallest-first"}

func (s Style) String() string { return StyleNames[s] }

// ParseStyle reads the name of a Style.
func ParseStyle(name string) (Style, error) {
	style := slices.Index(StyleNames, strings.ToLower(name))
	if style < 0 {
		return Rows, failure.Input("notation %s: choose rows or counts, or counts-tallest-first", Quote(name))
	}
	return Style(style), nil
}

// Fill writes p in this style, padded with zeros. It needs a number for each row.
func (s Style) Fill(numbers []int, p lattice.Position) {
	clear(numbers[copy(numbers, p):])
	if s == Rows {
		return
	}
	for row := 1; row < len(p); row++ {
		numbers[row-1] -= p[row]
	}
	if s == CountsTallestFirst {
		slices.Reverse(numbers)
	}
}

var startsLikeBoard = regexp.MustCompile(`(?i)^([-−]?[\d.]+[\s\pZ]*(x|×|by)|(x|×)[\s\pZ]*\d)`)

var startsLikeList = regexp.MustCompile(`^\d+([\s\pZ]*[,;+^\p{No}]|[\s\pZ]+\d)`)

// ParsePosition reads a position such as 5,5,3, "(5 5 3)", [5,5,3,0], 5+5+3,
// 5;5;3, 5^2,3 or 5²,3. A board stands for its rectangle in any style. The
// result has no trailing zeros and is never empty. It refuses three dimensions.
func ParsePosition(text string, style Style) (lattice.Position, error) {
	return ParseAdmitted(text, style, func(bounds lattice.Board) error {
		if bounds.IsSolid() {
			return failure.Input("position %s: it has three dimensions, and only two are taken here", Quote(text))
		}
		return nil
	})
}

// ParseEither is ParsePosition that also reads a solid: 3x3x7, or heights such as 5,4,2/4,3,1/2,2.
func ParseEither(text string, style Style) (lattice.Position, error) {
	return ParseAdmitted(text, style, func(lattice.Board) error { return nil })
}

// ParseAdmitted is ParseEither for a stranger's text, in which a few characters can
// stand for a million rows. admit sees the bounds, and may refuse, before any is made.
func ParseAdmitted(text string, style Style, admit func(bounds lattice.Board) error) (lattice.Position, error) {
	switch {
	case isHeights(text):
		return parseSolid(text, style, admit)
	case isByCells(text):
		return nil, failure.Input("%s stands for many positions; write one, such as 5,5,3", Quote(text))
	case startsLikeBoard.MatchString(unwrap(text)):
		board, err := ParseBoard(text)
		if err != nil {
			return nil, err
		} else if board.Sides[0]*board.Sides[1] > lattice.MaxSide {
			return nil, failure.Input("position %s: %v", Quote(text), errLargeBase)
		} else if err := admit(board); err != nil {
			return nil, err
		}
		return board.Position(), nil
	}
	list, bounds, err := parsePosition(text, style)
	if err != nil {
		return nil, failure.Input("position %s: %v", Quote(text), err)
	} else if err := admit(bounds); err != nil {
		return nil, err
	}
	p := expand[int](list)
	if style != Rows {
		countsToRows(p)
	}
	return p, nil
}

// ParseShape reads a board, or a list of row lengths as a board. A lone number is
// refused, being more likely half of a board than a row.
func ParseShape(text string) (lattice.Board, error) {
	if startsLikeHeights.MatchString(unwrap(text)) {
		return lattice.Board{}, failure.Input("board %s: in three dimensions a board is a whole box, such as 3x3x20", Quote(text))
	} else if !startsLikeList.MatchString(unwrap(text)) {
		return ParseBoard(text)
	}
	p, err := ParsePosition(text, Rows)
	return lattice.BoardOf(p), err
}

func parsePosition(text string, style Style) (list runs, bounds lattice.Board, err error) {
	list, err = parseList(text, lattice.MaxSide, lattice.MaxSide)
	if err != nil {
		return nil, bounds, err
	}
	if style == CountsTallestFirst {
		slices.Reverse(list)
	}
	list = list.trimmed()
	if len(list) == 0 {
		return nil, bounds, errors.New("it is empty, and a position has at least the poison; write row lengths, such as 5,5,3")
	}
	if style == Rows {
		return list, lattice.Board{Rows: list.length(), Cols: int(list[0].value)}, checkFalling(list)
	}
	if list.sum() > lattice.MaxSide {
		return nil, bounds, fmt.Errorf("it has more than the limit of %s columns", Count(lattice.MaxSide))
	}
	return list, lattice.Board{Rows: list.length(), Cols: int(list.sum())}, nil
}

// DigitsNote says how text was read as p if it could be meant as a digit a row,
// like 221, or as a path of zeros and ones, like 0011. Otherwise it is empty.
func DigitsNote(text string, p lattice.Position) string {
	digits := strings.Trim(text, `",; `)
	if len(p) != 1 || len(digits) < 2 || !isDigits(digits) {
		return ""
	}
	falling := slices.IsSortedFunc([]byte(digits), func(a, b byte) int { return int(b) - int(a) })
	if !falling && digits[0] != '0' && strings.Trim(digits, "01") != "" {
		return ""
	}
	return fmt.Sprintf("%s is read as one row of %s; for several rows, put commas between their lengths, as in 2,2,1", Quote(digits), Plural(uint64(p[0]), "cell"))
}

func countsToRows(p lattice.Position) {
	for row := len(p) - 2; row >= 0; row-- {
		p[row] += p[row+1]
	}
}

func checkFalling(list runs) error {
	for i := 1; i < len(list); i++ {
		above, below := list[i-1].value, list[i].value
		if below <= above {
			continue
		}
		row := list[:i].length()
		switch {
		case slices.IsSortedFunc(list, func(a, b run) int { return cmp.Compare(a.value, b.value) }):
			slices.Reverse(list)
			return fmt.Errorf("row lengths rise, but the poison's row comes first; did you mean %s?", shorten(list.trimmed().String()))
		case above == 0:
			return fmt.Errorf("row %d is zero, but row %d after it is not; zeros may only come last", row, row+1)
		default:
			return fmt.Errorf("row lengths rise from %d in row %d to %d in row %d; no row may be longer than the one before", above, row, below, row+1)
		}
	}
	return nil
}
