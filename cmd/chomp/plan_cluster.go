package main

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

const usualWorkerThreads = 8

// A bitRate is a flag such as 10Gbit, in bits a second.
type bitRate float64

func (r *bitRate) Type() string { return "speed" }

func (r *bitRate) String() string { return humanize.SIWithDigits(float64(*r), 3, "bit/s") }

func (r *bitRate) Set(text string) error {
	bits, unit, err := humanize.ParseSI(text)
	if err != nil || !slices.Contains([]string{"bit", "bit/s", "bps"}, unit) || bits < 1e6 || bits > 1e15 {
		return errors.New("give a speed from 1Mbit to 1Pbit, such as 10Gbit")
	}
	*r = bitRate(bits)
	return nil
}

// clusterFlags describe the machines that plan --cluster estimates for.
type clusterFlags struct {
	wanted                bool
	workers               count
	linkSpeed, storeSpeed bitRate
	cacheDisk             byteSize
}

func (f *clusterFlags) register(cmd *cobra.Command) {
	f.linkSpeed, f.storeSpeed = 10e9, 160e9
	cmd.Flags().BoolVar(&f.wanted, "cluster", false, "plan as chomp coordinator would, with --threads counting all workers'")
	f.workers.register(cmd, "workers", cost.MaxThreads/usualWorkerThreads, "workers of the cluster, with 8 threads each unless --threads is given")
	cmd.Flags().Var(&f.linkSpeed, "link-speed", "of each machine's network, such as 25Gbit")
	cmd.Flags().Var(&f.storeSpeed, "store-speed", "of the store, for all workers together")
	cmd.Flags().Var(&f.cacheDisk, "cache-disk", "each worker's disk for fetched segments (default: as much as helps)")
}

// apply fits a request to the cluster.
func (f *clusterFlags) apply(cmd *cobra.Command, request *search.Request) error {
	for _, name := range []string{"workers", "link-speed", "store-speed", "cache-disk"} {
		if cmd.Flags().Changed(name) && !f.wanted {
			return failure.Input("--%s describes a cluster: add --cluster", name)
		}
	}
	if cmd.Flags().Changed("store-speed") && request.Store == "" {
		return failure.Input("--store-speed describes a store: add --store")
	}
	workers := int(f.workers.value)
	request.Cluster, request.Threads = f.wanted, cmp.Or(request.Threads, workers*usualWorkerThreads)
	if request.Threads < workers {
		return failure.Input("--threads counts all workers' threads, so %d is too few for %d workers", request.Threads, workers)
	}
	return nil
}

// A clusterReport is what --cluster adds to a plan.
type clusterReport struct {
	Workers         int     `json:"workers"`
	LinkSpeed       bitRate `json:"link_bits_per_second"`
	StoreSpeed      bitRate `json:"store_bits_per_second,omitempty"`
	WorkerDiskBytes uint64  `json:"worker_disk_bytes"`
	Traffic         float64 `json:"databases_fetched"`
	Limit           string  `json:"limited_by"`
}

func (f *clusterFlags) estimate(choice cost.Choice, inStore bool, slowness float64) (report *clusterReport, seconds float64) {
	report = &clusterReport{Workers: cmp.Or(int(f.workers.value), (choice.Threads+usualWorkerThreads-1)/usualWorkerThreads), LinkSpeed: f.linkSpeed}
	if inStore {
		report.StoreSpeed = f.storeSpeed
	}
	cost := choice.On(cost.Cluster{
		Workers: report.Workers, LinkSpeed: float64(report.LinkSpeed) / 8, StoreSpeed: float64(report.StoreSpeed) / 8, CacheDisk: uint64(f.cacheDisk),
	}, slowness)
	report.WorkerDiskBytes, report.Traffic, report.Limit = cost.WorkerDiskBytes, cost.Traffic, cost.Limit
	return report, cost.Seconds
}

func (r *clusterReport) text() string {
	network := r.LinkSpeed.String() + " a machine"
	if r.StoreSpeed > 0 {
		network += " and " + r.StoreSpeed.String() + " for the store"
	}
	return fmt.Sprintf(`workers    %s, each with about %s of disk
network    %s; the database is fetched about %.1f times
limit      %s
`, notation.Count(uint64(r.Workers)), humanize.IBytes(r.WorkerDiskBytes), network, r.Traffic, r.Limit)
}
