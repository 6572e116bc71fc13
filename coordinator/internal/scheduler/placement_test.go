package scheduler

import (
	"slices"
	"testing"

	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// These run the simulator, which has a clock of its own, so they hold on any machine.

func usualCluster(workers, threads int) hardware {
	return hardware{workers: workers, threads: threads, linkBytes: 10e9 / 8, storeBytes: 20e9, cacheBytes: 64 << 30}
}

func loadOf(t *testing.T, rows, cols int, blockSize uint64, seconds float64) *workload {
	t.Helper()
	return newWorkload(testConfig(t, lattice.Board{Rows: rows, Cols: cols}, blockSize, true).Plan, seconds)
}

func TestEightWorkersFetchLittle(t *testing.T) {
	c := simulate(t, loadOf(t, 20, 20, 1<<26, 50), usualCluster(8, 1), true)
	t.Logf("traffic %.2f, efficiency %.2f", c.traffic(), c.efficiency())
	if c.traffic() > 4.5 || c.efficiency() < 0.9 {
		t.Error("want a traffic of at most 4.5, and an efficiency of at least 0.9")
	}
}

func TestPlacementSavesTraffic(t *testing.T) {
	load, machines := loadOf(t, 20, 20, 1<<24, 41), usualCluster(8, 2)
	machines.cacheBytes = int64(load.totalBytes / 8)
	placed, unplaced := simulate(t, load, machines, true), simulate(t, load, machines, false)
	if 3*placed.traffic() > 2*unplaced.traffic() || placed.now > unplaced.now {
		t.Errorf("placement fetched %.1f databases in %v, against %.1f in %v without", placed.traffic(), placed.now, unplaced.traffic(), unplaced.now)
	}
}

// Long lines of blocks would save the traffic too, but take longer than no placement.
func TestPlacementSavesTimeInACrowd(t *testing.T) {
	load, machines := loadOf(t, 20, 20, 1<<24, 71), usualCluster(32, 2)
	machines.linkBytes = 1e9 / 8
	placed, unplaced := simulate(t, load, machines, true), simulate(t, load, machines, false)
	if placed.traffic() > 0.8*unplaced.traffic() || placed.now >= unplaced.now {
		t.Errorf("placement fetched %.1f databases in %v, against %.1f in %v without", placed.traffic(), placed.now, unplaced.traffic(), unplaced.now)
	}
}

func TestAChainStaysOnOneWorker(t *testing.T) {
	load := loadOf(t, 3, 2000, 1<<25, 1)
	if blocks := len(load.starts); blocks != load.plan.Layers() || blocks < 20 {
		t.Fatalf("%d blocks in %d layers are no chain", blocks, load.plan.Layers())
	}
	for _, workers := range []int{2, crowd + 1} {
		if traffic := simulate(t, load, usualCluster(workers, 2), true).traffic(); traffic > 0 {
			t.Errorf("%d workers fetched the database %.2f times", workers, traffic)
		}
	}
}

func TestTheModelOfPlanIsNearTheSimulator(t *testing.T) {
	box := testConfig(t, lattice.Board{Rows: 21, Cols: 21}, 1<<30, true).Plan.Box
	choice, err := cost.Choose(box, cost.Resources{Cluster: true, Memory: 16 << 30, BlockSize: 1 << 28})
	if err != nil {
		t.Fatal(err)
	}
	load := newWorkload(choice.Plan, choice.Seconds)
	for _, machines := range []hardware{
		usualCluster(4, 2), usualCluster(8, 8), usualCluster(32, 8),
		{workers: 8, threads: 2, linkBytes: 1e9 / 8, storeBytes: 20e9, cacheBytes: 64 << 30},
		{workers: 8, threads: 8, linkBytes: 10e9 / 8, storeBytes: 1e9 / 8, cacheBytes: 64 << 30},
	} {
		c := simulate(t, load, machines, true)
		model := modelOf(choice, machines, 1)
		t.Logf("%+v: modelled %+v, simulated %v and a traffic of %.1f", machines, model, c.now, c.traffic())
		for _, ratio := range []float64{model.Seconds / c.now.Seconds(), model.Traffic / c.traffic()} {
			if ratio < 1/1.5 || ratio > 1.5 {
				t.Errorf("the model is %.2f times the simulator", ratio)
			}
		}
	}
}

func modelOf(choice cost.Choice, h hardware, slowness float64) cost.ClusterCost {
	choice.Threads = h.workers * h.threads
	return choice.On(cost.Cluster{Workers: h.workers, LinkSpeed: h.linkBytes, StoreSpeed: h.storeBytes, CacheDisk: uint64(h.cacheBytes)}, slowness)
}

func TestReadersThatAPeerTurnsAwayAreServedInTheEnd(t *testing.T) {
	machines := usualCluster(32, 2)
	machines.linkBytes = 1e6 / 8
	if c := simulate(t, loadOf(t, 18, 18, 1<<24, 10), machines, true); c.refusals == 0 || c.fromStore == 0 {
		t.Errorf("%d requests were refused, and %d bytes came from the store", c.refusals, c.fromStore)
	}
}

func TestBandsReadLessThroughASmallCache(t *testing.T) {
	config := testConfig(t, lattice.Board{Rows: 20, Cols: 20}, 1<<26, false)
	// The cache drops the least recently used, and has room for a tenth of the positions.
	missed := func(band int) (positions uint64) {
		config.Band = band
		s := New(config, nil)
		var cached []lattice.Range
		var held uint64
		use := func(r lattice.Range) (found bool) {
			had := len(cached)
			cached = append(slices.DeleteFunc(cached, func(other lattice.Range) bool { return other == r }), r)
			if len(cached) == had {
				return true
			}
			for held += r.Len(); held > s.Plan.Positions()/10; cached = cached[1:] {
				held -= cached[0].Len()
			}
			return false
		}
		for next := s.queue.first(); next != nil; next = s.queue.first() {
			for source := range s.Plan.Sources(next.Block) {
				for block := range s.Plan.BlocksIn(source) {
					if r := s.Plan.BlockRanks(block); !use(r) {
						positions += r.Len()
					}
				}
			}
			use(next.ranks)
			s.cover(&record{Info: result(next.ranks, "a")})
		}
		if !s.covered.Covers(s.Plan.Ranks()) {
			t.Fatalf("bands of %d left blocks out", band)
		}
		return positions
	}
	if layers, bands := missed(1), missed(8); 3*bands > 2*layers {
		t.Errorf("bands read %d positions from disk, and layers %d", bands, layers)
	}
}
