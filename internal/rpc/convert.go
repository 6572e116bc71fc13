package rpc

import (
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// Protocol is the version of the link between coordinator and workers.
const Protocol = 4

// Map converts each item of a list.
func Map[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// PutRange converts a range for sending.
func PutRange(r lattice.Range) *pb.Range { return &pb.Range{Lo: r.Lo, Hi: r.Hi} }

// Range converts a received range.
func Range(r *pb.Range) lattice.Range { return lattice.Range{Lo: r.GetLo(), Hi: r.GetHi()} }

// PutInfo converts a segment's description for sending.
func PutInfo(i segment.Info) *pb.SegmentInfo {
	return &pb.SegmentInfo{Range: PutRange(i.Range), Count: i.Count, Digest: i.Digest, Bytes: i.Bytes, Producer: i.Producer}
}

// Checksum returns that of a report of a segment under a board. TLS covers
// only the link, and not the memory at its ends.
func Checksum(board lattice.Board, i segment.Info) uint32 {
	var fields []byte
	for _, field := range []uint64{i.Lo, i.Hi, i.Count, i.Digest, i.Bytes} {
		fields = binary.LittleEndian.AppendUint64(fields, field)
	}
	return crc32.Checksum(append(fields, i.Producer+board.String()...), crc32.MakeTable(crc32.Castagnoli))
}

// Info converts a received description of a segment.
func Info(i *pb.SegmentInfo) segment.Info {
	return segment.Info{
		Range: Range(i.GetRange()), Count: i.GetCount(), Digest: i.GetDigest(), Bytes: i.GetBytes(), Producer: i.GetProducer(),
	}
}

// PutRows converts row lengths for sending.
func PutRows(p lattice.Position) []uint32 { return Map(p, func(n int) uint32 { return uint32(n) }) }

// Rows converts received row lengths. It does not check them.
func Rows(rows []uint32) lattice.Position { return Map(rows, Int) }

// Int converts a received number, so that it is never negative.
func Int(n uint32) int { return int(min(n, math.MaxInt32)) }

var kinds = []struct {
	kind error
	code codes.Code
}{
	{failure.ErrDamaged, codes.DataLoss},
	{failure.ErrInput, codes.InvalidArgument},
	{failure.ErrNotSolved, codes.OutOfRange},
	{ErrBusy, codes.ResourceExhausted},
	{failure.ErrTryAgain, codes.Unavailable},
	{context.Canceled, codes.Canceled},
	{context.DeadlineExceeded, codes.DeadlineExceeded},
}

// PutError gives an error the gRPC code of its kind.
func PutError(err error) error {
	for _, k := range kinds {
		if errors.Is(err, k.kind) {
			return status.Error(k.code, err.Error())
		}
	}
	return err
}

// Error turns a gRPC status back into a plain error of its kind.
func Error(err error) error {
	s, isStatus := status.FromError(err)
	if err == nil || !isStatus {
		return err
	}
	plain := errors.New(failure.Printable(s.Message()))
	for _, k := range kinds {
		if s.Code() == k.code {
			return failure.Mark(k.kind, plain)
		}
	}
	return plain
}

// MaxName is the longest name of a worker, in bytes.
const MaxName = 128

// CheckName refuses a name that is empty, long or not printable.
func CheckName(name string) error {
	if name == "" || len(name) > MaxName || failure.Printable(name) != name {
		return failure.Input("a worker's name must be 1 to %d bytes of printable text", MaxName)
	}
	return nil
}
