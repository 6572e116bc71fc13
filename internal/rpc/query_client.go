package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	statusTimeout = 20 * time.Second

	// maxBatchRows keeps a request of very tall positions under gRPC's limit.
	maxBatchRows = lattice.MaxSide
)

// A Client is the Database of a server.
type Client struct {
	name   string
	conn   *grpc.ClientConn
	stub   pb.QueryClient
	health atomic.Pointer[query.Health]
}

// Dial connects to a server, and fails unless it answers.
func Dial(ctx context.Context, address string, secret *Secret) (*Client, error) {
	if _, err := CheckAddress(address); err != nil {
		return nil, err
	}
	client, err := NewClient(ctx, address, TCP(address), secret)
	if err != nil {
		if mismatch := TokenMismatch(ctx, address, TCP(address), secret); mismatch != nil {
			return nil, mismatch
		}
		return nil, err
	}
	return client, nil
}

// DialToRead is Dial for those who only ask. With no token, they may be calling either
// serve, which speaks plain text, or their own coordinator.
func DialToRead(ctx context.Context, address string, token *Secret) (*Client, error) {
	client, err := Dial(ctx, address, token)
	if loopback, _ := CheckAddress(address); !loopback || !errors.Is(err, errAnotherUser) {
		return client, err
	}
	own, err := token.OrOwn()
	if err != nil {
		return nil, err
	}
	return Dial(ctx, address, own)
}

// NewClient is Dial for any kind of connection. Errors call the server name.
func NewClient(ctx context.Context, name string, dial Dialer, secret *Secret) (*Client, error) {
	conn, err := Connect(dial, secret)
	if err != nil {
		return nil, err
	}
	client := &Client{name: name, conn: conn, stub: pb.NewQueryClient(conn)}
	if _, err := client.Status(ctx); err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	return client, nil
}

// Close implements Database.
func (c *Client) Close() error { return c.conn.Close() }

func (c *Client) explain(err error) error {
	if status.Code(err) == codes.Unimplemented {
		return fmt.Errorf("%s cannot answer this, and may run an earlier release of chomp: %w", c.name, Error(err))
	}
	if code := status.Code(err); code == codes.Unavailable || code == codes.DeadlineExceeded {
		return fmt.Errorf("%w from %s: %w", query.ErrNoAnswer, c.name, Error(err))
	}
	return Error(err)
}

// Answer implements Database.
func (c *Client) Answer(ctx context.Context, positions []lattice.Position) ([]query.Result, error) {
	var results []query.Result
	for len(results) < len(positions) {
		request, rows := &pb.AnswerRequest{}, 0
		for _, p := range positions[len(results):] {
			rows += len(p)
			if len(request.Positions) == MaxBatch || len(request.Positions) > 0 && rows > maxBatchRows {
				break
			}
			request.Positions = append(request.Positions, putPosition(p))
		}
		response, err := c.stub.Answer(putAllowed(ctx), request)
		if err != nil {
			return nil, c.explain(err)
		} else if len(response.GetResults()) != len(request.Positions) {
			return nil, fmt.Errorf("%s gave %d results for %d positions", c.name, len(response.GetResults()), len(request.Positions))
		}
		for _, r := range response.GetResults() {
			result := query.Result{Err: Error(status.Error(codes.Code(r.GetErrorCode()), r.GetError()))}
			if result.Err == nil {
				result.Answer = query.Answer{
					Position: positions[len(results)].Trimmed(), Outcome: query.Outcome(r.GetOutcome()),
					WinningMoves: moves(r.GetWinningMoves()), Disputed: response.GetDisputed(),
				}
			}
			results = append(results, result)
		}
	}
	return results, nil
}

// Openings implements Database.
func (c *Client) Openings(ctx context.Context, fewest int, visit func(query.Opening) error) error {
	request := &pb.OpeningsRequest{Min: uint32(min(max(fewest, 0), lattice.MaxSide))}
	return receive(ctx, c, c.stub.Openings, request, func(o *pb.OpeningsResponse) error {
		board := lattice.Board{Rows: Int(o.GetRows()), Cols: Int(o.GetCols()), Sides: sides(o.GetSides())}
		return visit(query.Opening{Board: board, WinningMoves: moves(o.GetWinningMoves())})
	})
}

