package scheduler

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

const (
	step          = 500 * time.Millisecond
	longestOutage = 30 * time.Second
	// A run that is not done by then never will be.
	patience = 20 * time.Minute
)

// A world is a coordinator and its workers under one seeded schedule of faults.
type world struct {
	t      *testing.T
	random *rand.Rand
	now    time.Duration
	audit  audit

	config             Config
	scheduler          *Scheduler // nil while the coordinator is down
	startedAt, startAt time.Duration
	db                 *catalog.Writer        // the real one, in the bucket
	shards             map[lattice.Range]bool // what it has
	expected           []Identity             // as last saved
	links              map[string]*link
	bucket             *bucket
	hasStore           bool

	machines []*machine
	disks    int
}

// TestFaultSchedules runs one search a seed. Repeat one with -run 'FaultSchedules$/^17$'.
func TestFaultSchedules(t *testing.T) { runSchedules(t, 1000, faults, false) }

func TestFaultSchedulesWithAStore(t *testing.T) {
	runSchedules(t, 500, slices.Concat(faults, storeFaults), true)
}

func runSchedules(t *testing.T, schedules int, faults []fault, withStore bool) {
	if testing.Short() {
		schedules /= 4 // fewer would leave some kind of fault too rare
	}
	landed, ran := map[string]int{}, 0
	for seed := range schedules {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			ran++
			newWorld(t, uint64(seed), withStore).run(faults, landed)
		})
	}
	t.Logf("faults that landed mid-search: %v", landed)
	for _, f := range faults {
		if landed[f.name] < 2*ran/(len(faults)-1) {
			t.Errorf("only %d faults of the kind %q landed in %d searches", landed[f.name], f.name, ran)
		}
	}
}

func newWorld(t *testing.T, seed uint64, withStore bool) *world {
	random := rand.New(rand.NewPCG(seed, 3))
	w := &world{
		t: t, random: random, links: map[string]*link{},
		config:   testConfig(t, lattice.Board{Rows: 3 + random.IntN(3), Cols: 5 + random.IntN(2)}, 3+random.Uint64N(10), seed%2 == 0),
		hasStore: withStore, bucket: newBucket(t),
	}
	w.audit.world = w
	w.config.Collect = w.config.Collect || withStore
	for i := range 1 + random.IntN(5) {
		m := &machine{Identity: Identity{Name: fmt.Sprint("w", i), Threads: 1 + random.IntN(3)}}
		w.newDisk(m)
		w.machines = append(w.machines, m)
	}
	return w
}

func (w *world) newDisk(m *machine) {
	w.disks++
	m.Dir, m.Address, m.disk = fmt.Sprint("disk", w.disks), fmt.Sprint("host:", w.disks), nil
}

func (w *world) run(faults []fault, landed map[string]int) {
	for left := w.random.IntN(12); w.scheduler == nil || !w.scheduler.Done(); w.now += step {
		w.bucket.now.Store(int64(w.now))
		if w.now > patience {
			w.t.Fatalf("the search has not ended: %+v", w.scheduler.Progress())
		}
		if w.scheduler != nil && w.scheduler.Err() != nil {
			w.killCoordinator() // and its operator runs the command again
			landed["stops for want of the store"]++
		}
		if w.scheduler == nil && w.now >= w.startAt && w.storeAnswers() {
			w.startCoordinator()
		}
		if w.scheduler != nil {
			w.scheduler.Tick(w.now - w.startedAt)
			w.confirmShards()
			w.dispatch()
			if w.random.IntN(4) == 0 {
				w.saveRecords()
			}
		}
		for _, i := range w.random.Perm(len(w.machines)) {
			w.stepMachine(w.machines[i])
		}
		w.audit.excuseTheSilent()
		if left > 0 && w.random.IntN(10) == 0 && (w.scheduler == nil || !w.scheduler.Solved()) {
			f := faults[w.random.IntN(len(faults))]
			f.strike(w, w.machines[w.random.IntN(len(w.machines))])
			landed[f.name]++
			left--
		}
	}
	w.audit.checkEnd()
	w.checkDatabase()
}

func (w *world) outage() time.Duration {
	return time.Duration(w.random.Int64N(int64(longestOutage)))
}

type fault struct {
	name   string
	strike func(*world, *machine)
}

