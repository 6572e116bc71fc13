package main

import (
	"time"

	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/cmd/chomp/internal/progress"
	"github.com/chomp-cluster/chomp/coordinator"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/search"
	"github.com/chomp-cluster/chomp/internal/web"
)

func init() { verbs = append(verbs, newCoordinatorCommand) }

const shortestTimeout = 200 * time.Millisecond

type coordinatorFlags struct {
	searchFlags
	config       coordinator.Config
	listen, http string
	stay, public bool
	token        tokenFlag
	log          logFlags
}

func newCoordinatorCommand() *cobra.Command {
	var f coordinatorFlags
	cmd := &cobra.Command{
		Use:     "coordinator [BOARD]",
		GroupID: searchGroup,
		Short:   "Run a search on workers, here or on other machines",
		Long: `Hands the blocks of a search to the workers that join, and collects their results
into its own directory, or has them put in a --store. It exits when that is a whole database. Running it again
goes on from where it stopped, whether that was begun by a cluster or by solve;
with --db, the board may then be left out. chomp stop ends it and its workers.
Any address but loopback needs a token, which the workers must share. --http asks
for that token too, over TLS beyond loopback, unless --public opens it to all.`,
		Example: `  chomp coordinator 10x42 --listen 127.0.0.1:7420 --http 127.0.0.1:7480
  chomp coordinator 24x24 --listen :7420 --token-file token --threads 512
  chomp coordinator 26x26 --listen :7420 --token-file token --store /shared/26x26`,
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			request, err := f.request(cmd, args)
			if err != nil {
				return err
			}
			request.Cluster, request.NoCollect = true, f.config.NoCollect
			return f.run(cmd, request)
		},
	}
	f.register(cmd)
	f.registerStore(cmd)
	flags := cmd.Flags()
	flags.Lookup("threads").Usage = "threads of all workers together, to size the blocks for (default: to suit the board)"
	flags.StringVar(&f.listen, "listen", "127.0.0.1:7420", "`HOST:PORT` for workers and clients")
	flags.StringVar(&f.http, "http", "", "`HOST:PORT` for the web page, the JSON API and /metrics")
	flags.BoolVar(&f.public, "public", false, "let anyone read what --http serves, with no token")
	flags.BoolVar(&f.stay, "stay", false, "go on answering queries when the search is done")
	flags.BoolVar(&f.config.NoCollect, "no-collect", false, "leave the results on the workers")
	flags.DurationVar(&f.config.WorkerTimeout, "worker-timeout", coordinator.DefaultWorkerTimeout, "silence after which a worker counts as dead")
	flags.DurationVar(&f.config.StallTimeout, "stall-timeout", coordinator.DefaultStallTimeout, "time without progress after which a lease goes to another worker")
	flags.DurationVar(&f.config.RejoinWait, "rejoin-wait", 10*time.Second, "time, from the first join, for workers with uncollected results to come back")
	flags.DurationVar(&f.config.WaitTimeout, "wait-timeout", 24*time.Hour, "how long to wait while there is no worker; 0 for no limit")
	f.token.register(cmd)
	f.log.register(cmd)
	return cmd
}

func (f *coordinatorFlags) run(cmd *cobra.Command, request search.Request) error {
	began := time.Now()
	if min(f.config.WorkerTimeout, f.config.StallTimeout) < shortestTimeout {
		return failure.Input("--worker-timeout and --stall-timeout must be at least %v", shortestTimeout)
	}
	secret, err := f.token.secret()
	if err != nil {
		return err
	} else if err := rpc.RequireSecret(f.listen, secret); err != nil {
		return err
	}
	access := web.Access{Secret: secret, Public: f.public}
	if f.http == "" && f.public {
		return failure.Input("--public opens only the HTTP side, so it needs --http")
	} else if err := checkServedAddresses(access, f.http); err != nil {
		return err
	}
	setup, err := f.prepare(cmd, request)
	if err != nil {
		return err
	}
	log := f.log.logger(cmd)
	options := search.Options{Log: log, Cluster: f.config, Stay: f.stay, Finish: resultPrinter(cmd, setup, 0, began)}
	if setup.Solved && !f.stay {
		announce(cmd, setup)
		return search.Run(cmd.Context(), setup, options)
	}

	secret, err = secret.OrOwn() // for gRPC alone: the page asks only for a token that was given
	if err != nil {
		return err
	}
	// Ports come before the directory, so that a busy one leaves nothing behind.
	ports, err := openServedPorts(f.listen, f.http, access)
	if err != nil {
		return err
	}
	defer ports.close()
	ports.encrypted = true
	options.Cluster.Memory = f.memory.orAvailable()
	options.Serve = func(c *coordinator.Coordinator) (stop func()) {
		server := rpc.NewServer(secret)
		c.Register(server)
		defer log.Info("coordinating", "board", setup.Plan.String(), "db", setup.Request.Path, "blocks", setup.Blocks, "layers", setup.Plan.Layers())
		return ports.serve(server, web.Config{DB: query.Always(c.Database()), Metrics: c.Metrics(), Log: log})
	}
	options.Watch = func(status func() query.Status) (stop func()) {
		return progress.Every(func() { log.Info(progress.Line(status())) })
	}
	return explainInterruption(cmd, setup.Request, search.Run(cmd.Context(), setup, options))
}
