package lattice

import (
	"fmt"
	"math"
	"math/big"
)

// The sizes of the boards that are diagrams come from formulas, so that one can be priced,
// or refused, before its tables are built.

// widthStarts returns, for each width from 0 to one past the board's, how many ranks have a
// first chain that is shorter. It reports false if they do not fit 63 bits.
func widthStarts(b Board) ([]uint64, bool) {
	if logRanks(b) > 20 {
		return nil, false
	} else if b.Cells > 0 {
		return startsByCells(b.Cells)
	}
	// MacMahon's product, one height after another.
	starts, count := []uint64{0, 1}, big.NewInt(1)
	var above, below, factor big.Int
	for height := 1; height <= b.Sides[2]; height++ {
		above.Set(count)
		below.SetInt64(1)
		for row := range b.Sides[0] {
			above.Mul(&above, factor.SetInt64(int64(height+row+b.Sides[1])))
			below.Mul(&below, factor.SetInt64(int64(height+row)))
		}
		if !count.Quo(&above, &below).IsInt64() {
			return nil, false
		}
		starts = append(starts, count.Uint64())
	}
	return starts, true
}

func startsByCells(cells int) ([]uint64, bool) {
	starts := []uint64{0, 1}
	exactly := make([]uint64, cells+1) // the positions of each number of cells, up to this width
	exactly[0] = 1
	for width := 1; width <= cells; width++ {
		var total uint64
		for n := range exactly {
			if n >= width {
				exactly[n] += exactly[n-width]
			}
			if total += exactly[n]; total > math.MaxInt64 {
				return nil, false
			}
		}
		starts = append(starts, total)
	}
	return starts, true
}

// logRanks returns about the decimal logarithm of the ranks of a board that is no shape.
func logRanks(b Board) float64 {
	logFactorial := func(n int) float64 {
		log, _ := math.Lgamma(float64(n + 1))
		return log / math.Ln10
	}
	if n := float64(b.Cells); n > 0 { // Hardy and Ramanujan's estimate, summed
		return math.Pi*math.Sqrt(2*n/3)/math.Ln10 - math.Log10(2*math.Pi*math.Sqrt(2*n))
	}
	sides := Sides{1, b.Rows, b.Cols}
	if b.IsSolid() {
		sides = b.Sides.Sorted()
	}
	var log float64
	for row := range sides[0] {
		log += logFactorial(row+sides[1]+sides[2]) + logFactorial(row) - logFactorial(row+sides[1]) - logFactorial(row+sides[2])
	}
	return log
}

// roughCount gives the positions of a board that is no shape to two figures, however many.
func roughCount(b Board) string {
	exponent, fraction := math.Modf(logRanks(b))
	return fmt.Sprintf("%.1fe%.0f", math.Pow(10, fraction), exponent)
}

// Tables returns about how many tables the diagram of a board has.
func (b *Box) Tables() float64 {
	switch {
	case b.Cells > 0:
		return float64(b.Cells*b.Cells) / 2
	case !b.IsSolid():
		return float64(b.rows.Cells())
	}
	// The caps of a place never rise from column to column. In the first row those that are
	// left are all equal, and in the last those that are passed are forgotten.
	falling := func(caps int) float64 { return math.Pow(10, logRanks(Board{Rows: caps, Cols: b.Sides[2]})) }
	rows, cols := b.Sides[0], b.Sides[1]
	if rows == 1 {
		return float64(b.Sides.Cells())
	}
	tables := float64((rows-2)*cols) * falling(cols)
	for col := range cols {
		tables += falling(min(col+2, cols)) + falling(cols-col)
	}
	return tables
}
