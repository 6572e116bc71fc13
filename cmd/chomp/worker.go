package main

import (
	"cmp"
	"runtime"
	"time"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/cost"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/machine"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/worker"
)

func init() { verbs = append(verbs, newWorkerCommand) }

type workerFlags struct {
	config            worker.Config
	listen            string
	threads           count
	memory, cacheDisk byteSize
	token             tokenFlag
	log               logFlags
}

func newWorkerCommand() *cobra.Command {
	var f workerFlags
	cmd := &cobra.Command{
		Use:     "worker --join HOST:PORT --data DIR",
		GroupID: searchGroup,
		Short:   "Compute blocks for a coordinator",
		Long: `Joins a coordinator, computes the blocks that it hands out, and keeps the results
in --data, which should be on a local disk. It waits for a coordinator that is
not up yet or restarts, and exits when the search is done. SIGTERM or Ctrl-C
drains it: it finishes its blocks, and exits once its results are handed over.
Under --no-collect nothing is handed over: its results stay in --data, and are
computed again unless it comes back.`,
		Example: `  chomp worker --join 127.0.0.1:7420 --data /tmp/chomp-worker
  chomp worker --join head:7420 --data /scratch/chomp --token-file token --memory 8GiB`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error {
			config, err := f.configure(cmd)
			if err != nil {
				return err
			}
			machine.LimitHeap(f.memory.orAvailable(), machine.StreamGarbage)
			return worker.Run(cmd.Context(), config)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.config.Coordinator, "join", "", "the coordinator's `HOST:PORT`")
	flags.StringVar(&f.config.Data, "data", "", "`directory` for this worker's shards")
	flags.StringVar(&f.listen, "listen", "", "`HOST:PORT` to serve peers on (default: a free port, on loopback if --join is)")
	flags.StringVar(&f.config.Advertise, "advertise", "", "`HOST:PORT` that peers should dial (default: from --listen)")
	flags.StringVar(&f.config.Name, "name", "", "name in status and in its results (default: from the host's)")
	flags.DurationVar(&f.config.WaitTimeout, "wait-timeout", 30*time.Minute, "how long to wait for a coordinator or a store that does not answer")
	flags.Var(&f.memory, "memory", "most anonymous memory to use, such as 8GiB (default: what is available, up to 1GiB a thread)")
	flags.Var(&f.cacheDisk, "cache-disk", "most that fetched segments may take in --data, such as 100GiB (default: half of the free disk)")
	f.threads.register(cmd, "threads", cost.MaxThreads, "threads to compute with (default: one a core)")
	f.token.register(cmd)
	f.log.register(cmd)
	// The flags exist.
	_ = cmd.MarkFlagRequired("join")
	_ = cmd.MarkFlagRequired("data")
	_ = cmd.MarkFlagDirname("data")
	return cmd
}

func (f *workerFlags) configure(cmd *cobra.Command) (config worker.Config, err error) {
	config = f.config
	config.Dial, config.Log = rpc.TCP(config.Coordinator), f.log.logger(cmd)
	config.Threads = cmp.Or(int(f.threads.value), runtime.GOMAXPROCS(0))
	// A cache would fill any amount, and several workers may share a machine.
	f.memory = cmp.Or(f.memory, byteSize(config.Threads)<<30)
	config.Memory, config.CacheDisk = f.memory.orAvailable(), uint64(f.cacheDisk)
	if config.Data == "" {
		return config, failure.Input("--data needs a directory")
	}
	config.Secret, err = f.token.clusterSecret(config.Coordinator)
	if err != nil {
		return config, err
	}
	if config.Name != "" {
		if err := rpc.CheckName(config.Name); err != nil {
			return config, err
		}
	}
	if config.Advertise != "" {
		if err := rpc.RequireSecret(config.Advertise, config.Secret); err != nil {
			return config, err
		}
	}

	listen := ":0"
	if loopback, _ := rpc.CheckAddress(config.Coordinator); loopback {
		listen = "127.0.0.1:0"
	}
	config.Listener, err = rpc.Listen(cmp.Or(f.listen, listen), config.Secret)
	if err != nil {
		return config, err
	}
	config.Advertise = cmp.Or(config.Advertise, config.Listener.Addr().String())
	return config, nil
}
