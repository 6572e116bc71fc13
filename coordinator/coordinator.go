// Package coordinator leases the blocks of a search to workers over gRPC, and
// takes their sealed shards into the database. It is the shell around the scheduler.
//
// It serves the chomp command, and its Config is built from internal types. Other
// programs talk to a coordinator through the services in proto/.
package coordinator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	"google.golang.org/grpc"

	"github.com/chomp-cluster/chomp/coordinator/internal/scheduler"
	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rangecache"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// The timeouts that a Config's zeros stand for.
const (
	DefaultWorkerTimeout = 8 * time.Second
	DefaultStallTimeout  = 15 * time.Second
)

const (
	tickEvery = 100 * time.Millisecond

	// watcherWait is ample for someone who asks for the status every second.
	watcherWait = 2500 * time.Millisecond

	// transferBytes bounds the segments on their way in, and again those kept, for
	// readers who cannot reach a worker.
	transferBytes = 256 << 20
)

// Config describes one run of a search.
type Config struct {
	// Results is the database. The caller ends its claim, last.
	Results *catalog.Writer
	Choice  cost.Choice
	// Shards, if not 0, is about how many the results are to be sealed in.
	Shards int
	// Stopwatch times this run.
	Stopwatch *machine.Stopwatch
	// CheckAdopted holds a sample of a finished search against the rules, and describes any breach.
	CheckAdopted func(context.Context, *lattice.Box, segment.Finder) (breach string, err error)
	// Cluster says that the workers are other processes.
	Cluster bool
	// NoCollect leaves the results on the workers.
	NoCollect bool
	// Memory, if not 0, is the most that the process may use.
	Memory uint64

	// WorkerTimeout is the silence after which a worker counts as dead.
	WorkerTimeout time.Duration
	// StallTimeout is how long a lease may go without progress.
	StallTimeout time.Duration
	// RejoinWait is how long workers with uncollected results have to come back,
	// once the first worker has joined.
	RejoinWait time.Duration
	// WaitTimeout, if not 0, ends a search that has had no worker for so long.
	WaitTimeout time.Duration
	Log         *slog.Logger
}

// A Coordinator runs one search. It works from New until Close.
type Coordinator struct {
	config  Config
	results *catalog.Writer
	search  string // its name
	engine  *query.Engine
	finder  segment.Finder // the database, and then the workers
	relayed rangecache.Cache[*segment.Segment]
	inbound *semaphore.Weighted // bytes of segments that are being relayed
	budget  int64               // of inbound
	outward *rpc.Gate           // segments that are being served

	// joining lets in one worker's history at a time. It guards mayAdopt.
	joining  sync.Mutex
	mayAdopt bool

	// saving guards savedHolders, and their file.
	saving       sync.Mutex
	savedHolders catalog.Holders

	stopRequested context.Context
	requestStop   context.CancelFunc

	stop       context.CancelFunc
	background sync.WaitGroup
	solved     chan struct{} // closed when the search is first done
	failed     chan struct{} // closed when err is set
	stopped    chan struct{} // closed when the workers have drained after a Stop
	ended      chan struct{} // closed by Close

	mu        sync.Mutex
	scheduler *scheduler.Scheduler
	// now skips the time in which this process did not run, so that suspending it
	// does not make every worker look dead.
	now           time.Duration
	staffed       time.Duration // when there last was a worker
	rate          rateMeter
	sessions      map[string]*session // by worker ID
	readers       map[lattice.Range][]chan *segment.Segment
	watched       time.Time // when someone last asked who will ask again
	announced     announcement
	audited       bool
	leaving       bool    // no more leases are sent
	workerSeconds float64 // of CPU time, in other processes
	diskBytes     uint64  // once it is audited
	storeTrouble  string  // the latest, until the store works again
	err           error
}