// Counts implements Database.
func (c *Client) Counts(
	ctx context.Context, s query.Selection, by query.Measure, passed func(uint64), visit func(query.Count) error,
) error {
	return receive(ctx, c, c.stub.Counts, countsRequest(s, by), func(r *pb.CountsResponse) error {
		if r.GetN() == 0 {
			passed(r.GetPassed())
			return nil
		}
		if !r.GetMatched() && !s.Pattern.IsAll() {
			return fmt.Errorf("%s runs an earlier release of chomp, which cannot keep to a pattern", c.name)
		}
		return visit(query.Count{N: int(r.GetN()), PPositions: r.GetPPositions()})
	})
}

// MoveCounts implements Database.
func (c *Client) MoveCounts(
	ctx context.Context, s query.Selection, by query.Measure, passed func(uint64), visit func(query.MoveCount) error,
) error {
	return receive(ctx, c, c.stub.MoveCounts, &pb.MoveCountsRequest{Counts: countsRequest(s, by)}, func(r *pb.MoveCountsResponse) error {
		if r.GetN() == 0 {
			passed(r.GetPassed())
			return nil
		}
		count := query.MoveCount{N: Int(r.GetN()), Moves: Int(r.GetMoves()), Positions: r.GetPositions()}
		if r.GetExample() != nil {
			count.Example = position(r.GetExample())
		}
		return visit(count)
	})
}

// Export implements Database.
func (c *Client) Export(ctx context.Context, s query.Selection, visit func(lattice.Position) error) error {
	if _, err := s.Envelope(); err != nil {
		return err
	}
	if !s.Pattern.IsAll() && !s.Board.IsSolid() {
		// Only a count says whether a server knows of patterns. One that does not would send every position.
		poison := query.Selection{Board: lattice.Board{Rows: 1, Cols: 1}, Pattern: query.Pattern{Cells: query.Span{Least: 1, Most: 1}}}
		if err := c.Counts(ctx, poison, query.ByCells, func(uint64) {}, func(query.Count) error { return nil }); err != nil {
			return err
		}
	}
	return receive(ctx, c, c.stub.Export, exportRequest(s), func(r *pb.ExportResponse) error {
		for _, sent := range r.GetPositions() {
			if err := visit(position(sent)); err != nil {
				return err
			}
		}
		return nil
	})
}

// receive makes a call whose answer comes in many messages.
func receive[Request, Response any](
	ctx context.Context, c *Client, call func(context.Context, Request, ...grpc.CallOption) (grpc.ServerStreamingClient[Response], error),
	request Request, visit func(*Response) error,
) error {
	ctx, cancel := context.WithCancel(putAllowed(ctx))
	defer cancel()
	stream, err := call(ctx, request)
	if err != nil {
		return c.explain(err)
	}
	for begun := false; ; begun = true {
		message, err := stream.Recv()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil && begun: // not ErrNoAnswer: to ask again would repeat what has come
			return Error(err)
		case err != nil:
			return c.explain(err)
		}
		if err := visit(message); err != nil {
			return err
		}
	}
}

// Status implements Database.
func (c *Client) Status(ctx context.Context) (query.Status, error) {
	ctx, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	message, err := c.stub.Status(ctx, &pb.StatusRequest{Watching: IsWatching(ctx)})
	if err != nil {
		return query.Status{}, c.explain(err)
	}
	c.health.Store(&query.Health{Damaged: message.GetDamaged(), Disputed: message.GetDisputed()})
	return searchStatus(message)
}

// Health implements Database.
func (c *Client) Health() query.Health { return *c.health.Load() }

// Stop ends the search of a coordinator, and returns once all is saved.
func (c *Client) Stop(ctx context.Context) error {
	_, err := pb.NewControlClient(c.conn).Stop(ctx, &pb.StopRequest{})
	if status.Code(err) == codes.Unimplemented {
		return fmt.Errorf("%s is not a coordinator that can be stopped from outside: send its process SIGTERM", c.name)
	}
	return c.explain(err)
}

type watchingKey struct{}

// Watching marks the Status calls of someone who will soon ask again.
func Watching(ctx context.Context) context.Context {
	return context.WithValue(ctx, watchingKey{}, true)
}

// IsWatching reports whether Watching has marked a call, here or at the client.
func IsWatching(ctx context.Context) bool { return ctx.Value(watchingKey{}) != nil }
