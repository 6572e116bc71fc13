// Package notation reads boards and positions as people write them, and writes
// them back as text and pictures. Every error is a one-line failure.Input.
package notation

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

var times = regexp.MustCompile(`(?i)x|×|by`)

// Sides splits text such as 8x10, "8 by 10" or 3×3×3 at each sign of
// multiplication. It does not check the parts.
func Sides(text string) []string {
	sides := times.Split(unwrap(text), -1)
	for i, side := range sides {
		sides[i] = strings.TrimSpace(side)
	}
	return sides
}

// ParseBoard reads a board, rows first: 8x10, 8X10, 8×10, "8 x 10" or "8 by 10". It also
// reads 3x3x20 and cells:130.
func ParseBoard(text string) (lattice.Board, error) {
	board, err := parseBoard(text)
	if err != nil {
		return lattice.Board{}, failure.Input("board %s: %v", Quote(text), err)
	}
	return board, nil
}

func parseBoard(text string) (lattice.Board, error) {
	if unwrap(text) == "" {
		return lattice.Board{}, errors.New("it is empty; write ROWSxCOLS, such as 8x10")
	}
	if prefix := byCells.FindString(unwrap(text)); prefix != "" {
		return parseCells(unwrap(text)[len(prefix):])
	}
	sides := Sides(text)
	switch {
	case len(sides) == 3:
		return parseBox(sides)
	case len(sides) > 3:
		return lattice.Board{}, errors.New("write two sides or three, such as 8x10 or 3x3x20; more are for chomp game box")
	case len(sides) < 2:
		return lattice.Board{}, errors.New("write two sides as ROWSxCOLS, such as 8x10")
	}
	rows, err := parseSide(sides[0], "rows")
	if err != nil {
		return lattice.Board{}, err
	}
	cols, err := parseSide(sides[1], "columns")
	return lattice.Board{Rows: rows, Cols: cols}, err
}

var byCells = regexp.MustCompile(`(?i)^cells\b\s*:?\s*`)

// isByCells spares most text the regular expression, since a file may hold millions of positions.
func isByCells(text string) bool {
	return strings.Contains(text, ":") && byCells.MatchString(unwrap(text))
}

func parseCells(text string) (lattice.Board, error) {
	if text == "" {
		return lattice.Board{}, errors.New("the number of cells is missing; write it as in cells:100")
	}
	cells, err := parseSide(text, "cells")
	return lattice.Board{Cells: cells}, err
}

func parseBox(sides []string) (board lattice.Board, err error) {
	if slices.Contains(sides, "") {
		return board, errors.New("a side is missing; write two or three, such as 8x10 or 3x3x20")
	}
	for axis, what := range []string{"rows", "columns", "layers"} {
		if board.Sides[axis], err = parseSide(sides[axis], what); err != nil {
			break
		}
	}
	return board, err
}

func parseSide(text, what string) (int, error) {
	if text == "" {
		return 0, fmt.Errorf("the number of %s is missing; write ROWSxCOLS, such as 8x10", what)
	}
	n, err := ParseNumber(text, lattice.MaxSide)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", what, err)
	}
	if n == 0 {
		return 0, fmt.Errorf("the number of %s must be at least 1", what)
	}
	return int(n), nil
}

// ParseNumber reads a whole number from 0 to limit, in decimal digits.
func ParseNumber(text string, limit uint64) (uint64, error) {
	if digits := strings.TrimLeft(text, "-−"); digits != text && isDigits(digits) {
		return 0, failure.Input("%s is negative", Quote(text))
	}
	if !isDigits(text) {
		return 0, failure.Input("%s is not a whole number in digits", Quote(text))
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n > limit {
		return 0, failure.Input("%s is too large: the limit is %s", Quote(text), Count(limit))
	}
	return n, nil
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

var wrappers = [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}, {"(", ")"}, {"[", "]"}, {"{", "}"}}

// unwrap removes the space, quotes and brackets around text.
func unwrap(text string) string {
	text = strings.TrimFunc(text, unicode.IsSpace)
	for _, pair := range wrappers {
		if rest, ok := strings.CutPrefix(text, pair[0]); ok {
			if inner, ok := strings.CutSuffix(rest, pair[1]); ok {
				text = strings.TrimSpace(inner)
			}
		}
	}
	return text
}