// New starts a coordinator. Workers reach it through Register.
func New(config Config) (*Coordinator, error) {
	config.WorkerTimeout = cmp.Or(config.WorkerTimeout, DefaultWorkerTimeout)
	c := &Coordinator{
		config: config, results: config.Results, search: config.Results.Identity().Search, budget: transferBytes, outward: rpc.NewGate(16),
		solved: make(chan struct{}), failed: make(chan struct{}), stopped: make(chan struct{}), ended: make(chan struct{}),
		sessions: map[string]*session{}, readers: map[lattice.Range][]chan *segment.Segment{}, savedHolders: config.Results.Holders(),
	}
	box, err := lattice.NewBox(c.results.Identity().Board)
	if err != nil {
		return nil, err
	}
	c.finder = segment.Or(c.results, segment.FinderFunc(c.obtain))
	c.engine = query.NewEngine(box, source{c.finder, c})
	if config.Memory != 0 {
		spare := config.Memory - min(config.Memory, config.Choice.MemoryBytes)
		c.budget = int64(max(min(transferBytes, spare/6), 1))
	}
	c.inbound = semaphore.NewWeighted(c.budget)
	c.relayed.SetLimit(uint64(c.budget))

	for _, fault := range c.results.Faults() {
		config.Log.Warn("what a file has lost will be made up for", "file", fault.File, "problem", fault.Problem)
	}
	records, expected := earlierRuns(c.results)
	if !config.Cluster {
		expected = nil // what they hold is computed here
	}
	c.mayAdopt = len(records)+len(expected)+len(c.results.Identity().Adopted) == 0
	c.scheduler = scheduler.New(scheduler.Config{
		Plan: config.Choice.Plan, Band: config.Choice.Band, Collect: !config.NoCollect, WorkerTimeout: config.WorkerTimeout,
		StallTimeout: cmp.Or(config.StallTimeout, DefaultStallTimeout), Expected: expected, RejoinWait: config.RejoinWait,
	}, records)

	c.stopRequested, c.requestStop = context.WithCancel(context.Background())
	ctx, stop := context.WithCancel(context.Background())
	c.stop = stop
	c.background.Go(func() { every(ctx, tickEvery, c.tick) })
	c.background.Go(func() { c.keepRecords(ctx) })
	c.apply(func() {})
	return c, nil
}

// earlierRuns returns what they finished, and the workers that may hold more.
func earlierRuns(results *catalog.Writer) (records []scheduler.Record, expected []scheduler.Identity) {
	for e := range results.Entries(lattice.AllRanks) {
		records = append(records, scheduler.Record{Info: e.Info, Collected: true})
	}
	for _, lost := range results.Lost() {
		if !lost.Doubtful {
			records = append(records, scheduler.Record{Info: lost.Info})
		}
	}
	for _, holder := range results.Holders().Workers {
		expected = append(expected, scheduler.Identity{Dir: holder.ID, Name: holder.Name})
	}
	return records, expected
}

// Register adds the Coordinator, Control, Segments and Query services to a server.
func (c *Coordinator) Register(server grpc.ServiceRegistrar) {
	pb.RegisterCoordinatorServer(server, &service{c: c})
	pb.RegisterControlServer(server, &service{c: c})
	pb.RegisterSegmentsServer(server, &service{c: c})
	rpc.RegisterQuery(server, query.Always(c.engine))
}

type service struct {
	pb.UnimplementedCoordinatorServer
	pb.UnimplementedControlServer
	pb.UnimplementedSegmentsServer
	c *Coordinator
}

// Database answers questions from all that has been computed, here or on workers.
func (c *Coordinator) Database() *query.Engine { return c.engine }

// apply feeds the scheduler events, and carries out what follows from them.
func (c *Coordinator) apply(events func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	events()
	if isClosed(c.ended) {
		return
	}
	output := c.scheduler.Dispatch()
	for _, note := range output.Notes {
		c.config.Log.Warn(note)
	}
	for _, order := range output.Orders {
		if s := c.sessions[order.Dir]; s != nil {
			c.carryOut(s, order)
		}
	}
	if err := c.scheduler.Err(); errors.Is(err, scheduler.ErrDisagree) {
		c.results.Doubt(err.Error())
	}
	c.failLocked(c.scheduler.Err())
	c.announce()
	if !isClosed(c.solved) && c.scheduler.Done() {
		close(c.solved)
	}
	if !isClosed(c.stopped) && c.scheduler.Stopped() {
		close(c.stopped)
	}
}

func isClosed(event <-chan struct{}) bool {
	select {
	case <-event:
		return true
	default:
		return false
	}
}

func (c *Coordinator) tick(elapsed time.Duration) {
	c.apply(func() {
		c.now += min(elapsed, 5*tickEvery)
		c.scheduler.Tick(c.now)
		c.rate.sample(c.now, func() uint64 { return c.scheduler.Progress().RanksComputed })
		if len(c.sessions) > 0 || isClosed(c.solved) {
			c.staffed = c.now
		} else if limit := c.config.WaitTimeout; limit > 0 && c.now-c.staffed > limit {
			c.failLocked(fmt.Errorf("there has been no worker for %v; progress is saved", limit))
		}
	})
}

// Fail stops the search for good, unless err is nil. The workers then keep their
// results for the next coordinator.
func (c *Coordinator) Fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failLocked(err)
}

func (c *Coordinator) failLocked(err error) {
	if err != nil && c.err == nil {
		c.err = err
		close(c.failed)
	}
}

// every calls do with the time since the last call, until ctx ends.
func every(ctx context.Context, period time.Duration, do func(elapsed time.Duration)) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for last := time.Now(); ; {
		select {
		case <-ticker.C:
			now := time.Now()
			do(now.Sub(last))
			last = now
		case <-ctx.Done():
			return
		}
	}
}
