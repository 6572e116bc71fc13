package rulecheck

import "slices"

// SquareRanks returns how many ranks, from 0, may have their mirror images in the box.
// In a rectangle they all have.
func (b *Box) SquareRanks() uint64 {
	square := b.all
	if b.Rows != nil {
		square.most = min(square.most, len(b.Rows))
	} else if b.Sides[0] != b.Sides[1] {
		square.most = min(square.most, b.Sides[1])
	}
	return square.count()
}

// mirror returns a mirror image of a position that lies in the box, or nil. Where there are two
// mirrors to use, pick chooses.
func (b *Box) mirror(stacks []int, pick bool) []int {
	if !b.isSolid() {
		return b.transpose(stacks)
	}
	rows, cols := b.Sides[0], b.Sides[1]
	squareBase := rows == cols || rows < cols && stacks[rows] == 0
	lowEnough := stacks[0] <= cols && cols <= b.Sides[2]
	var image []int
	switch {
	case lowEnough && (pick || !squareBase):
		for row := range slices.Chunk(stacks, cols) {
			image = append(image, columnsOf(row, cols)...)
		}
	case squareBase:
		image = make([]int, len(stacks))
		for row := range rows {
			for col := range rows {
				image[row*cols+col] = stacks[col*cols+row]
			}
		}
	}
	return image
}

// transpose returns the columns of some rows, or nil if they do not lie in the box.
func (b *Box) transpose(rows []int) []int {
	if b.Cells > 0 {
		return columnsOf(rows, rows[0])
	} else if rows[0] > len(b.Rows) {
		return nil
	}
	columns := columnsOf(rows, rows[0])
	for row, length := range columns {
		if length > b.Rows[row] {
			return nil
		}
	}
	return columns
}

// columnsOf returns the first n columns of some rows.
func columnsOf(rows []int, n int) []int {
	columns := make([]int, n)
	for _, length := range rows {
		for col := range length {
			columns[col]++
		}
	}
	return columns
}
