package check_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chomp-cluster/chomp/internal/check"
	"github.com/chomp-cluster/chomp/internal/chomptest"
)

func TestADistantSampleTakesNoMoreRequestsAndShowsItsProgress(t *testing.T) {
	files := http.FileServer(http.Dir(build(t, noFault).path))
	var requests, steps atomic.Int64
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		files.ServeHTTP(w, r)
	}))
	defer server.Close()
	chomptest.Value(check.Verify(t.Context(), server.URL, check.VerifyOptions{}))
	forChecksums := requests.Swap(0)

	options := check.VerifyOptions{Sample: 1000, Seed: 1}
	options.Meter = func(task string, _ uint64) (func(uint64), func()) {
		return func(uint64) {
			if task == "sample" {
				steps.Add(1)
			}
		}, func() {}
	}
	report := chomptest.Value(check.Verify(t.Context(), server.URL, options))
	if !report.OK || report.Sample.Checked < 1000 || requests.Load() != forChecksums || steps.Load() < 100 {
		t.Errorf("%d steps, and %d requests where the checksums take %d: %v", steps.Load(), requests.Load(), forChecksums, report)
	}
}

func TestGalesRuleHoldsOnSoundSquares(t *testing.T) {
	for n := 2; n <= 9; n++ {
		for _, width := range []int{n, n + 2} {
			report := buildBoard(t, n, width, noFault).verify(check.VerifyOptions{Sample: 1, Seed: 1})
			if !report.OK || report.Sample.EqualArms != n {
				t.Errorf("%dx%d: got %v", n, width, report)
			}
		}
	}
}

func TestGalesRuleCatchesWhatASampleMisses(t *testing.T) {
	db := build(t, 2)
	report := db.expectFault(check.VerifyOptions{Sample: 1, Seed: 1}, "Gale's rule")
	if len(report.Damaged) != 1 || !strings.HasSuffix(report.Repair, "--recompute") {
		t.Errorf("got %v", report)
	}
}
