package rpc

import (
	"encoding/json"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/query"
	pb "github.com/chomp-cluster/chomp/proto/chomp/v1"
)

// A Status and its message have the same fields in JSON, but for the times of the runs.

func putStatus(st query.Status) (*pb.StatusResponse, error) {
	message := &pb.StatusResponse{Runs: Map(st.Runs, func(r catalog.Run) *pb.Run {
		return &pb.Run{Version: r.Version, Started: r.Started.UnixNano(), CpuSeconds: r.CPUSeconds}
	})}
	st.Runs = nil
	return message, copyFields(message, st)
}

// searchStatus converts a received one, and takes its runs out of the message.
func searchStatus(message *pb.StatusResponse) (query.Status, error) {
	st := query.Status{Workers: []query.WorkerStatus{}, Runs: Map(message.GetRuns(), func(r *pb.Run) catalog.Run {
		return catalog.Run{Version: r.GetVersion(), Started: time.Unix(0, r.GetStarted()).UTC(), CPUSeconds: r.GetCpuSeconds()}
	})}
	message.Runs = nil
	err := copyFields(&st, message)
	return st, err
}

func copyFields(to, from any) error {
	text, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, to)
}
