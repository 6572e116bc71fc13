package worker

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	// heldPerMessage keeps a message under gRPC's limit.
	heldPerMessage = 4096

	longestHeartbeat = 250 * time.Millisecond
)

// A lease is a block that the worker has been given.
type lease struct {
	id        uint64
	block     lattice.Block
	outputs   []lattice.Range
	positions atomic.Uint64 // done so far

	// Under the reporter's mu.
	stage   pb.LeaseReport_Stage
	problem string
}

// A reporter gathers what the coordinator has yet to hear, so that it travels in
// batches.
type reporter struct {
	mu           sync.Mutex
	leases       []*lease
	held         []segment.Info
	lost         []lattice.Range
	storeTrouble string
	wake         signal
}

// A signal wakes one loop. Raising it again before the loop wakes does nothing.
type signal chan struct{}

func (s signal) raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}

func (r *reporter) init() { r.wake = make(signal, 1) }

func (r *reporter) open(granted *pb.Lease) *lease {
	l := &lease{
		id: granted.GetId(), stage: pb.LeaseReport_STAGE_WAITING,
		block: lattice.Block{
			Head: rpc.Rows(granted.GetHead()), First: rpc.Int(granted.GetFirst()), Last: rpc.Int(granted.GetLast()),
			Ranks: rpc.Range(granted.GetRanks()),
		},
		outputs: rpc.Map(granted.GetOutputs(), rpc.Range),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.leases = append(r.leases, l)
	return l
}

// advance moves a lease to a stage, with the segments that it has saved.
func (r *reporter) advance(l *lease, stage pb.LeaseReport_Stage, saved ...*segment.Segment) {
	r.mu.Lock()
	defer r.mu.Unlock()
	l.stage = stage
	for _, s := range saved {
		r.held = append(r.held, s.Info)
	}
	r.wake.raise()
}

func (r *reporter) fail(l *lease, err error) {
	r.mu.Lock()
	l.problem = fmt.Sprintf("%.1000s", strings.ToValidUTF8(err.Error(), "?"))
	r.mu.Unlock()
	r.advance(l, pb.LeaseReport_STAGE_FAILED)
}

func (r *reporter) lose(ranks ...lattice.Range) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.lost = append(r.lost, ranks...)
	r.wake.raise()
}

// waitForStore says why, or with "" that the wait is over.
func (r *reporter) waitForStore(why string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.storeTrouble = fmt.Sprintf("%.1000s", strings.ToValidUTF8(why, "?"))
}

// idle reports whether every lease has ended.
func (r *reporter) idle() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !slices.ContainsFunc(r.leases, func(l *lease) bool { return l.stage < pb.LeaseReport_STAGE_DONE })
}

// take returns the next message, and forgets the leases that it ends.
func (r *reporter) take() *pb.WorkRequest {
	r.mu.Lock()
	defer r.mu.Unlock()
	request := &pb.WorkRequest{
		Held: rpc.Map(r.held, rpc.PutInfo), Lost: rpc.Map(r.lost, rpc.PutRange), StoreTrouble: r.storeTrouble,
		Leases: rpc.Map(r.leases, func(l *lease) *pb.LeaseReport {
			return &pb.LeaseReport{Id: l.id, Stage: l.stage, PositionsDone: l.positions.Load(), Error: l.problem}
		}),
	}
	r.held, r.lost = nil, nil
	r.leases = slices.DeleteFunc(r.leases, func(l *lease) bool { return l.stage >= pb.LeaseReport_STAGE_DONE })
	return request
}

// sendReports lists what the worker holds, and then reports until the stream ends.
// Why it ended is for the receiving side to learn.
func (s *session) sendReports() {
	send := func(request *pb.WorkRequest) bool {
		for _, held := range request.GetHeld() {
			held.Checksum = rpc.Checksum(s.box.Board, rpc.Info(held))
		}
		return s.stream.Send(request) == nil
	}
	listed := &pb.WorkRequest{}
	for held := range s.folder.Entries(lattice.AllRanks) {
		listed.Held = append(listed.Held, rpc.PutInfo(held.Info))
		if len(listed.Held) == heldPerMessage {
			send(listed) // if the stream has ended, so will the next
			listed = &pb.WorkRequest{}
		}
	}
	send(listed)
	heartbeat := time.NewTicker(min(longestHeartbeat, time.Duration(s.welcome.GetTimeoutMs())*time.Millisecond/10))
	defer heartbeat.Stop()
	context.AfterFunc(s.accepting, s.reports.wake.raise)
	for ready := true; ; ready = false {
		request := s.reports.take()
		request.Ready, request.Draining, request.FetchedBytes = ready, s.accepting.Err() != nil, s.fetchedBytes.Load()
		request.CpuSeconds = machine.CPUSeconds() - s.cpuBefore
		if !send(request) {
			return
		}
		select {
		case <-s.reports.wake:
		case <-heartbeat.C:
		case <-s.linked.Done():
			return
		}
	}
}
