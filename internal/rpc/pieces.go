package rpc

import (
	"context"
	"errors"
	"fmt"

	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// PieceBytes keeps a message well under gRPC's limit of 4 MiB.
const PieceBytes = 1 << 20

// SendSegment passes a segment in memory to send in pieces.
func SendSegment(s *segment.Segment, send func(*pb.Piece) error) error {
	total := s.Bytes
	for rest := s.Encoded(); len(rest) > 0; total = 0 {
		n := min(len(rest), PieceBytes)
		if err := send(&pb.Piece{Total: total, Data: rest[:n]}); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

// ServeSegment answers a Fetch. The segment is checked before any of it is sent.
func ServeSegment(s *segment.Segment, stream pb.Segments_FetchServer) error {
	loaded, err := s.Load(stream.Context())
	if err != nil {
		return err
	}
	return SendSegment(loaded, func(piece *pb.Piece) error { return stream.Send(&pb.FetchResponse{Piece: piece}) })
}

// An Assembly puts the pieces of an expected segment together.
type Assembly struct {
	Want    segment.Info
	Origin  string // the sender, for errors
	encoded []byte
}

// Add takes the next piece. After the last, it returns the segment, decoded in
// full and held against Want.
func (a *Assembly) Add(ctx context.Context, piece *pb.Piece) (*segment.Segment, error) {
	if a.encoded == nil {
		// Two workers' copies differ in length only by the producer's name.
		total := piece.GetTotal()
		if total == 0 || total > min(a.Want.Bytes+segment.MaxProducer, segment.MaxBytes) {
			return nil, fmt.Errorf("%s announced %d bytes for segment %v, which has %d", a.Origin, total, a.Want.Range, a.Want.Bytes)
		}
		a.encoded = make([]byte, 0, total)
	}
	if n := len(piece.GetData()); n == 0 || n > cap(a.encoded)-len(a.encoded) {
		return nil, fmt.Errorf("%s sent a piece that does not fit segment %v", a.Origin, a.Want.Range)
	}
	a.encoded = append(a.encoded, piece.GetData()...)
	if len(a.encoded) < cap(a.encoded) {
		return nil, nil
	}
	s, err := segment.Parse(a.encoded, a.Origin)
	if err == nil && !s.Agrees(a.Want) {
		return nil, fmt.Errorf("%s sent a segment that is not the one on record for %v", a.Origin, a.Want.Range)
	} else if err == nil {
		err = s.Verify(ctx)
	}
	if err != nil {
		return nil, errors.New(err.Error()) // a bad copy in transit is not damage to a database
	}
	return s, nil
}
