package coordinator

import (
	"context"
	"errors"
	"io"
	"io/fs"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// HandOver implements the RPC. It is the one way in which results enter the database.
func (svc *service) HandOver(stream pb.Coordinator_HandOverServer) error {
	c, ctx := svc.c, stream.Context()
	request, err := stream.Recv()
	if err != nil {
		return err
	} else if err := c.checkSearch(request.GetSearchId()); err != nil {
		return err
	}
	worker := c.sessionOf(request.GetWorkerId())
	if worker == nil {
		return errNoSession
	}
	if c.results.Store() == "" && !worker.hello.GetInProcess() {
		if err := c.receiveShard(stream, request); err != nil {
			return err
		}
	}
	entries, err := c.results.Contents(ctx, request.GetShard(), int64(request.GetBytes()))
	if err == nil {
		err = c.collect(ctx, worker, entries)
	} else if errors.Is(err, fs.ErrNotExist) && c.results.Store() != "" { // a shared filesystem may show it late
		err = failure.TryAgain("the coordinator does not see %s in the store yet", request.GetShard())
	}
	if err != nil {
		return rpc.PutError(err)
	}
	return stream.SendAndClose(&pb.HandOverResponse{})
}

var errNoSession = status.Error(codes.Unavailable, "that worker has no session")

func (c *Coordinator) sessionOf(worker string) *session {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.sessions[worker]
}

// receiveShard ends the search only if the coordinator's own disk is at fault.
func (c *Coordinator) receiveShard(stream pb.Coordinator_HandOverServer, first *pb.HandOverRequest) error {
	var broken error
	err := c.results.Receive(stream.Context(), first.GetShard(), int64(first.GetBytes()), func(file io.Writer) error {
		for left := first.GetBytes(); left > 0; {
			var part *pb.HandOverRequest
			if part, broken = stream.Recv(); broken != nil {
				return broken
			}
			data := part.GetData()[:min(uint64(len(part.GetData())), left)]
			if _, err := file.Write(data); err != nil {
				return err
			}
			left -= uint64(len(data))
		}
		return nil
	})
	switch {
	case broken != nil:
		return status.Error(codes.Unavailable, "the shard did not come whole")
	case err == nil, stream.Context().Err() != nil, errors.Is(err, failure.ErrDamaged), errors.Is(err, failure.ErrInput):
		return rpc.PutError(err)
	}
	c.Fail(err)
	return status.Error(codes.Unavailable, "the coordinator cannot write")
}

// collect puts in use the entries that are on record, and compares the rest with those.
func (c *Coordinator) collect(ctx context.Context, worker *session, entries []*shard.Entry) error {
	connected := false
	c.apply(func() {
		connected = c.sessions[worker.Dir] == worker && !isClosed(c.ended)
		for _, e := range entries {
			if !connected || e.Hi > c.engine.Box().Ranks().Hi {
				continue
			}
			c.scheduler.Hold(worker.Dir, e.Info, false) // its report may still be on its way
			if c.scheduler.Wants(e.Info) {
				c.results.Add(e)
				c.scheduler.Collected(e.Info)
			}
		}
	})
	if !connected {
		return errNoSession
	}
	for _, e := range entries {
		err := c.results.Compare(ctx, e.Info, e)
		if errors.Is(err, failure.ErrDamaged) { // a dispute, or damage to the database
			c.Fail(err)
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}
