// Package listing streams openings, counts and positions in the formats that
// people and programs read.
package listing

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// The formats. Each listing takes some of them.
const (
	Table   = "table"
	CSV     = "csv"
	JSONL   = "jsonl"
	BFile   = "bfile"
	SVG     = "svg"
	Parquet = "parquet"
)

// A Source visits the items of a listing.
type Source[T any] func(visit func(T) error) error

// write streams a header and a line for each item. If the source fails before its
// first item, nothing is written.
func write[T any](w io.Writer, header string, source Source[T], appendLine func([]byte, T) []byte) error {
	out := bufio.NewWriterSize(w, 64<<10)
	line := []byte(header)
	err := source(func(item T) error {
		line = append(appendLine(line, item), '\n')
		_, err := out.Write(line)
		line = line[:0]
		return err
	})
	if err == nil {
		_, err = out.Write(line)
	}
	flushErr := out.Flush()
	if errors.Is(err, flushErr) { // a failed write fails the flush too
		return err
	}
	return errors.Join(err, flushErr)
}

func appendJSON[T query.Opening | query.Count | CellCount | movesTotal | bite](line []byte, item T) []byte {
	object, _ := json.Marshal(item) // these types always marshal
	return append(line, object...)
}

// Openings writes a Table, CSV or JSONL.
func Openings(w io.Writer, format string, source Source[query.Opening]) error {
	switch format {
	case JSONL:
		return write(w, "", source, appendJSON)
	case CSV:
		// A spreadsheet would take (2,100) for a negative number, and 2:10 for a time.
		return write(w, "rows,cols,winning_moves\n", source, func(line []byte, o query.Opening) []byte {
			return fmt.Appendf(line, "%d,%d,%s", o.Rows, o.Cols, joinMoves(cellName, o.WinningMoves))
		})
	default:
		return write(w, "board      winning openings\n", source, func(line []byte, o query.Opening) []byte {
			return fmt.Appendf(line, "%-10v %s", o.Board, Moves(o.WinningMoves))
		})
	}
}

// Moves writes a list as "(4,9) (5,6)", or "none".
func Moves(moves []lattice.Move) string { return joinMoves(lattice.Move.String, moves) }

// cellName writes a move as r4c9, or r2c2h9.
func cellName(m lattice.Move) string {
	if m.IsSolid() {
		return fmt.Sprintf("r%dc%dh%d", m.Cell[0], m.Cell[1], m.Cell[2])
	}
	return fmt.Sprintf("r%dc%d", m.Row, m.Col)
}

func joinMoves(text func(lattice.Move) string, moves []lattice.Move) string {
	words := make([]string, len(moves))
	for i, m := range moves {
		words[i] = text(m)
	}
	return cmp.Or(strings.Join(words, " "), "none")
}

// Positions writes JSONL, or CSV or Parquet with a column for each of so many rows. In a style
// of counts, those have a column for each height, and JSONL gains "counts".
func Positions(w io.Writer, format string, style notation.Style, rows int, source Source[lattice.Position]) error {
	if format == Parquet {
		return writeParquet(w, columnNames(style, rows), style.Fill, source)
	}
	numbers := make([]int, rows)
	if format == JSONL {
		return write(w, "", source, func(line []byte, p lattice.Position) []byte {
			line = appendRows(append(line, `{"position":[`...), p)
			if style != notation.Rows {
				style.Fill(numbers, p)
				line = appendRows(append(line, `],"counts":[`...), numbers)
			}
			return append(line, "]}"...)
		})
	}
	return write(w, strings.Join(columnNames(style, rows), ",")+"\n", source, func(line []byte, p lattice.Position) []byte {
		style.Fill(numbers, p)
		return appendRows(line, numbers)
	})
}

func columnNames(style notation.Style, rows int) []string {
	name := "height"
	if style == notation.Rows {
		name = "row"
	}
	names := make([]string, rows)
	for i := range names {
		names[i] = name + strconv.Itoa(i+1)
	}
	if style == notation.CountsTallestFirst {
		slices.Reverse(names)
	}
	return names
}

func appendRows(line []byte, p lattice.Position) []byte {
	for i, length := range p {
		if i > 0 {
			line = append(line, ',')
		}
		line = strconv.AppendInt(line, int64(length), 10)
	}
	return line
}
