version: v2
# Unlike go tool, go run heeds GOFLAGS, and so shares the compiled packages of the build.
plugins:
  - local: [go, run, -modfile=scripts/tools/proto.mod, google.golang.org/protobuf/cmd/protoc-gen-go]
    out: proto
    opt: paths=source_relative
  - local: [go, run, -modfile=scripts/tools/proto.mod, google.golang.org/grpc/cmd/protoc-gen-go-grpc]
    out: proto
    opt: paths=source_relative
