// Command method draws the pictures of docs/method.md, from the real ranks and plan.
//
//	go run ./scripts/method docs/images
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/chomp-cluster/chomp/internal/chomptest/rules"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/svg"
)

// The page's example.
const (
	side      = 3
	blockSize = 4
)

// Lengths, in pixels.
const (
	cell   = 12
	pitch  = 56 // from one position to the next
	margin = 16
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: go run ./scripts/method DIRECTORY")
	}
	files, err := pictures()
	if err != nil {
		log.Fatal(err)
	}
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), []byte(text), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func pictures() (map[string]string, error) {
	box, err := lattice.NewBox(lattice.Board{Rows: side, Cols: side})
	if err != nil {
		return nil, err
	}
	return map[string]string{
		"method-ranks.svg":  drawRanks(box),
		"method-layers.svg": drawLayers(lattice.NewPlan(box, blockSize)),
	}, nil
}

// colourOf tells P-positions, those that a bite in the first row wins, and the rest.
func colourOf(position lattice.Position) string {
	const grey = "#8c959f"
	solver := rules.Solver{}
	if len(position) == 0 {
		return grey
	}
	switch moves := solver.WinningMoves(position); {
	case len(moves) == 0:
		return svg.Blue
	case moves[0][0] == 1:
		return svg.Orange
	default:
		return grey
	}
}

// drawPosition draws a position over its rank, from the top left corner of the board.
func drawPosition(p *svg.Picture, box *lattice.Box, rank uint64, x, y int) {
	position := box.Unrank(rank).Trimmed()
	colour := colourOf(position)
	for row := range side {
		for col := range side {
			fill := "#eff2f5"
			if position.Has(lattice.Move{Row: row + 1, Col: col + 1}) {
				fill = colour
			}
			p.Rect(x+col*cell, y+row*cell, cell-1, cell-1, fill, "")
		}
	}
	label := fmt.Sprint(rank)
	if colour == svg.Blue {
		label += " P"
	}
	p.Text(x+side*cell/2, y+side*cell+14, svg.Middle, svg.Ink, label)
}

// drawRanks gives each slice a line, so that equal lower rows stand in one column.
func drawRanks(box *lattice.Box) string {
	const left, top, lineHeight = 96, 40, 68
	var p svg.Picture
	p.Text(margin, top-14, svg.Start, svg.Ink, "lower rows")
	for slice := range side + 1 {
		y, ranks := top+slice*lineHeight, box.Slices(0, side, slice, slice)
		p.Text(margin, y+22, svg.Start, svg.Ink, fmt.Sprint("slice ", slice))
		for rank := ranks.Lo; rank < ranks.Hi; rank++ {
			x := left + int(rank-ranks.Lo)*pitch
			drawPosition(&p, box, rank, x, y)
			if slice == side {
				rows := append(box.Unrank(rank), 0, 0)
				p.Text(x+side*cell/2, top-14, svg.Middle, svg.Ink, fmt.Sprintf("%d,%d", rows[1], rows[2]))
			}
		}
	}
	return p.Document(left+int(box.Size(side-1, side))*pitch, top+(side+1)*lineHeight, "The positions of 3x3, in rank order")
}

// drawLayers gives each layer a line, and joins each block to those that it waits for.
func drawLayers(plan *lattice.Plan) string {
	const left, lineHeight, height, slot = 80, 96, 66, (blockSize + 1) * pitch
	type place struct{ middle, top int }
	inLayer := map[int]int{}
	for block := range plan.BlocksIn(plan.Ranks()) {
		inLayer[plan.Layer(block)]++
	}
	var p svg.Picture
	places, drawn := map[string]place{}, map[int]int{}
	for block := range plan.BlocksIn(plan.Ranks()) {
		layer, ranks := plan.Layer(block), plan.BlockRanks(block)
		at := place{left + slot + (2*drawn[layer]+1-inLayer[layer])*slot/2, margin + (layer-1)*lineHeight}
		places[block.String()] = at
		drawn[layer]++

		width := int(ranks.Len()) * pitch
		x := at.middle - width/2
		p.Rect(x-1, at.top-1, width+2, height+2, svg.Ink, "")
		p.Rect(x, at.top, width, height, svg.Paper, "")
		for i := range ranks.Len() {
			drawPosition(&p, plan.Box, ranks.Lo+i, x+int(i)*pitch+(pitch-side*cell)/2, at.top+8)
		}
		for _, rank := range plan.Prerequisites(block) {
			before := places[plan.BlockAt(rank).String()]
			p.Line(before.middle, before.top+height, at.middle, at.top, svg.Ink)
		}
	}
	for i := range plan.Layers() {
		p.Text(margin, margin+i*lineHeight+height/2, svg.Start, svg.Ink, fmt.Sprint("layer ", i+1))
	}
	return p.Document(left+2*slot, plan.Layers()*lineHeight, "The blocks of 3x3, in layers")
}
