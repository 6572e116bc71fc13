package rpc

import (
	"context"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/grpc/tap"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// ErrBusy means that a call waited for its turn for as long as it could.
var ErrBusy = failure.TryAgain("the server is busy; try again")

// A Gate lets so many calls work at once. The others wait, in order of arrival.
type Gate struct {
	width int64
	turns *semaphore.Weighted
}

// NewGate returns a Gate for width calls.
func NewGate(width int) *Gate { return &Gate{int64(width), semaphore.NewWeighted(int64(width))} }

// Pass calls work in its turn, or returns ErrBusy if ctx ends before that.
func (g *Gate) Pass(ctx context.Context, work func() error) error {
	if g.turns.Acquire(ctx, 1) != nil {
		return ErrBusy
	}
	defer g.turns.Release(1)
	return work()
}

// Shut waits for the calls at work, and lets no other through.
func (g *Gate) Shut() {
	_ = g.turns.Acquire(context.Background(), g.width) // the context never ends
}

// maxHeld bounds the calls that work or wait, each of which may hold a whole message.
const maxHeld = 256

// Bounded returns the options of a server that strangers may call. It works on
// width calls and width streams at once. A call has timeout in all; a stream, which
// goes at its reader's pace, has that long to start. Health and reflection do not wait.
func Bounded(width int, timeout time.Duration) []grpc.ServerOption {
	calls, streams, held := NewGate(width), NewGate(width), semaphore.NewWeighted(maxHeld)
	busy := status.Error(codes.ResourceExhausted, ErrBusy.Error())
	admit := func(ctx context.Context, gate *Gate, method string, work func(context.Context) error) error {
		if strings.HasPrefix(method, "/grpc.") {
			return work(ctx)
		}
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		err := gate.Pass(ctx, func() error { return work(ctx) })
		if errors.Is(err, ErrBusy) {
			return busy
		}
		return err
	}
	return []grpc.ServerOption{
		// This runs before a message is read, and the interceptors only after.
		grpc.InTapHandle(func(ctx context.Context, _ *tap.Info) (context.Context, error) {
			if !held.TryAcquire(1) {
				return nil, busy
			}
			context.AfterFunc(ctx, func() { held.Release(1) })
			return ctx, nil
		}),
		grpc.MaxConcurrentStreams(uint32(width)),
		grpc.MaxHeaderListSize(16 << 10),
		grpc.UnaryInterceptor(func(ctx context.Context, request any, info *grpc.UnaryServerInfo, handle grpc.UnaryHandler) (any, error) {
			var response any
			err := admit(ctx, calls, info.FullMethod, func(ctx context.Context) (err error) {
				response, err = handle(ctx, request)
				return err
			})
			return response, err
		}),
		grpc.StreamInterceptor(func(server any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handle grpc.StreamHandler) error {
			return admit(stream.Context(), streams, info.FullMethod, func(context.Context) error { return handle(server, stream) })
		}),
	}
}
