package listing

import (
	"fmt"
	"io"
	"strconv"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
	"github.com/chomp-cluster/chomp/internal/text/svg"
)

// The plot's layout, in pixels.
const (
	plotLeft   = 64
	plotTop    = 56
	plotWidth  = 720
	plotHeight = 400
	plotMargin = 48
	plotBottom = plotTop + plotHeight
	keyLine    = 15
)

// Plot draws the P-positions of a board that have the same lower rows: the second row
// across, and the first less the second upwards. It writes nothing if the source fails.
func Plot(w io.Writer, board lattice.Board, lower lattice.Position, source Source[lattice.Position]) error {
	var points []point
	err := source(func(p lattice.Position) error {
		second := p[1:].Bounds().Cols
		points = append(points, point{second, p[0] - second})
		return nil
	})
	if err != nil {
		return err
	}
	found := notation.Plural(uint64(len(points)), "P-position")
	return scatter{
		title:    fmt.Sprintf("%s inside %v with the lower rows %s", found, board, notation.Format(orZero(lower))),
		across:   "second row",
		up:       "first row less second",
		leftmost: lower.Bounds().Cols,
		groups:   []group{{points: points}},
	}.write(w)
}

// A scatter is dots between two axes.
type scatter struct {
	title, across, up string
	leftmost          int
	groups            []group
}

// A group has a colour, and a line in the key if it has a name.
type group struct {
	name   string
	points []point
}

type point struct{ x, y int }

func (s scatter) write(w io.Writer) error {
	var most point
	for _, g := range s.groups {
		for _, p := range g.points {
			most = point{max(most.x, p.x), max(most.y, p.y)}
		}
	}
	across := newAxis(s.leftmost, most.x, plotWidth)
	up := newAxis(0, most.y, plotHeight)
	var picture svg.Picture
	s.drawAxes(&picture, across, up)
	for i, g := range s.groups {
		colour := svg.Series(i)
		drawn := map[point]bool{} // so that the size follows the picture, and not the board
		for _, p := range g.points {
			dot := point{plotLeft + across.pixel(p.x), plotBottom - up.pixel(p.y)}
			if !drawn[dot] {
				drawn[dot] = true
				picture.Dot(dot.x, dot.y, 2, colour)
			}
		}
		if g.name != "" {
			y := plotTop + 8 + i*keyLine
			picture.Rect(plotLeft+8, y, 10, 10, colour, "")
			picture.Text(plotLeft+23, y+9, svg.Start, svg.Ink, g.name)
		}
	}
	_, err := io.WriteString(w, picture.Document(plotLeft+plotWidth+plotMargin, plotBottom+plotMargin, s.title))
	return err
}

func (s scatter) drawAxes(picture *svg.Picture, across, up axis) {
	picture.Text(plotLeft, 20, svg.Start, svg.Ink, s.title)
	picture.Text(plotLeft, plotTop-12, svg.Start, svg.Ink, s.up)
	picture.Text(plotLeft+plotWidth/2, plotBottom+36, svg.Middle, svg.Ink, s.across)
	for value := across.least; value <= across.most; value += across.step {
		picture.Rect(plotLeft+across.pixel(value), plotTop, 1, plotHeight, svg.Faint, "")
		picture.Text(plotLeft+across.pixel(value), plotBottom+18, svg.Middle, svg.Ink, strconv.Itoa(value))
	}
	for value := up.least; value <= up.most; value += up.step {
		picture.Rect(plotLeft, plotBottom-up.pixel(value), plotWidth, 1, svg.Faint, "")
		picture.Text(plotLeft-8, plotBottom-up.pixel(value)+4, svg.End, svg.Ink, strconv.Itoa(value))
	}
}

// An axis runs between round numbers, with a mark at every step.
type axis struct{ least, most, step, pixels int }

func newAxis(least, most, pixels int) axis {
	const mostSteps = 10
	most = max(most, least+1)
	for power := 1; ; power *= 10 {
		for _, step := range []int{power, 2 * power, 5 * power} {
			if most-least <= mostSteps*step {
				return axis{least / step * step, (most + step - 1) / step * step, step, pixels}
			}
		}
	}
}

func (a axis) pixel(value int) int { return (value - a.least) * a.pixels / (a.most - a.least) }