var faults = []fault{
	{"kill", (*world).kill},
	{"wipe", func(w *world, m *machine) {
		w.kill(m)
		w.audit.excuseDisk(m)
		w.newDisk(m)
	}},
	{"lost shard", func(w *world, m *machine) {
		w.kill(m)
		w.audit.excuseDisk(m)
		m.disk = slices.DeleteFunc(m.disk, func(stored) bool { return w.random.IntN(2) == 0 })
	}},
	{"freeze", func(w *world, m *machine) { m.frozenUntil = w.interrupt(m) }},
	{"partition", func(w *world, m *machine) { m.cutUntil = w.interrupt(m) }},
	{"hang", func(w *world, m *machine) { m.stuckUntil = w.interrupt(m) }},
	{"drain", func(_ *world, m *machine) { m.draining = true }},
	{"corrupt", func(w *world, m *machine) {
		if len(m.disk) > 0 {
			s := &m.disk[w.random.IntN(len(m.disk))]
			s.corrupt = true
			w.audit.excused += s.Len()
		}
	}},
	{"restart", func(w *world, _ *machine) { w.killCoordinator() }},
	{"restart with another plan", func(w *world, _ *machine) {
		w.killCoordinator()
		w.config.Plan = lattice.NewPlan(w.config.Plan.Box, 3+w.random.Uint64N(20))
		w.config.Collect = w.random.IntN(2) == 0 || w.hasStore
	}},
	{"power cut", func(w *world, _ *machine) {
		w.killCoordinator()
		for _, m := range w.machines {
			w.kill(m)
		}
	}},
}

// interrupt returns when a fault that begins now will end.
func (w *world) interrupt(m *machine) time.Duration {
	w.audit.excuseLeases(m)
	return w.now + w.outage()
}

func (w *world) kill(m *machine) {
	m.downUntil, m.draining = w.interrupt(m), false
	w.hangUp(m, w.random.IntN(2) == 0)
}

func (w *world) killCoordinator() {
	for _, m := range w.machines {
		w.audit.excuseLeases(m)
		w.audit.excuseUnlisted(m)
	}
	for store := range w.links {
		w.closeLink(store)
	}
	if w.scheduler != nil {
		chomptest.Must(w.t, w.db.Leave()) // which publishes nothing
	}
	w.scheduler, w.startAt = nil, w.now+w.outage()/4
}

// startCoordinator claims the database, which takes in the shards that its index lacks.
func (w *world) startCoordinator() {
	search := catalog.Identity{Label: shard.Label{Search: searchName, Board: w.config.Plan.Board, BlockSize: w.config.Plan.BlockSize}}
	w.db = chomptest.Value(catalog.Claim(w.t.Context(), w.bucket.String(), search, catalog.Options{}))
	w.bucket.unseen, w.bucket.starved, w.shards = nil, map[uint64]bool{}, map[lattice.Range]bool{}
	var records []Record
	for e := range w.db.Entries(lattice.AllRanks) {
		records, w.shards[e.Range] = append(records, Record{Info: e.Info, Collected: true}), true
	}
	w.audit.excuseUnseen()
	w.config.Expected = w.expected
	w.scheduler, w.startedAt = New(w.config, records), w.now
	w.audit.restarted()
}

func (w *world) saveRecords() {
	holders, _ := w.scheduler.Holders()
	w.expected = nil
	for _, h := range holders {
		w.expected = append(w.expected, h.Identity)
	}
	if w.random.IntN(4) == 0 && w.storeAnswers() {
		chomptest.Must(w.t, w.db.Publish())
	}
}

// checkDatabase reads every rank that a finished search has collected, as a new process would.
func (w *world) checkDatabase() {
	w.bucket.now.Store(int64(never))
	chomptest.Must(w.t, errors.Join(w.db.PublishAndReadBack(), w.db.Leave()))
	db := chomptest.Value(catalog.Open(w.t.Context(), w.bucket.String()))
	if all := w.config.Plan.Ranks(); db.Dispute() != "" {
		w.t.Errorf("faults that pass have led to the dispute %q", db.Dispute())
	} else if w.config.Collect && !chomptest.Value(segment.Cut(w.t.Context(), db, all, "")).Agrees(computed(all).Info) {
		w.t.Error("the database has other answers")
	}
}

func (w *world) dispatch() {
	output := w.scheduler.Dispatch()
	if err := w.scheduler.Err(); err != nil && !w.starved() {
		w.t.Fatalf("at %v, faults that pass have stopped the search: %v", w.now, err)
	}
	w.audit.checkRecords()
	for _, order := range output.Orders {
		if order.Evict {
			w.closeLink(order.Dir)
		} else if l := w.links[order.Dir]; l != nil {
			l.toWorker = append(l.toWorker, order)
		}
	}
	w.audit.checkLeases(output.Orders)
	w.audit.checkDone()
}
