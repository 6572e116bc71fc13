package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"google.golang.org/grpc"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/compute"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/shard"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

const (
	// When a session breaks, blocks that are being computed get this long to be
	// finished and saved, so that the next session can offer them.
	finishGrace = 3 * time.Second

	// drainTimeout bounds a drain that the coordinator never ends.
	drainTimeout = 15 * time.Minute
)

var (
	errReleased = errors.New("released")
	errSilent   = errors.New("the coordinator has gone silent")
)

// A session is one Work stream, with the leases that came over it.
type session struct {
	*worker
	folder  *catalog.Folder
	search  catalog.Identity
	store   *shard.Files // nil without one
	box     *lattice.Box
	welcome *pb.Welcome
	name    string
	conn    *grpc.ClientConn
	stream  pb.Coordinator_WorkClient

	linked    context.Context // ends with the stream
	accepting context.Context // ends with it too, or when the worker drains
	computing context.Context // ends finishGrace after it
	patient   context.Context // for the store; ends soon after a drain or a stop begins
	drain     context.CancelFunc
	hurry     context.CancelFunc // begins the end of patient
	unlink    context.CancelCauseFunc

	pool      *compute.Pool
	results   chan result
	reports   reporter
	sources   sources
	sealer    *sealer
	cpuBefore float64

	mu    sync.Mutex
	fatal error // why the worker is draining of its own accord
}

// runSession joins, and works until it is released (nil) or the session ends.
func (w *worker) runSession(ctx context.Context) (joined bool, err error) {
	conn, err := rpc.Connect(w.Dial, w.Secret)
	if err != nil {
		return false, finalError{err}
	}
	defer func() { _ = conn.Close() }()
	linked, unlink := context.WithCancelCause(context.WithoutCancel(ctx))
	defer unlink(nil)
	watchdog := time.AfterFunc(rpc.JoinTimeout, func() { unlink(errSilent) })
	defer watchdog.Stop()

	s := &session{worker: w, conn: conn, linked: linked, unlink: unlink, cpuBefore: machine.CPUSeconds()}
	stopHurrying := context.AfterFunc(ctx, func() { unlink(ctx.Err()) })
	err = s.join()
	stopHurrying()
	if err != nil {
		return false, err
	}
	w.Log.Info("joined", "coordinator", w.Coordinator, "name", s.name, "board", s.box.String(), "threads", s.welcome.GetThreads())

	s.accepting, s.drain = context.WithCancel(linked)
	defer s.drain()
	defer context.AfterFunc(ctx, func() {
		w.Log.Info("draining")
		s.drain()
	})()
	context.AfterFunc(s.accepting, func() { time.AfterFunc(drainTimeout, func() { unlink(errSilent) }) })
	hurried, hurry := context.WithCancel(s.accepting)
	patient, losePatience := context.WithCancel(linked)
	s.patient, s.hurry = patient, hurry
	context.AfterFunc(hurried, func() { time.AfterFunc(finishGrace, losePatience) })
	defer hurry()
	var stopComputing context.CancelFunc
	s.computing, stopComputing = context.WithCancel(context.WithoutCancel(ctx))
	defer stopComputing()

	var leases, helpers sync.WaitGroup
	s.start(&helpers)
	timeout := time.Duration(s.welcome.GetTimeoutMs()) * time.Millisecond
	unlink(s.receive(&leases, func() { watchdog.Reset(timeout) }))

	defer time.AfterFunc(finishGrace, stopComputing).Stop()
	leases.Wait()
	close(s.results)
	helpers.Wait()
	s.sealer.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	err = context.Cause(linked)
	switch {
	case s.fatal != nil:
		return true, finalError{s.fatal}
	case errors.Is(err, errReleased):
		if s.welcome.GetNoCollect() {
			w.Log.Warn("the results were not collected: keep this directory, or they must be computed again", "data", w.Data)
			if err := s.folder.Check(context.WithoutCancel(ctx)); err != nil {
				return true, finalError{err}
			}
		}
		return true, nil
	default:
		return true, err
	}
}

