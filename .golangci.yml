version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    errcheck:
      exclude-functions:
        # Messages and progress. Results go through a writer whose error is checked.
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      # Imports run one way, in the order of these rules, up to cmd and scripts, which may
      # import anything. An entry is a prefix, unless it ends in $. &name gives it a short name.
      rules:
        # The checks of the sieve share no code with it.
        alone:
          list-mode: strict
          files: ["**/internal/check/rulecheck/**", "**/internal/chomptest/rules/**", "**/internal/failure/**", "!$test"]
          allow: [$gostd]
        # The core has no disk and no network.
        lattice:
          list-mode: strict
          files: ["**/internal/lattice/**", "!$test"]
          allow: [
            cmp, container/heap, container/list, context, encoding/binary, encoding/json, errors, fmt, iter, maps, math, slices, sort,
            strconv, strings, sync,
            &btree github.com/tidwall/btree,
            &failure github.com/chomp-cluster/chomp/internal/failure,
          ]
        segment:
          list-mode: strict
          files: ["**/internal/segment/**", "!$test"]
          allow: [
            bytes, cmp, container/heap, container/list, context, encoding/binary, errors, fmt, hash/crc32, iter, maps, math, slices, sort,
            strconv, strings, sync, time, *failure,
            &x-cpu golang.org/x/sys/cpu,
            &lattice github.com/chomp-cluster/chomp/internal/lattice,
            &segment github.com/chomp-cluster/chomp/internal/segment,
          ]
        sieve-and-scheduler:
          list-mode: strict
          files: ["**/internal/sieve/**", "**/coordinator/internal/scheduler/**", "!$test"]
          allow: [
            cmp, container/heap, container/list, context, encoding/binary, errors, fmt, hash/crc32, iter, maps, math, slices, sort, strconv,
            strings, sync, time, unsafe, *x-cpu, *btree, *failure, *lattice, *segment,
            golang.org/x/sys/unix, # for memory, not for files
          ]
        rangecache:
          list-mode: strict
          files: ["**/internal/rangecache/**", "!$test"]
          allow: [$gostd, *lattice]
        compute:
          list-mode: strict
          files: ["**/internal/compute/**", "!$test"]
          allow: [$gostd, *failure, *lattice, *segment, &x-sync golang.org/x/sync, &sieve github.com/chomp-cluster/chomp/internal/sieve]
        # Nothing from here down to store reaches gRPC, the sieve or the S3 client.
        place:
          list-mode: strict
          files: ["**/internal/place/*.go", "!$test"]
          allow: [$gostd, *failure, &backoff github.com/cenkalti/backoff/v5]
        record:
          list-mode: strict
          files: ["**/internal/record/**", "!$test"]
          allow: [$gostd, *failure]
        shard:
          list-mode: strict
          files: ["**/internal/shard/**", "!$test"]
          allow: [
            $gostd, *x-sync, *failure, *lattice, *segment, golang.org/x/sys,
            &humanize github.com/dustin/go-humanize,
            &gopsutil github.com/shirou/gopsutil/v4,
            &bbolt go.etcd.io/bbolt,
            &rangecache github.com/chomp-cluster/chomp/internal/rangecache,
            &place github.com/chomp-cluster/chomp/internal/place$,
            &record github.com/chomp-cluster/chomp/internal/record,
          ]
        catalog:
          list-mode: strict
          files: ["**/internal/catalog/**", "!$test"]
          allow: [
            $gostd, *humanize, *x-sync, *bbolt, *failure, *lattice, *segment, *place, *record,
            &shard github.com/chomp-cluster/chomp/internal/shard,
          ]
        text:
          list-mode: strict
          files: ["**/internal/text/**", "!**/internal/text/listing/**", "!$test"]
          allow: [$gostd, *failure, *lattice, &x-text golang.org/x/text]
        query-and-store:
          list-mode: strict
          files: ["**/internal/query/**", "**/store/*.go", "!$test"]
          allow: [
            $gostd, *x-sync, *failure, *lattice, *segment, *place, *shard,
            &catalog github.com/chomp-cluster/chomp/internal/catalog,
            &query github.com/chomp-cluster/chomp/internal/query,
            github.com/chomp-cluster/chomp/internal/check/rulecheck,
            &notation github.com/chomp-cluster/chomp/internal/text/notation,
          ]
        # Only cmd and scripts link the S3 client in.
        s3:
          list-mode: strict
          files: ["**/internal/place/s3/**", "!$test"]
          allow: [$gostd, *failure, *place, github.com/aws/aws-sdk-go-v2, github.com/aws/smithy-go]
        games:
          list-mode: strict
          files: ["**/internal/games/**", "!$test"]
          allow: [
            $gostd, *humanize, *x-sync, *x-text, *failure, *lattice, *segment, *sieve, *notation,
            &compute github.com/chomp-cluster/chomp/internal/compute,
            &games github.com/chomp-cluster/chomp/internal/games,
            &textfile github.com/chomp-cluster/chomp/internal/text/textfile,
          ]
        listing:
          list-mode: strict
          files: ["**/internal/text/listing/**", "!$test"]
          allow: [
            $gostd, *failure, *lattice, *query, *games, &text github.com/chomp-cluster/chomp/internal/text,
            github.com/parquet-go/parquet-go,
          ]
        proto:
          list-mode: strict
          files: ["**/proto/chomp/**", "!$test"]
          allow: [$gostd, &grpc google.golang.org/grpc, &protobuf google.golang.org/protobuf]
        rpc:
          list-mode: strict
          files: ["**/internal/rpc/**", "!$test"]
          allow: [
            $gostd, *x-sync, *grpc, *protobuf, *failure, *lattice, *segment, *place, *record, *catalog, *query, *notation, *textfile,
            &proto github.com/chomp-cluster/chomp/proto,
          ]
        machine:
          list-mode: strict
          files: ["**/internal/machine/**", "!$test"]
          allow: [$gostd, *gopsutil, *catalog, golang.org/x/sys, github.com/opencontainers/cgroups, github.com/prometheus/procfs]
        cost:
          list-mode: strict
          files: ["**/internal/cost/**", "!$test"]
          allow: [$gostd, *humanize, *failure, *lattice, *segment, *notation, *compute, *sieve]
        web:
          list-mode: strict
          files: ["**/internal/web/**", "!$test"]
          allow: [
            $gostd, *x-sync, *failure, *lattice, *query, *text,
            &prometheus github.com/prometheus/client_golang,
            golang.org/x/net,
            &page github.com/chomp-cluster/chomp/internal/web/page,
            &rpc github.com/chomp-cluster/chomp/internal/rpc,
          ]
        # It and the worker meet only over gRPC.
        coordinator:
          list-mode: strict
          files: ["**/coordinator/*.go", "!$test"]
          allow: [
            $gostd, *humanize, *x-sync, *grpc, *protobuf, *prometheus, *failure, *lattice, *segment, *place, *shard, *query, *notation, *rpc,
            *proto, *rangecache, *record, *catalog,
            &machine github.com/chomp-cluster/chomp/internal/machine,
            &cost github.com/chomp-cluster/chomp/internal/cost,
            github.com/chomp-cluster/chomp/coordinator/internal,
          ]
        worker:
          list-mode: strict
          files: ["**/worker/*.go", "!$test"]
          allow: [
            $gostd, *humanize, *x-sync, *grpc, *protobuf, *failure, *lattice, *segment, *place, *shard, *query, *notation, *rpc,
            *proto, *compute, *machine, *rangecache, *record, *catalog,
          ]
        check:
          list-mode: strict
          files: ["**/internal/check/*.go", "!$test"]
          allow: [
            $gostd, *humanize, *x-sync, *failure, *lattice, *segment, *place, *shard, *query, *notation, *compute,
            *machine, *cost, *record, *catalog,
            &check github.com/chomp-cluster/chomp/internal/check,
          ]
        search:
          list-mode: strict
          files: ["**/internal/search/**", "!$test"]
          allow: [
            $gostd, *humanize, *grpc, *failure, *lattice, *place, *record, *catalog, *query, *notation, *rpc, *machine, *cost, *check,
            github.com/chomp-cluster/chomp/coordinator$,
            github.com/chomp-cluster/chomp/worker$,
          ]
        publish:
          list-mode: strict
          files: ["**/internal/publish/**", "!$test"]
          allow: [
            $gostd, *humanize, *failure, *lattice, *segment, *place, *shard, *catalog, *query, *cost, *record, *notation, *page,
            &search github.com/chomp-cluster/chomp/internal/search,
            github.com/chomp-cluster/chomp/internal/referee,
            github.com/chomp-cluster/chomp/internal/text/listing,
          ]
        hunt:
          list-mode: strict
          files: ["**/internal/hunt/**", "!$test"]
          allow: [
            $gostd, *humanize, *failure, *lattice, *place, *catalog, *query, *notation, *search, *machine, *cost,
            github.com/gofrs/flock,
          ]
        chomptest:
          list-mode: strict
          files: ["**/internal/chomptest/*.go", "**/internal/chomptest/known/**", "!$test"]
          allow: [$gostd, *lattice]
        test-databases:
          list-mode: strict
          files: ["**/internal/chomptest/databases/**", "!$test"]
          allow: [$gostd, *lattice, *segment, *compute, *record, *shard, *catalog, github.com/chomp-cluster/chomp/internal/chomptest$]
        # A new package has to be given its place above.
        unplaced:
          list-mode: strict
          files:
            - $all
            - "!$test"
            - "!**/coordinator/*.go"
            - "!**/coordinator/internal/scheduler/**"
            - "!**/internal/catalog/**"
            - "!**/internal/check/*.go"
            - "!**/internal/check/rulecheck/**"
            - "!**/internal/chomptest/*.go"
            - "!**/internal/chomptest/databases/**"
            - "!**/internal/chomptest/known/**"
            - "!**/internal/chomptest/rules/**"
            - "!**/internal/compute/**"
            - "!**/internal/cost/**"
            - "!**/internal/failure/**"
            - "!**/internal/machine/**"
            - "!**/internal/rangecache/**"
            - "!**/internal/games/**"
            - "!**/internal/hunt/**"
            - "!**/internal/lattice/**"
            - "!**/internal/place/*.go"
            - "!**/internal/place/s3/**"
            - "!**/internal/publish/**"
            - "!**/internal/query/**"
            - "!**/internal/record/**"
            - "!**/internal/rpc/**"
            - "!**/internal/search/**"
            - "!**/internal/segment/**"
            - "!**/internal/shard/**"
            - "!**/internal/sieve/**"
            - "!**/internal/text/**"
            - "!**/internal/web/**"
            - "!**/proto/chomp/**"
            - "!**/store/*.go"
            - "!**/worker/*.go"
            - "!**/cmd/**"
            - "!**/scripts/**"
          allow: [$gostd]

formatters:
  enable:
    - gofmt

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

run:
  build-tags: [release]
  allow-serial-runners: true
