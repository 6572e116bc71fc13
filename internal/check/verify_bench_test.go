package check_test

import (
	"testing"

	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/search"
)

func BenchmarkTiers(b *testing.B) {
	path := b.TempDir()
	setup, err := search.Prepare(b.Context(), search.Request{Board: lattice.Board{Rows: 16, Cols: 16}, Path: path})
	if err == nil {
		err = search.Run(b.Context(), setup, search.Options{})
	}
	if err != nil {
		b.Fatal(err)
	}
	for name, options := range map[string]check.VerifyOptions{"files": {}, "sample": {Sample: 100_000}, "full": {Full: true}, "recompute": {Recompute: true}} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				if report, err := check.Verify(b.Context(), path, options); err != nil || !report.OK {
					b.Fatal(report, err)
				}
			}
		})
	}
}
