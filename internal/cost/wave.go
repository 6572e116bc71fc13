package cost

import (
	"math"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/sieve"
)

// Seconds on the reference machine, for a board of three dimensions or by cells.
const (
	waveSecondsPerPosition = 1.0e-9
	waveSecondsPerP        = 45e-9
	waveSecondsPerTable    = 8e-6 // to compile its lifts
)

// waveDensity is density for a board without rows. It is a fit to the solved ones.
func waveDensity(box *lattice.Box) float64 {
	cells, sides := float64(box.MostCells()), box.Sides.Sorted()
	switch {
	case box.Cells > 0:
		return min(1, 1.6/cells)
	case sides[0] == 1:
		return min(1, 3/cells)
	case sides[1] == 2:
		return min(2/cells, 6/math.Pow(float64(sides[2]), 2))
	case sides[0] == 2:
		return 2 / cells
	}
	return math.Sqrt(float64(sides[0]*sides[1])) / cells
}

// addWave costs a board without rows. Its blocks read nothing, whatever their size.
func (c *Cost) addWave(box *lattice.Box) {
	c.Seconds = float64(box.Positions())*(waveSecondsPerPosition+density(box)*waveSecondsPerP) + box.Tables()*waveSecondsPerTable
	c.pathSeconds = c.Seconds
	c.lanes = sieve.Lanes(box)
	shared, lane := sieve.WaveMemory(box)
	c.sharedBytes = shared + shared/10 + segmentCopies*c.SegmentBytes // garbage gathers in proportion
	c.threadBytes = lane
	c.sourceBytes = 2 * c.SegmentBytes
}
