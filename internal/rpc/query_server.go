package rpc

import (
	"context"
	"sync"

	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// MaxBatch is the most positions in one Answer call over gRPC.
const MaxBatch = 1024

// RegisterQuery serves a database as the gRPC Query service.
func RegisterQuery(registrar grpc.ServiceRegistrar, lender query.Lender) {
	pb.RegisterQueryServer(registrar, &queryServer{lender: lender})
}

type queryServer struct {
	pb.UnimplementedQueryServer
	lender query.Lender
}

func (s *queryServer) Answer(ctx context.Context, request *pb.AnswerRequest) (*pb.AnswerResponse, error) {
	if n := len(request.GetPositions()); n > MaxBatch {
		return nil, PutError(failure.Input("%d positions in one call, and the limit is %d", n, MaxBatch))
	}
	positions := Map(request.GetPositions(), position)
	var results []query.Result
	var disputed string
	err := s.lender.Lend(allowed(ctx), func(ctx context.Context, db query.Database) (err error) {
		results, err = db.Answer(ctx, positions)
		disputed = db.Health().Disputed
		return err
	})
	if err != nil {
		return nil, PutError(err)
	}
	return &pb.AnswerResponse{Disputed: disputed, Results: Map(results, func(r query.Result) *pb.Result {
		fault := status.Convert(PutError(r.Err))
		return &pb.Result{
			Outcome: string(r.Outcome), WinningMoves: putMoves(r.WinningMoves), ErrorCode: uint32(fault.Code()), Error: fault.Message(),
		}
	})}, nil
}

func (s *queryServer) Openings(request *pb.OpeningsRequest, stream pb.Query_OpeningsServer) error {
	return s.stream(stream, func(ctx context.Context, db query.Database) error {
		return db.Openings(ctx, Int(request.GetMin()), func(o query.Opening) error {
			return stream.Send(&pb.OpeningsResponse{
				Rows: uint32(o.Rows), Cols: uint32(o.Cols), Sides: putSides(o.Sides), WinningMoves: putMoves(o.WinningMoves),
			})
		})
	})
}

func (s *queryServer) Counts(request *pb.CountsRequest, stream pb.Query_CountsServer) error {
	passed := progressOf(request, func(positions uint64) error { return stream.Send(&pb.CountsResponse{Passed: positions}) })
	return s.stream(stream, func(ctx context.Context, db query.Database) error {
		return db.Counts(ctx, selection(request), query.Measure(request.GetBy()), passed, func(c query.Count) error {
			return stream.Send(&pb.CountsResponse{N: uint64(c.N), PPositions: c.PPositions, Matched: true})
		})
	})
}

func (s *queryServer) MoveCounts(moveRequest *pb.MoveCountsRequest, stream pb.Query_MoveCountsServer) error {
	request := moveRequest.GetCounts()
	passed := progressOf(request, func(positions uint64) error { return stream.Send(&pb.MoveCountsResponse{Passed: positions}) })
	return s.stream(stream, func(ctx context.Context, db query.Database) error {
		return db.MoveCounts(ctx, selection(request), query.Measure(request.GetBy()), passed, func(c query.MoveCount) error {
			response := &pb.MoveCountsResponse{N: uint32(c.N), Moves: uint32(c.Moves), Positions: c.Positions}
			if c.Example != nil {
				response.Example = putPosition(c.Example)
			}
			return stream.Send(response)
		})
	})
}

// progressOf lets any goroutine send progress, if the request asks for it.
func progressOf(request *pb.CountsRequest, send func(positions uint64) error) func(uint64) {
	var sending sync.Mutex
	return func(positions uint64) {
		sending.Lock()
		defer sending.Unlock()
		if request.GetProgress() {
			_ = send(positions) // a broken stream also ends its context
		}
	}
}

func (s *queryServer) Export(request *pb.ExportRequest, stream pb.Query_ExportServer) error {
	const rowsPerMessage = 1 << 14
	message, rows := &pb.ExportResponse{}, 0
	send := func(p lattice.Position) error {
		message.Positions = append(message.Positions, putPosition(p))
		rows += len(p)
		if rows < rowsPerMessage {
			return nil
		}
		full := message
		message, rows = &pb.ExportResponse{}, 0
		return stream.Send(full)
	}
	selected := selection(request)
	if lower := request.GetLower(); lower != nil {
		selected.Pattern = query.LowerPattern(Rows(lower.GetRows()))
	}
	err := s.stream(stream, func(ctx context.Context, db query.Database) error { return db.Export(ctx, selected, send) })
	if err != nil {
		return err
	}
	return stream.Send(message)
}

func (s *queryServer) Status(ctx context.Context, request *pb.StatusRequest) (*pb.StatusResponse, error) {
	if request.GetWatching() {
		ctx = Watching(ctx)
	}
	var st query.Status
	err := s.lender.Lend(ctx, func(ctx context.Context, db query.Database) (err error) {
		st, err = db.Status(ctx)
		return err
	})
	if err != nil {
		return nil, PutError(err)
	}
	return putStatus(st)
}

// stream answers a question whose answer comes in many messages.
func (s *queryServer) stream(stream grpc.ServerStream, ask func(context.Context, query.Database) error) error {
	return PutError(s.lender.Lend(allowed(stream.Context()), func(ctx context.Context, db query.Database) error {
		if db.Health().Disputed != "" {
			_ = stream.SetHeader(metadata.Pairs("chomp-disputed", "true")) // nothing has been sent yet
		}
		return ask(ctx, db)
	}))
}
