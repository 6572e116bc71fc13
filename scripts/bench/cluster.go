package main

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"github.com/chomp-cluster/chomp/internal/query"
)

// A cluster is a coordinator and its one-thread workers, on loopback.
type cluster struct {
	board              string
	workers            int
	store              bool
	flags, workerFlags []string
}

// run starts the workers, and has coordinate run the coordinator with its arguments.
func (c cluster) run(coordinate func(db string, args []string) (measurement, error)) (measurement, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return measurement{}, err
	}
	address := listener.Addr().String()
	if err := listener.Close(); err != nil {
		return measurement{}, err
	}
	return scratch(func(dir string) (measurement, error) {
		// The processes make their secret there, and not in the user's home.
		if err := os.Setenv("XDG_CONFIG_HOME", dir); err != nil {
			return measurement{}, err
		}
		for i := range c.workers {
			args := []string{"worker", "--join", address, "--data", filepath.Join(dir, fmt.Sprint(i)), "--threads", "1", "--wait-timeout", "5s"}
			worker := exec.Command(*chomp, append(args, c.workerFlags...)...)
			if err := worker.Start(); err != nil {
				return measurement{}, err
			}
			defer func() { _ = worker.Wait() }() // it exits with the coordinator
		}
		args := append([]string{"coordinator", c.board, "--listen", address}, c.flags...)
		if c.store {
			args = append(args, "--store", filepath.Join(dir, "store"))
		}
		return coordinate(filepath.Join(dir, "db"), args)
	})
}

// time measures the coordinator from its start, with the workers' start inside.
func (c cluster) time() (measurement, error) {
	return c.run(func(db string, args []string) (measurement, error) { return search(*chomp, db, args) })
}

func compareCluster(board string) error {
	medians, err := alternate(solver(*chomp, board, "--threads", "2"), cluster{board: board, workers: 2}.time, cluster{board: board, workers: 2, store: true}.time)
	if err != nil {
		return err
	}
	fmt.Print("\n", header(board, "time", "over solve"))
	for i, name := range []string{"solve --threads 2", "two one-thread workers", "the same with a directory store"} {
		fmt.Print(row(name, seconds(medians[i].seconds), ratio(medians[i].seconds, medians[0].seconds)))
	}
	return nil
}

// measureTraffic counts what eight workers with a store fetch, and every byte that
// their coordinator reads, from sockets and from files. It needs Linux.
func measureTraffic(board string) error {
	c := cluster{board, 8, true, []string{"--block-size", "2^26", "--stay", "--json"}, []string{"--memory", "160MiB"}}
	_, err := c.run(func(db string, args []string) (measurement, error) {
		coordinator := exec.Command(*chomp, append(args, "--db", db)...)
		if err := coordinator.Start(); err != nil {
			return measurement{}, err
		}
		err := reportTraffic(db, coordinator.Process.Pid)
		return measurement{}, errors.Join(err, coordinator.Process.Signal(os.Interrupt), coordinator.Wait())
	})
	return err
}

func reportTraffic(db string, coordinator int) error {
	var status query.Status
	for status.State != "done" {
		time.Sleep(2 * time.Second)
		if _, err := measure(&status, *chomp, "status", "--db", db, "--json"); err != nil {
			return err
		}
	}
	counters, err := os.ReadFile(fmt.Sprintf("/proc/%d/io", coordinator))
	if err != nil {
		return err
	}
	var read, written, fetched float64
	if _, err := fmt.Sscanf(string(counters), "rchar: %f\nwchar: %f", &read, &written); err != nil {
		return err
	}
	for _, worker := range status.Workers {
		fetched += float64(worker.FetchedBytes)
	}
	size := float64(status.DiskBytes)
	fmt.Printf("\n%v with a store: the workers fetch %.2f databases; the coordinator reads %.2f%% of one, and writes %.2f%%\n",
		status.Board, fetched/size, 100*read/size, 100*written/size)
	return checkKnown(status.Board, status.Digest, status.PPositions)
}
