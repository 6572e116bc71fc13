package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// attempts are made at what another writer may spoil.
const attempts = 5

func newCatalog(h home) *Catalog {
	log := journal{retired: map[string]bool{}, voided: map[int]*lattice.RangeSet{}}
	return &Catalog{home: h, files: shard.In(h.place), log: log, spared: map[string]bool{}}
}

// Open opens a database for questions, and takes no lock. It reads no more than the
// summary and the root of the index, unless a writer that has died may have left more.
func Open(ctx context.Context, address string) (*Catalog, error) {
	h, err := findHome(ctx, address, "")
	if err != nil {
		return nil, err
	}
	c := newCatalog(h)
	c.summary, err = readSummary(ctx, h.place)
	if err != nil && !errors.Is(err, failure.ErrDamaged) {
		return nil, err
	}
	if c.summary.Copying {
		return nil, failure.NotSolved("nothing has been published in %v yet", h.place)
	}
	if err == nil && !c.summary.isWhole() {
		c.writer = writingIn(ctx, h.place)
	}
	if err != nil || !c.canGoBySummary(ctx) {
		c, err = inspect(ctx, h)
		if err == nil && c.LacksRecords() && len(c.faults) > 0 { // it has lost the record of what it is
			return nil, c.faults[0]
		}
		return c, err
	}
	c.identity, c.dispute, c.runs = c.summary.Identity, c.summary.Dispute, c.summary.Runs
	c.readHolders()
	return c, c.renewing(ctx, func() (err error) {
		c.unread, err = c.openIndex(ctx, c.summary)
		return err
	})
}

func (c *Catalog) canGoBySummary(ctx context.Context) bool {
	known := c.pointer.Identity
	if c.knowsMoreThan(c.summary) || known.Search != "" && !known.SameSearch(c.summary.Identity) {
		return false
	}
	if c.IsRemote() {
		return true
	}
	dir := c.place.String()
	next := (&journal{inFolder: c.summary.Folders}).name(c.summary.Log + 1)
	settled := c.summary.isWhole() && !exists(dir, next)
	return !exists(dir, manifestName) && (settled || writingIn(ctx, c.place).State != NoWriter)
}

func exists(dir, name string) bool {
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}

// Inspect reads all that a database says of itself, and the contents of every shard that
// its index lacks. It takes no lock. What is wrong with the files is in Faults. store, if
// not "", is where the results of the directory at address are.
func Inspect(ctx context.Context, address, store string) (*Catalog, error) {
	h, err := findHome(ctx, address, store)
	if err != nil {
		return nil, err
	}
	return inspect(ctx, h)
}

func inspect(ctx context.Context, h home) (*Catalog, error) {
	for attempt := 1; ; attempt++ {
		c := newCatalog(h)
		c.writer = writingIn(ctx, h.place)
		err := c.readHead(ctx)
		if err == nil {
			err = c.readBody(ctx, c.listShard)
		}
		if err != nil {
			return nil, err
		}
		// A writer may have deleted a file since its summary was read.
		if len(c.faults) == 0 || attempt == attempts {
			return c, nil
		} else if now, _ := readSummary(ctx, h.place); now.version == c.summary.version {
			return c, nil
		}
	}
}

// readHead learns what the database is, from whichever of its records are left.
func (c *Catalog) readHead(ctx context.Context) error {
	var summaryErr, err error
	c.summary, summaryErr = readSummary(ctx, c.place)
	if summaryErr != nil && !errors.Is(summaryErr, failure.ErrDamaged) {
		return summaryErr
	}
	c.listed, err = list(ctx, c.place)
	if err == nil && c.listed != nil && summaryErr != nil {
		err = probe(c.Address(), c.listed)
	}
	if err == nil {
		err = c.readLog(ctx)
	}
	if err != nil {
		return c.explain(err)
	}
	if summaryErr == nil && c.log.claim.Search != "" && !c.log.claim.SameSearch(c.summary.Identity) {
		c.summary, summaryErr = summary{version: c.summary.version}, c.fault(SummaryName, "it belongs to another search")
	}
	c.identity = c.summary.With(c.log.claim)
	if c.summary.Search != "" {
		c.identity.Board = c.summary.Board // a wider claim may have come to nothing
	}
	c.dispute = cmp.Or(c.summary.Dispute, c.log.dispute, c.dispute)
	c.runs = withRuns(c.log.runs, c.summary.Runs...)
	if err := c.readManifest(ctx); err != nil {
		return err
	}
	if err := c.judgeRecords(ctx, summaryErr); err != nil {
		return err
	}
	if known := c.pointer.Identity; known.Search != "" {
		return known.RefuseAnother(c.Address(), c.identity)
	}
	return nil
}

