package check

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/shard"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// A Report is what Verify found.
type Report struct {
	// OK means that nothing that was checked is wrong, and Complete that the
	// directory holds its whole box.
	OK       bool `json:"ok"`
	Complete bool `json:"complete"`
	// Damaged has a line for each fault, which begins with the file's path.
	Damaged []string `json:"damaged"`
	// Disputed says how two workers disagreed. It is a fault unless every answer was checked.
	Disputed string `json:"disputed,omitempty"`
	// Repair is the command that mends them.
	Repair string `json:"repair,omitempty"`
	// Digest is nil unless the database is OK and Complete.
	Digest     *query.Digest `json:"digest"`
	PPositions uint64        `json:"p_positions,omitempty"`

	lattice.Board
	Positions   uint64 `json:"positions"`
	Stored      uint64 `json:"positions_stored"`      // in sound segments here
	Uncollected uint64 `json:"positions_uncollected"` // only on workers
	Segments    uint64 `json:"segments"`
	Bytes       uint64 `json:"bytes"`

	// Store is where the shards are. Neither an answer nor a resumed search could come from
	// the Unused files there.
	Store       string   `json:"store,omitempty"`
	Unused      []string `json:"unused,omitempty"`
	UnusedBytes uint64   `json:"unused_bytes,omitempty"`

	Sample    *Sample `json:"sample,omitempty"`
	Full      *Tier   `json:"full,omitempty"`
	Recompute *Tier   `json:"recompute,omitempty"`

	path string
	db   *catalog.Catalog // nil if it could not be opened
}

// A Tier is one check of the answers.
type Tier struct {
	Checked uint64 `json:"positions_checked"`
	Resumed uint64 `json:"positions_resumed,omitempty"` // those of them that an earlier run checked
}

// A Sample is the Tier that checks some positions.
type Sample struct {
	Tier
	Mirrored uint64 `json:"transposes_compared"`
	Seed     uint64 `json:"seed"`
	// EqualArms is the side of the square whose counts were held against Gale's rule.
	EqualArms int `json:"equal_arms,omitempty"`
}

func (r *Report) addFault(file, problem string) {
	r.Damaged = append(r.Damaged, shard.Fault{Place: r.path, File: file, Problem: problem}.Error())
}

func (r *Report) adviseRepair(address string, suspects []uint64, located bool) {
	if r.OK {
		return
	}
	r.Repair = "chomp repair --db " + failure.ShellWord(address)
	if !located {
		r.Repair += " --recompute"
	} else if len(suspects) > 0 {
		words := make([]string, len(suspects))
		for i, rank := range suspects {
			words[i] = strconv.FormatUint(rank, 10)
		}
		r.Repair += " --ranks " + strings.Join(words, ",")
	}
}

// Err returns the verdict as an error, unless it is good.
func (r *Report) Err() error {
	if !r.OK {
		advice := ""
		if r.Repair != "" {
			advice = " (to mend it: " + r.Repair + ")"
		}
		first := r.Damaged[0]
		if len(r.Damaged) > 1 {
			first += fmt.Sprintf("; and %s", notation.Plural(uint64(len(r.Damaged)-1), "more fault"))
		}
		return failure.Damaged("%s", failure.Printable(first+advice))
	}
	idle := func(t *Tier) bool { return t != nil && t.Checked == 0 }
	if idle(r.Full) || idle(r.Recompute) || r.Sample != nil && idle(&r.Sample.Tier) {
		return failure.NotSolved("no answer could be checked: %s holds no position together with its children", failure.Printable(r.path))
	}
	return nil
}

// String gives the report as text.
func (r *Report) String() string {
	var text strings.Builder
	line := func(label, format string, args ...any) {
		fmt.Fprintf(&text, "%-11s%s\n", label, failure.Printable(fmt.Sprintf(format, args...)))
	}
	if r.Positions > 0 {
		line("board", "%v, in %s", r.Board, r.path)
		line("checksums", "%s, %s", notation.Plural(r.Segments, "segment"), humanize.IBytes(r.Bytes))
		line("coverage", "%s of %s", notation.Count(r.Stored), notation.Plural(r.Positions, "position"))
	}
	if r.Uncollected > 0 {
		line("on workers", "%s, not checked: verify each worker's --data directory", notation.Plural(r.Uncollected, "position"))
	}
	if len(r.Unused) > 0 {
		line("unused", "%s, %s, which --json lists", notation.Plural(uint64(len(r.Unused)), "file"), humanize.IBytes(r.UnusedBytes))
	}
	if r.Sample != nil {
		line("sample", "%s against the rules, %s against their transposes, --seed %d",
			notation.Plural(r.Sample.Checked, "position"), notation.Count(r.Sample.Mirrored), r.Sample.Seed)
	}
	if r.Sample != nil && r.Sample.EqualArms > 0 {
		line("counts", "those of %[1]dx%[1]d against Gale's rule for equal arms", r.Sample.EqualArms)
	}
	if r.Full != nil {
		line("full", "%s against the rules", r.share(r.Full))
	}
	if r.Recompute != nil {
		line("recompute", "%s against another plan", r.share(r.Recompute))
	}
	for _, fault := range r.Damaged {
		line("damaged", "%s", fault)
	}
	if r.OK && r.Disputed != "" {
		line("dispute", "no wrong answer came of it; chomp repair --db %s clears the record", failure.ShellWord(r.path))
	}
	switch {
	case !r.OK && r.Repair != "":
		line("to mend", "%s", r.Repair)
	case !r.OK:
	case r.Complete:
		line("result", "sound: %s, digest %v", notation.Plural(r.PPositions, "P-position"), r.Digest)
	default:
		line("result", "sound as far as it goes; the box is not all here, so there is no digest")
	}
	if r.OK {
		line("can miss", "%s", r.blindSpot())
	}
	return text.String()
}

func (r *Report) share(t *Tier) string {
	checked := notation.Plural(t.Checked, "position")
	if t.Resumed > 0 {
		checked += fmt.Sprintf(" (%s of them in an earlier run)", notation.Count(t.Resumed))
	}
	if t.Checked < r.Stored {
		checked += fmt.Sprintf(" (not the %s whose children may be damaged or elsewhere)", notation.Count(r.Stored-t.Checked))
	}
	return checked
}

func (r *Report) blindSpot() string {
	switch {
	case r.Full != nil && r.Full.Checked == r.Stored:
		return "nothing that is stored here: only the true outcomes obey the rules everywhere"
	case r.Full != nil:
		return "wrong answers among the positions that were not checked"
	case r.Recompute != nil:
		return "a mistake that the sieve makes under both plans; --full shares no code with it"
	case r.Sample != nil:
		return "wrong answers outside the sample; --full checks them all"
	default:
		return "answers that were wrong when they were saved; --sample, --full and --recompute look for those"
	}
}
