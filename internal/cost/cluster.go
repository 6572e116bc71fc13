package cost

import (
	"math"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// These are fitted to the scheduler's simulator, whose tests hold the model to it.
const (
	// Workers that keep what they fetch, fetch the database this many times over, for
	// each square root of the number of a worker's peers.
	trafficPerPeer = 1.75
	// A disk that holds a worker's share of this many layers, at their mean size,
	// saves all but 1/e of the fetches that it could.
	layersOfReuse = 45
	// Readers wait for each other, so links are busy for no more of the time.
	linkUse = 0.75
	// A block on the longest chain waits this many times as long as the mean block's
	// fetches take, since less of what it reads is at hand.
	coldFetch = 5

	secondsPerResult = 50e-6 // of the coordinator
)

// A worker with room for this many of its shares of the database seldom fetches twice.
const sharesOnDisk = 2

// A Cluster is the machines of a search. Speeds are in bytes a second.
type Cluster struct {
	Workers int
	// LinkSpeed is each machine's, each way.
	LinkSpeed float64
	// StoreSpeed is for all workers together. It is 0 if the coordinator collects.
	StoreSpeed float64
	// CacheDisk is what a worker has for the segments that it fetches, or 0 for enough.
	CacheDisk uint64
}

// A ClusterCost is what a search is predicted to take on a Cluster.
type ClusterCost struct {
	WorkerDiskBytes uint64
	// Traffic is all that the workers fetch, in databases.
	Traffic float64
	// Seconds is the time until all is safe, and Limit is what sets most of it.
	Seconds float64
	Limit   string
}

// On predicts a choice's cost on a cluster with its threads, each of which takes
// slowness seconds for one of the reference machine's.
func (c Choice) On(cluster Cluster, slowness float64) ClusterCost {
	workers, database, layers := float64(cluster.Workers), float64(c.DiskBytes), float64(c.Plan.Layers())
	share, reads := database/workers, readsPerPosition(c.Plan)
	disk, refetched := min(sharesOnDisk*share, database), 0.0
	if cluster.CacheDisk > 0 && float64(cluster.CacheDisk) < disk {
		disk = float64(cluster.CacheDisk)
		refetched = reads * math.Exp(-disk/share*layers/layersOfReuse)
	}
	// What has left one worker's disk has mostly left its producer's too.
	keeper, keeperSeconds := "the store", (1+refetched)*database/cluster.StoreSpeed
	own := min(share, disk/2) // its sealed shards, beside what it fetches
	if cluster.StoreSpeed == 0 {
		keeper, keeperSeconds = "the coordinator's link", database/cluster.LinkSpeed
		own = share
	}
	firstFetches := min(workers-1, trafficPerPeer*math.Sqrt(workers-1), reads)
	cost := ClusterCost{WorkerDiskBytes: uint64(min(disk+own, database)), Traffic: firstFetches + refetched}

	waitPerLayer := coldFetch * cost.Traffic * float64(c.SegmentBytes) / cluster.LinkSpeed
	var longest, cubes float64
	for _, bound := range []struct {
		name    string
		seconds float64
	}{
		{"the processors", slowness * c.Seconds / float64(c.Threads)},
		{"the longest chain of blocks", slowness*min(c.pathSeconds, c.Seconds) + layers*waitPerLayer},
		{"the workers' links", (cost.Traffic + 1) * share / cluster.LinkSpeed / linkUse},
		{"the coordinator", slowness * float64(c.Blocks) * secondsPerResult},
		{keeper, keeperSeconds},
	} {
		cubes += bound.seconds * bound.seconds * bound.seconds // they partly add up
		if bound.seconds > longest {
			longest, cost.Limit = bound.seconds, bound.name
		}
	}
	cost.Seconds = math.Cbrt(cubes)
	return cost
}

// readsPerPosition returns the size of a block's sources over its own, on average.
// Blocks without a head are left out: they are a chain, on one worker.
func readsPerPosition(plan *lattice.Plan) float64 {
	if !plan.HasRows() {
		return 0
	}
	var sum float64
	samples := samplesOf(plan)
	for i := 0.0; i < samples; i++ {
		block := plan.BlockAt(uint64(float64(plan.Positions()) * (i + 0.5) / samples))
		if len(block.Head) == 0 {
			continue
		}
		length := float64(plan.BlockRanks(block).Len())
		for source := range plan.Sources(block) {
			sum += float64(source.Len()) / length
		}
	}
	return sum / samples
}