// judgeRecords makes faults of the records that a database should have, and has not.
func (c *Catalog) judgeRecords(ctx context.Context, summaryErr error) error {
	hasShards := c.listed == nil || slices.ContainsFunc(slices.Collect(maps.Keys(c.listed)), isShard)
	fault, _ := errors.AsType[shard.Fault](summaryErr)
	isSpoiled := summaryErr != nil && fault.Problem != shard.Missing
	switch {
	case c.manifest != nil:
		return nil
	case fault.Instead != "":
		return failure.Input("%s %w: asked for %s, %s", c.Address(), ErrNoDatabase, SummaryName, fault.Instead)
	case c.IsWorkers():
		return c.readWorkerRecord(ctx)
	case c.listed == nil && c.identity.Search == "":
		if isSpoiled {
			return summaryErr
		}
		return failure.Input("%s %w", c.Address(), ErrNoDatabase)
	case c.identity.Search == "":
		if len(c.faults) == 0 {
			_ = c.note(c.fault(manifestName, "there is neither this file, nor a summary or a log")) // it is damage
		}
		c.dispute = "its records are lost, and may have said that two workers disagreed"
		return c.identifyByShards(ctx)
	case isSpoiled, summaryErr != nil && hasShards:
		c.changed = true
		return c.notePassing(summaryErr)
	case c.knowsMoreThan(c.summary):
		c.identity.Board = lattice.Wider(c.identity.Board, c.pointer.Board)
		c.changed = true
		return c.notePassing(c.fault(SummaryName, "it is older than "+c.path+" knows, as if put back from a backup"))
	}
	return nil
}

// readBody fills the catalogue: from the index, and then from the shards that it lacks.
func (c *Catalog) readBody(ctx context.Context, read shardReader) error {
	if c.manifest == nil {
		if err := c.readIndex(ctx); err != nil {
			return err
		}
	}
	if _, err := c.gather(ctx, read); err != nil {
		return err
	}
	c.readHolders()
	if c.manifest != nil {
		c.holdAgainstManifest()
	}
	return c.CheckFiles(ctx)
}

// renewing calls read, and again by a newer summary if it missed a file: a writer deletes
// the index and the shards that it has replaced.
func (c *Catalog) renewing(ctx context.Context, read func() error) error {
	for {
		c.mu.RLock()
		before, followsSummary := c.summary, c.log.length == 0 && c.summary.Search != ""
		c.mu.RUnlock()
		err := read()
		if !errors.Is(err, fs.ErrNotExist) || !followsSummary {
			return err
		}
		now, readErr := readSummary(ctx, c.place)
		switch {
		case readErr != nil || now.version == before.version:
			return err
		case !now.SameSearch(before.Identity) || now.Stamp != before.Stamp || now.Dispute != before.Dispute:
			return ErrReplaced
		case now.Board != before.Board && !before.isWhole(): // no summary has the totals of its own board
			return ErrReplaced
		}
		x, err := c.openIndex(ctx, now)
		if err != nil {
			return failure.Mark(ErrReplaced, err)
		}
		if now.Board != before.Board { // the reader still answers for the board that it found
			now.Board, now.Totals = before.Board, before.Totals
		}
		c.mu.Lock()
		c.summary, c.unread = now, x
		c.mu.Unlock()
	}
}

// ErrReplaced means that a database must be opened again.
var ErrReplaced = failure.TryAgain("the database was widened, repaired or replaced while it was being read")

// A Glimpse is the least that shows whether a database has changed.
type Glimpse struct {
	// Version differs once the database, opened again, would say something else.
	Version string
	// Socket is where its search answers, if that is running on this machine.
	Socket string
	// Remote means that a look takes requests.
	Remote bool
}

// Look never fails: whoever opens the database meets the error.
func Look(ctx context.Context, address string) Glimpse {
	h, err := findHome(ctx, address, "")
	if err != nil {
		return Glimpse{Version: err.Error()}
	}
	s, _ := readSummary(ctx, h.place)
	glimpse := Glimpse{Version: s.version, Remote: place.IsRemote(h.placeAsNamed)}
	if !place.IsReadOnly(h.placeAsNamed) || !s.isWhole() {
		writer := writingIn(ctx, h.place)
		glimpse.Socket = writer.socket
		glimpse.Version += fmt.Sprint(writer.State)
	}
	if writer := h.pointer.Writer; writer != nil && writer.isHere() && writer.runs() && sameDirectory(writer.Home, address) {
		glimpse.Socket = writer.Socket
	}
	if stat, err := os.Stat(filepath.Join(address, manifestName)); err == nil {
		glimpse.Version += fmt.Sprint(stat.ModTime())
	}
	return glimpse
}

// IdentityIn returns which search a place holds, by its summary.
func IdentityIn(ctx context.Context, p place.Place) (Identity, error) {
	s, err := readSummary(ctx, p)
	return s.Identity, err
}
