package listing

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A CellCount is a term of a count by cells. One that is not Complete depends on the
// board, so it is marked, and a b-file leaves it out.
type CellCount struct {
	query.Count
	Positions uint64 `json:"positions"`
	Complete  bool   `json:"complete"`
}

// CountsByWidth writes a Table, CSV, JSONL or BFile.
func CountsByWidth(w io.Writer, format string, source Source[query.Count]) error {
	switch format {
	case JSONL:
		return write(w, "", source, appendJSON)
	case CSV:
		return write(w, "n,p_positions\n", source, func(line []byte, c query.Count) []byte {
			return fmt.Appendf(line, "%d,%d", c.N, c.PPositions)
		})
	case BFile:
		return write(w, "", source, func(line []byte, c query.Count) []byte {
			if c.N == 1 {
				line = append(line, "0 0\n"...) // the OEIS sequences start there, and the empty board is no position
			}
			return fmt.Appendf(line, "%d %d", c.N, c.PPositions)
		})
	default:
		return write(w, "      n      P-positions\n", source, func(line []byte, c query.Count) []byte {
			return fmt.Appendf(line, "%7d %16s", c.N, notation.Count(c.PPositions))
		})
	}
}

// CountsByCells writes a Table, CSV, JSONL or BFile.
func CountsByCells(w io.Writer, format string, source Source[CellCount]) error {
	switch format {
	case JSONL:
		return write(w, "", source, appendJSON)
	case CSV:
		return write(w, "n,p_positions,positions\n", source, func(line []byte, c CellCount) []byte {
			return fmt.Appendf(line, "%d,%d,%d", c.N, c.PPositions, c.Positions)
		})
	case BFile:
		return CountsByWidth(w, BFile, func(visit func(query.Count) error) error {
			return source(func(c CellCount) error {
				if !c.Complete {
					return nil
				}
				return visit(c.Count)
			})
		})
	default:
		return write(w, "      n      P-positions          positions\n", source, func(line []byte, c CellCount) []byte {
			line = fmt.Appendf(line, "%7d %16s %18s", c.N, notation.Count(c.PPositions), notation.Count(c.Positions))
			return markPartial(line, c.Complete)
		})
	}
}

func markPartial(line []byte, complete bool) []byte {
	if complete {
		return line
	}
	return append(line, "  in this box"...)
}

// CountsByCellsAndMoves writes a Table, CSV or JSONL. The terms past completeTo are marked.
func CountsByCellsAndMoves(w io.Writer, format string, completeTo int, source Source[query.MoveCount]) error {
	switch format {
	case JSONL:
		return write(w, "", source, func(line []byte, c query.MoveCount) []byte {
			return fmt.Appendf(line, `{"n":%d,"moves":%d,"positions":%d,"complete":%t}`, c.N, c.Moves, c.Positions, c.N <= completeTo)
		})
	case CSV:
		return write(w, "n,moves,positions,complete\n", source, func(line []byte, c query.MoveCount) []byte {
			return fmt.Appendf(line, "%d,%d,%d,%t", c.N, c.Moves, c.Positions, c.N <= completeTo)
		})
	default:
		return write(w, "      n  moves          positions\n", source, func(line []byte, c query.MoveCount) []byte {
			line = fmt.Appendf(line, "%7d %6d %18s", c.N, c.Moves, notation.Count(c.Positions))
			return markPartial(line, c.N <= completeTo)
		})
	}
}

type movesTotal struct {
	Moves     int              `json:"moves"`
	Positions uint64           `json:"positions"`
	Example   lattice.Position `json:"example"`
}

// CountsByMoves sums over the cells, and writes a Table, CSV or JSONL.
func CountsByMoves(w io.Writer, format string, source Source[query.MoveCount]) error {
	totals := sumOverCells(source)
	switch format {
	case JSONL:
		return write(w, "", totals, appendJSON)
	case CSV:
		return write(w, "moves,positions,example\n", totals, func(line []byte, t movesTotal) []byte {
			return fmt.Appendf(line, `%d,%d,"%v"`, t.Moves, t.Positions, t.Example)
		})
	default:
		return write(w, "moves          positions  cells  a smallest example\n", totals, func(line []byte, t movesTotal) []byte {
			return fmt.Appendf(line, "%5d %18s %6d  %s", t.Moves, notation.Count(t.Positions), t.Example.Cells(), t.Example.Short())
		})
	}
}

func sumOverCells(source Source[query.MoveCount]) Source[movesTotal] {
	return func(visit func(movesTotal) error) error {
		totals := map[int]movesTotal{}
		err := source(func(c query.MoveCount) error {
			total, seen := totals[c.Moves]
			if !seen {
				total = movesTotal{Moves: c.Moves, Example: c.Example}
			}
			total.Positions += c.Positions
			totals[c.Moves] = total
			return nil
		})
		if err != nil {
			return err
		}
		for _, moves := range slices.Sorted(maps.Keys(totals)) {
			if err := visit(totals[moves]); err != nil {
				return err
			}
		}
		return nil
	}
}
