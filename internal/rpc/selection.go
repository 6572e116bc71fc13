package rpc

import (
	"github.com/chomp-cluster/chomp/internal/query"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// A selectionMessage has a board, and perhaps a pattern.
type selectionMessage interface {
	boardMessage
	GetPattern() *pb.Pattern
}

// selection converts a received one. It does not check it.
func selection(message selectionMessage) query.Selection {
	p := message.GetPattern()
	pattern := query.Pattern{Rows: Map(p.GetRows(), span), Closed: p.GetClosed(), Cells: span(p.GetCells())}
	return query.Selection{Board: Board(message), Pattern: pattern}
}

func span(s *pb.Span) query.Span { return query.Span{Least: Int(s.GetLeast()), Most: Int(s.GetMost())} }

func putSpan(s query.Span) *pb.Span { return &pb.Span{Least: uint32(s.Least), Most: uint32(s.Most)} }

func putPattern(p query.Pattern) *pb.Pattern {
	return &pb.Pattern{Rows: Map(p.Rows, putSpan), Closed: p.Closed, Cells: putSpan(p.Cells)}
}

func countsRequest(s query.Selection, by query.Measure) *pb.CountsRequest {
	rows, cols := sidesToAsk(s.Board)
	return &pb.CountsRequest{
		Rows: rows, Cols: cols, Shape: PutShape(s.Board), Sides: PutSides(s.Board.Sides), Cells: uint32(s.Board.Cells),
		Pattern: putPattern(s.Pattern), By: string(by), Progress: true,
	}
}
