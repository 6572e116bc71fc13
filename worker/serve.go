package worker

import (
	"context"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/rpc"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	servingSlots = 8
	// slotWait is well within a reader's patience, so that busy is not taken for dead.
	slotWait = peerIdle / 3
)

// service serves the worker's segments to its peers.
type service struct {
	pb.UnimplementedSegmentsServer
	w *worker
}

// Fetch implements the RPC.
func (svc *service) Fetch(request *pb.FetchRequest, stream pb.Segments_FetchServer) error {
	w, ranks := svc.w, rpc.Range(request.GetRange())
	folder := w.data.Load()
	if folder == nil || folder.Identity().Search != request.GetSearchId() {
		return status.Error(codes.FailedPrecondition, "this worker has no data of that search")
	}
	waiting, cancel := context.WithTimeout(stream.Context(), slotWait)
	defer cancel()
	err := w.serving.Pass(waiting, func() error {
		s, err := folder.Find(stream.Context(), ranks.Lo)
		if err != nil {
			return err
		} else if s.Range != ranks {
			return failure.NotSolved("there is no segment %v", ranks)
		}
		return rpc.ServeSegment(s, stream)
	})
	if errors.Is(err, failure.ErrDamaged) {
		w.discard(ranks, err)
	}
	return rpc.PutError(err)
}

// discard gives up a damaged segment, and tells the coordinator.
func (w *worker) discard(ranks lattice.Range, cause error) {
	w.Log.Warn("discarding a damaged segment", "error", cause)
	w.data.Load().Discard(ranks)
	if current := w.current.Load(); current != nil {
		current.reports.lose(ranks)
	}
}

// relay sends a segment to the coordinator, which asks again if it does not come.
func (s *session) relay(ranks lattice.Range) {
	held, found := s.folder.At(ranks.Lo)
	if !found || held.Range != ranks {
		return // it has just been handed over, or reported lost
	}
	_ = s.serving.Pass(s.linked, func() error {
		loaded, err := held.Load(s.linked)
		if errors.Is(err, failure.ErrDamaged) {
			s.discard(ranks, err)
		}
		if err != nil {
			return err
		}
		stream, err := pb.NewCoordinatorClient(s.conn).Relay(s.linked)
		if err != nil {
			return err
		}
		_ = rpc.SendSegment(loaded, func(piece *pb.Piece) error { // CloseAndRecv gives the reason
			return stream.Send(&pb.RelayRequest{SearchId: s.search.Search, WorkerId: s.id, Range: rpc.PutRange(ranks), Piece: piece})
		})
		_, err = stream.CloseAndRecv()
		return err
	})
}