// join says hello, and takes on the search that the welcome describes.
func (s *session) join() (err error) {
	hello := &pb.Hello{
		Protocol: rpc.Protocol, WorkerId: s.id, Incarnation: s.incarnation, Name: s.Name, Address: s.Advertise,
		Threads: uint32(s.Threads), MemoryBytes: s.Memory, InProcess: s.Folder != nil, Host: catalog.Hostname(), FreeMemoryBytes: s.freeMemory,
	}
	if folder := s.data.Load(); folder != nil && folder.Identity().Search != "" {
		hello.Search, hello.Dispute = record.Encode(folder.Identity()), folder.Dispute()
	}
	s.stream, err = pb.NewCoordinatorClient(s.conn).Work(s.linked)
	if err != nil {
		return err
	}
	_ = s.stream.Send(&pb.WorkRequest{Hello: hello}) // Recv gives the reason
	response, err := s.stream.Recv()
	if err != nil {
		return err
	}
	s.welcome = response.GetWelcome()
	err = s.takeWelcome()
	if err != nil && !errors.Is(err, failure.ErrTryAgain) && s.linked.Err() == nil {
		return finalError{err}
	}
	return err
}

func (s *session) takeWelcome() (err error) {
	if version := s.welcome.GetProtocol(); version != rpc.Protocol {
		const advice = "run the same release of chomp on both"
		return fmt.Errorf("the coordinator speaks protocol version %d and this worker version %d: %s", version, rpc.Protocol, advice)
	}
	threads := rpc.Int(s.welcome.GetThreads())
	if threads < 1 || threads > s.Threads || s.welcome.GetTimeoutMs() == 0 || record.Decode(s.welcome.GetSearch(), &s.search) != nil {
		return errors.New("the coordinator's welcome is malformed")
	}
	s.name = cmp.Or(s.welcome.GetName(), s.Name)
	s.box, err = lattice.NewBox(s.search.Board)
	if err == nil && s.welcome.GetStore() != "" {
		err = s.findStore()
	}
	if err != nil {
		return err
	}
	s.folder, err = s.fitData(s.linked, s.search, s.welcome)
	return err
}

// start sets the threads, the saver, the reporter and the sealer going.
func (s *session) start(helpers *sync.WaitGroup) {
	threads := rpc.Int(s.welcome.GetThreads())
	s.pool, s.results = compute.NewPool(s.box, s.search.BlockSize, threads), make(chan result, 4*threads)
	s.reports.init()
	s.sources.init(s)
	s.sealer = &sealer{session: s, wake: make(signal, 1)}
	s.current.Store(s)
	helpers.Go(s.saveResults)
	helpers.Go(s.sendReports)
	helpers.Go(s.sealer.run)
}

// receive acts on the coordinator's messages, and returns why they have ended.
func (s *session) receive(leases *sync.WaitGroup, heard func()) error {
	for {
		heard()
		response, err := s.stream.Recv()
		if err != nil {
			return err
		}
		for _, granted := range response.GetLeases() {
			l := s.reports.open(granted)
			leases.Go(func() { s.work(l) })
		}
		for _, ranks := range response.GetUrgent() {
			leases.Go(func() { s.relay(rpc.Range(ranks)) })
		}
		if response.GetSeal() {
			s.sealer.noMoreWork.Store(true)
			s.sealer.wake.raise()
		}
		if response.GetStopping() {
			s.hurry()
		}
		if dispute := response.GetDispute(); dispute != "" {
			if err := s.folder.RememberDispute(dispute); err != nil {
				s.giveUp(err)
			}
		}
		if response.GetRelease() {
			return errReleased
		}
	}
}

// giveUp drains the worker, which then exits with err. If its files are lost and
// nothing is collected, it leaves at once, so as not to count as their holder.
func (s *session) giveUp(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.fatal == nil {
		s.fatal = err
	}
	s.drain()
	if errors.Is(err, failure.ErrDamaged) && s.welcome.GetNoCollect() {
		s.unlink(err)
	}
}
