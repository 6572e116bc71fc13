// Package svg draws the few shapes that the project's pictures need.
package svg

import (
	"fmt"
	"html"
	"strings"
)

// The palette. Blue and orange stay apart under the common kinds of colour blindness.
const (
	Ink    = "#1f2328"
	Paper  = "#ffffff"
	Faint  = "#d9dee4"
	Blue   = "#0b62a4"
	Orange = "#f5a33b"
	Red    = "#a3231b"
)

// Series returns a colour for each of several sets of marks, from 0.
func Series(i int) string {
	if first := []string{Blue, Orange, Red, Ink}; i < len(first) {
		return first[i]
	}
	const goldenAngle = 137 // so that no two hues are near
	return fmt.Sprintf("hsl(%d,60%%,45%%)", (i+1)*goldenAngle%360)
}

// An Anchor says which part of a text lies at its x.
type Anchor string

// The anchors.
const (
	Start  Anchor = "start"
	Middle Anchor = "middle"
	End    Anchor = "end"
)

// A Picture is shapes in the order of drawing. The zero value is empty.
type Picture struct{ shapes strings.Builder }

// Rect draws a rectangle, with a tooltip unless that is empty.
func (p *Picture) Rect(x, y, width, height int, fill, tooltip string) {
	end := "/>"
	if tooltip != "" {
		end = "><title>" + html.EscapeString(tooltip) + "</title></rect>"
	}
	fmt.Fprintf(&p.shapes, `<rect x="%d" y="%d" width="%d" height="%d" fill="%s"%s`+"\n", x, y, width, height, fill, end)
}

// Dot draws a disc.
func (p *Picture) Dot(x, y, radius int, fill string) {
	fmt.Fprintf(&p.shapes, `<circle cx="%d" cy="%d" r="%d" fill="%s"/>`+"\n", x, y, radius, fill)
}

// Line draws a thin line.
func (p *Picture) Line(x1, y1, x2, y2 int, stroke string) {
	fmt.Fprintf(&p.shapes, `<line x1="%d" y1="%d" x2="%d" y2="%d" stroke="%s"/>`+"\n", x1, y1, x2, y2, stroke)
}

// Text writes on the baseline y. It lets the tooltip of a shape below show through.
func (p *Picture) Text(x, y int, anchor Anchor, fill, text string) {
	fmt.Fprintf(&p.shapes, `<text x="%d" y="%d" text-anchor="%s" fill="%s" pointer-events="none">%s</text>`+"\n", x, y, anchor, fill, html.EscapeString(text))
}

// Document returns the picture as a file, on its own background so that it reads
// on a dark page too.
func (p *Picture) Document(width, height int, title string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="sans-serif" font-size="12">
<title>%s</title>
<rect width="%[1]d" height="%[2]d" fill="%[4]s"/>
%s</svg>
`, width, height, html.EscapeString(title), Paper, p.shapes.String())
}
