package main

import (
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/net/netutil"

	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/web"
)

func init() { verbs = append(verbs, newServeCommand) }

const (
	// Readers get a token of their own: the cluster's would let them write results.
	serveTokenVariable = "CHOMP_SERVE_TOKEN"

	serveDefaultGRPC = "127.0.0.1:7421"
	serveDefaultHTTP = "127.0.0.1:7480"
)

type serveFlags struct {
	database                databaseFlags
	listen, http, tokenFile string
	public                  bool
	log                     logFlags
}

func newServeCommand() *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:     "serve",
		GroupID: askGroup,
		Short:   "Serve a database: a web page, a JSON API and gRPC",
		Long: `Answers questions from a database until it is interrupted, and never writes to it. It
follows one that is searched, widened, repaired or replaced.
It serves the addresses that are given; with none, gRPC on ` + serveDefaultGRPC + ` and
HTTP on ` + serveDefaultHTTP + `.

Any address but loopback needs --public, or a token of its own: the cluster's
$` + rpc.TokenVariable + ` is not used. With a token, HTTP beyond loopback is HTTPS.`,
		Example: `  chomp serve --db chomp-10x42
  chomp serve --http :8080 --public
  chomp serve --listen :7421 --http :7480 --token-file readers-token`,
		Args: onlyFlags,
		RunE: func(cmd *cobra.Command, _ []string) error { return f.run(cmd) },
	}
	registerDB(cmd, &f.database.db, "a chomp-* directory here")
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "", "`HOST:PORT` for gRPC")
	flags.StringVar(&f.http, "http", "", "`HOST:PORT` for the web page, the JSON API and /metrics")
	flags.BoolVar(&f.public, "public", false, "let anyone read; with a token, only over HTTP")
	flags.StringVar(&f.tokenFile, "token-file", "", "file with the token that readers need (default: $"+serveTokenVariable+")")
	f.database.registerAllowDisputed(cmd)
	f.log.register(cmd)
	return cmd
}

func (f *serveFlags) run(cmd *cobra.Command) error {
	if f.listen == "" && f.http == "" {
		f.listen, f.http = serveDefaultGRPC, serveDefaultHTTP
	}
	log := f.log.logger(cmd)
	secret, err := rpc.LoadSecretFrom(f.tokenFile, serveTokenVariable)
	if err != nil {
		return err
	} else if secret == nil && os.Getenv(rpc.TokenVariable) != "" {
		log.Warn("serve does not use the cluster's $" + rpc.TokenVariable + "; its own is --token-file or $" + serveTokenVariable)
	}
	access := web.Access{Secret: secret, Public: f.public}
	if err := checkServedAddresses(access, f.listen, f.http); err != nil {
		return err
	}
	path, err := f.database.path(cmd)
	if err != nil {
		return err
	}
	db := rpc.Follow(path)
	db.AllowDisputed = f.database.allowDisputed
	first, err := db.Current(place.Outwaiting(cmd.Context(), func(cause error, pause time.Duration) {
		log.Warn("waiting for the database's host", "error", cause, "pause", pause.Round(time.Second).String())
	}))
	if err != nil {
		return err
	}
	for _, warning := range warnings(first.Health()) {
		log.Warn(warning)
	}
	ports, err := openServedPorts(f.listen, f.http, access)
	if err != nil {
		return errors.Join(err, db.Close())
	}
	if ports.grpc != nil {
		ports.grpc = netutil.LimitListener(ports.grpc, web.MaxConnections)
	}
	server := rpc.NewServer(secret, rpc.Bounded(web.MaxAtOnce, web.RequestTimeout)...)
	rpc.RegisterQuery(server, db)
	stop := ports.serve(server, web.Config{DB: db, Log: log})
	<-cmd.Context().Done()
	stop()
	return db.Close()
}
