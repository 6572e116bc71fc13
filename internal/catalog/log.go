package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/segment"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// mostLostDecisions bounds what one stray name in a listing can make a reader ask for.
const mostLostDecisions = 4096

// A decision is written once, under the log's next free number. That is also the fence:
// a writer that finds its number taken has been superseded.
type decision struct {
	// Nonce tells the decisions of two writers apart.
	Nonce string `json:"nonce"`
	// Claim begins a writer's work, with the board and the plan.
	Claim *Identity `json:"claim,omitempty"`
	Runs  []Run     `json:"runs,omitempty"`
	// Dispute records one or, if empty, settles it.
	Dispute *string `json:"dispute,omitempty"`
	// Stamp, if not 0, is the database's from here on.
	Stamp int `json:"stamp,omitempty"`
	// Withdrawn segments, and all that overlap them, no longer count in a shard with a lower stamp.
	Withdrawn []segment.Info `json:"withdrawn,omitempty"`
	// Retired shards no longer count at all. Lost are their segments that could not be moved.
	Retired []string       `json:"retired,omitempty"`
	Lost    []segment.Info `json:"lost,omitempty"`
	// Abandoned ranges were lost, and now count as never solved.
	Abandoned []lattice.Range `json:"abandoned,omitempty"`
}

// A journal is what the log adds up to.
type journal struct {
	inFolder bool
	length   int
	holes    []int // the numbers of decisions that are missing or damaged

	claim   Identity // the latest, at the widest and with the highest stamp
	runs    []Run
	dispute string
	lost    lattice.RangeMap[Lost]
	retired map[string]bool
	voided  map[int]*lattice.RangeSet // by stamp
}

func (j *journal) name(number int) string {
	if j.inFolder {
		return fmt.Sprintf("log/%08d", number)
	}
	return fmt.Sprintf("log-%08d", number)
}

func (j *journal) apply(d decision) {
	j.length++
	if d.Claim != nil {
		j.claim = d.Claim.With(j.claim)
	}
	j.runs = withRuns(j.runs, d.Runs...)
	if d.Dispute != nil {
		j.dispute = *d.Dispute
	}
	if len(d.Withdrawn) > 0 {
		d.Stamp = cmp.Or(d.Stamp, j.length) // format 2 stamps by the log's length
		j.voided[d.Stamp] = new(lattice.RangeSet)
	}
	j.claim.Stamp = max(j.claim.Stamp, d.Stamp)
	for _, info := range d.Withdrawn {
		j.voided[d.Stamp].Add(info.Range)
		j.lose(Lost{Info: info, Doubtful: true})
	}
	for _, name := range d.Retired {
		j.retired[name] = true
	}
	for _, info := range d.Lost {
		j.lose(Lost{Info: info})
	}
	for _, r := range d.Abandoned {
		j.lost.Delete(r)
	}
}

func (j *journal) lose(lost Lost) {
	for _, old := range slices.Collect(j.lost.Overlapping(lost.Range)) {
		j.lost.Delete(old.Range)
	}
	j.lost.Set(lost.Range, lost)
}

// counts reports whether an entry is neither retired nor withdrawn.
func (j *journal) counts(e *shard.Entry) bool {
	for stamp, ranks := range j.voided {
		if stamp > e.Shard.Stamp && ranks.Count(e.Range) > 0 {
			return false
		}
	}
	return !j.retired[e.Shard.Name]
}

// readLog goes by number, so a stale listing hides nothing from it. A decision that is
// lost may have been a dispute, and so counts as one.
func (c *Catalog) readLog(ctx context.Context) error {
	known := max(c.summary.Log, c.pointer.Log)
	c.log.inFolder = c.summary.Folders
	for name := range c.listed {
		if match := logName.FindStringSubmatch(name); match != nil {
			number, _ := strconv.Atoi(match[1]) // eight digits
			known = max(known, number)
			c.log.inFolder = c.log.inFolder || strings.Contains(name, "/")
		}
	}
	for len(c.log.holes) < mostLostDecisions {
		var d decision
		name := c.log.name(c.log.length + 1)
		_, err := readRecord(ctx, c.place, name, &d)
		if errors.Is(err, fs.ErrNotExist) && c.log.length >= known {
			return nil
		} else if err != nil {
			if err := c.note(err); err != nil {
				return err
			}
			d = decision{}
			c.log.holes = append(c.log.holes, c.log.length+1)
			c.dispute = cmp.Or(c.dispute, name+" is lost, and may have recorded that two workers disagreed")
		}
		c.log.apply(d)
	}
	return failure.Damaged("%s lacks most of the %d files of its log", c.Address(), known)
}
