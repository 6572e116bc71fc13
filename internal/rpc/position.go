package rpc

import (
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// putPosition leaves the rows of a solid empty, so that a server which knows of none refuses.
func putPosition(p lattice.Position) *pb.Position {
	if !p.IsSolid() {
		return &pb.Position{Rows: PutRows(p)}
	}
	rows := p.Heights()
	return &pb.Position{Heights: PutRows(slices.Concat(rows...)), BaseCols: uint32(len(rows[0]))}
}

// position converts a received one. It does not check it, but a malformed solid is empty.
func position(p *pb.Position) lattice.Position {
	heights, cols := Rows(p.GetHeights()), Int(p.GetBaseCols())
	switch {
	case len(heights) == 0:
		return Rows(p.GetRows())
	case cols == 0 || len(heights)%cols != 0 || len(p.GetRows()) > 0:
		return nil
	}
	return lattice.SolidOf(len(heights)/cols, cols, heights)
}

func putMoves(moves []lattice.Move) []*pb.Move {
	return Map(moves, func(m lattice.Move) *pb.Move {
		return &pb.Move{Row: uint32(m.Row), Col: uint32(m.Col), Cell: putSides(m.Cell)}
	})
}

func moves(received []*pb.Move) []lattice.Move {
	return Map(received, func(m *pb.Move) lattice.Move {
		return lattice.Move{Row: Int(m.GetRow()), Col: Int(m.GetCol()), Cell: sides(m.GetCell())}
	})
}

// putSides converts the sides of a box of three dimensions, or a cell of one, for sending.
func putSides(s lattice.Sides) []uint32 {
	if s == (lattice.Sides{}) {
		return nil
	}
	return PutRows(s[:])
}

// sides converts received ones. Unless there are none or three, Board.Check refuses them.
func sides(received []uint32) (s lattice.Sides) {
	if len(received) > len(s) {
		received = received[:1]
	}
	copy(s[:], Rows(received))
	return s
}
