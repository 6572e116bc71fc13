package rpc

import (
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// A selectionMessage has a rectangle's sides, or else a shape, three sides or a number of cells.
type selectionMessage interface {
	GetRows() uint32
	GetCols() uint32
	GetShape() []uint32
	GetSides() []uint32
	GetCells() uint32
	GetPattern() *pb.Pattern
}

// selection converts a received one. It does not check it.
func selection(m selectionMessage) query.Selection {
	board := lattice.Board{Rows: Int(m.GetRows()), Cols: Int(m.GetCols()), Sides: sides(m.GetSides()), Cells: Int(m.GetCells())}
	if shape := m.GetShape(); len(shape) > 0 {
		board = lattice.BoardOf(Rows(shape))
	}
	p := m.GetPattern()
	pattern := query.Pattern{Rows: Map(p.GetRows(), span), Closed: p.GetClosed(), Cells: span(p.GetCells())}
	return query.Selection{Board: board, Pattern: pattern}
}

func span(s *pb.Span) query.Span { return query.Span{Least: Int(s.GetLeast()), Most: Int(s.GetMost())} }

func putSpan(s query.Span) *pb.Span { return &pb.Span{Least: uint32(s.Least), Most: uint32(s.Most)} }

// exportRequest has rows and cols only for a rectangle, so that a server which knows of no other board refuses.
func exportRequest(s query.Selection) *pb.ExportRequest {
	request := &pb.ExportRequest{
		Shape: PutRows(s.Board.Shape.Position()), Sides: putSides(s.Board.Sides), Cells: uint32(s.Board.Cells),
		Pattern: &pb.Pattern{Rows: Map(s.Pattern.Rows, putSpan), Closed: s.Pattern.Closed, Cells: putSpan(s.Pattern.Cells)},
	}
	if s.Board.IsRectangle() {
		request.Rows, request.Cols = uint32(s.Board.Rows), uint32(s.Board.Cols)
	}
	return request
}

func countsRequest(s query.Selection, by query.Measure) *pb.CountsRequest {
	r := exportRequest(s)
	return &pb.CountsRequest{
		Rows: r.Rows, Cols: r.Cols, Shape: r.Shape, Sides: r.Sides, Cells: r.Cells, Pattern: r.Pattern, By: string(by), Progress: true,
	}
}
