package hunt

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
)

// A record is what outlives a box's shards.
type record struct {
	lattice.Board
	query.Totals
	Openings []query.Opening `json:"openings"`
	// Runs computed the box. Records of earlier releases have none.
	Runs []catalog.Run `json:"runs,omitempty"`
	// Checksum covers the other fields, so a changed record never becomes a result.
	Checksum string `json:"checksum"`
}

func recordOf(ctx context.Context, db *query.Engine, box lattice.Board) (record, error) {
	totals, err := db.Totals(ctx, box, nil)
	if err != nil {
		return record{}, err
	}
	status, err := db.Status(ctx)
	if err != nil {
		return record{}, err
	}
	r := record{Board: box, Totals: totals, Runs: status.Runs}
	err = db.OpeningsWithin(ctx, box, 0, func(o query.Opening) error {
		r.Openings = append(r.Openings, o)
		return nil
	})
	r.Checksum = r.sum()
	return r, err
}

func (r record) encode() []byte {
	text, _ := json.Marshal(r) // it holds only numbers and strings
	return append(text, '\n')
}

func (r record) sum() string {
	r.Checksum = ""
	return fmt.Sprintf("%x", sha256.Sum256(r.encode()))
}

func readRecord(path string) (r record, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return record{}, err
	}
	if json.Unmarshal(text, &r) != nil || r.Checksum != r.sum() {
		return record{}, errors.New("it fails its checksum")
	}
	return r, nil
}
