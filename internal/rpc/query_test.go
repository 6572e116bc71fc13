package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"strings"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/test/bufconn"
	"google.golang.org/protobuf/proto"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/chomptest/databases"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// fill sets every field, so that one which is added later is tried too.
func fill(v reflect.Value) {
	switch {
	case v.Type() == reflect.TypeFor[time.Time]():
		v.Set(reflect.ValueOf(time.Unix(5, 7).UTC()))
	case v.Type() == reflect.TypeFor[lattice.Shape]():
		v.Set(reflect.ValueOf(lattice.BoardOf(lattice.Position{3, 1}).Shape))
	case v.Kind() == reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	case v.Kind() == reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0))
	case v.Kind() == reflect.Array:
		fill(v.Index(0))
	case v.Kind() == reflect.String:
		v.SetString("text")
	case v.Kind() == reflect.Uint64:
		v.SetUint(1<<63 + 1)
	default:
		v.Set(reflect.ValueOf(3).Convert(v.Type()))
	}
}

func TestEveryFieldOfAStatusTravels(t *testing.T) {
	var whole query.Status
	fill(reflect.ValueOf(&whole).Elem())
	for _, want := range []query.Status{whole, {Workers: []query.WorkerStatus{}, Runs: []catalog.Run{}}} {
		received := new(pb.StatusResponse)
		chomptest.Must(t, proto.Unmarshal(chomptest.Value(proto.Marshal(chomptest.Value(putStatus(want)))), received))
		if got, err := searchStatus(received); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s and %v, want %+v", chomptest.Value(json.Marshal(got)), err, want)
		}
	}
}

func clientOf(t *testing.T, register func(*grpc.Server)) *Client {
	link, server := bufconn.Listen(1<<16), NewServer(nil)
	register(server)
	go func() { _ = server.Serve(link) }()
	t.Cleanup(server.Stop)
	client := chomptest.Value(NewClient(t.Context(), "the server", link.DialContext, nil))
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func solved(t *testing.T) (path string, board lattice.Board) {
	board = lattice.Board{Rows: 3, Cols: 5}
	return databases.Write(t, databases.NewSearch(board, 100), databases.Blocks(t, board, 100, databases.NoFault)), board
}

// beforePatterns answers as a release that knew of none.
type beforePatterns struct{ *queryServer }

func (beforePatterns) Counts(_ *pb.CountsRequest, stream pb.Query_CountsServer) error {
	return stream.Send(&pb.CountsResponse{N: 1, PPositions: 1})
}

func (s beforePatterns) Export(request *pb.ExportRequest, stream pb.Query_ExportServer) error {
	request.Pattern = nil
	return s.queryServer.Export(request, stream)
}

func TestAServerThatIgnoresPatternsGivesNoList(t *testing.T) {
	path, board := solved(t)
	client := clientOf(t, func(server *grpc.Server) {
		pb.RegisterQueryServer(server, beforePatterns{&queryServer{lender: Follow(path)}})
	})
	var listed int
	count := func(lattice.Position) error {
		listed++
		return nil
	}
	err := client.Export(t.Context(), query.Selection{Board: board, Pattern: query.LowerPattern(nil)}, count)
	if err == nil || !strings.Contains(err.Error(), "earlier release") || listed > 0 {
		t.Errorf("under a pattern: got %d positions and %v", listed, err)
	}
	if err := client.Export(t.Context(), query.All(board), count); err != nil || listed == 0 {
		t.Errorf("under none: got %d positions and %v", listed, err)
	}
}

func TestAFollowerThatAllowsADisputeTellsTheSearch(t *testing.T) {
	path, board := solved(t)
	databases.Dispute(t, path, "two results differ")
	search := clientOf(t, func(server *grpc.Server) { RegisterQuery(server, Follow(path)) })
	for _, allowed := range []bool{false, true} {
		follower := &query.Follower{Address: path, AllowDisputed: allowed}
		err := follower.Lend(t.Context(), func(ctx context.Context, _ query.Database) error {
			_, err := query.AnswerOne(ctx, search, board.Position())
			return errors.Join(err, search.Export(ctx, query.All(board), func(lattice.Position) error { return nil }))
		})
		if allowed && err != nil || !allowed && !errors.Is(err, failure.ErrDamaged) {
			t.Errorf("allowed is %v: got %v", allowed, err)
		}
	}
}
