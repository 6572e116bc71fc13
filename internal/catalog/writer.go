package catalog

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"log/slog"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// Options say how to claim a database.
type Options struct {
	// Store, if not "", is where the results of the directory go. It is left with only that address.
	Store string
	// TakeOver ends a writer that is still alive.
	TakeOver bool
	// Repair takes a database that is damaged.
	Repair bool
	// Copying hides a new database from its readers until FinishCopying.
	Copying bool
	// Socket is where this process answers questions.
	Socket string
	Runs   []Run
	Log    *slog.Logger
}

func (o Options) log() *slog.Logger { return cmp.Or(o.Log, slog.New(slog.DiscardHandler)) }

// A Writer is a Catalog that this process has claimed. A later claim ends its right to
// write, with ErrSuperseded.
type Writer struct {
	owner
	// ctx is for the methods that have none. It never ends, since they save work.
	ctx context.Context

	copying  bool
	points   bool     // its directory names its store
	obsolete []string // files to delete once a summary is out
	openings string   // the stored list, which a summary names unless it is stale
	broken   error    // a failed seal has left the catalogue short, so it must not be published
	// ShardBytes is the size at which what Put is given is sealed.
	ShardBytes int64
}

// Claim takes a database for writing, upgrades it if it is of an older format, and begins
// one if the place is empty. want names the search and its plan, and may widen the board.
// Readers see no change until Publish, unless results are moved to a store.
func Claim(ctx context.Context, address string, want Identity, options Options) (*Writer, error) {
	if options.Store != "" {
		return claimStore(ctx, address, want, options)
	}
	return claimPlace(ctx, address, want, options)
}

// claimPlace leaves the directory of a store as it is. A want of no search is the one that is there.
func claimPlace(ctx context.Context, address string, want Identity, options Options) (*Writer, error) {
	h, err := findHome(ctx, address, options.Store)
	if err != nil {
		return nil, err
	} else if place.IsReadOnly(h.placeAsNamed) {
		return nil, failure.Input("%v can only be read: write to a directory or s3://bucket/prefix", h.place)
	}
	w := &Writer{owner: owner{Catalog: newCatalog(h)}, ctx: context.WithoutCancel(ctx), ShardBytes: DefaultShardBytes}
	w.points = h.pointer.Search != "" && exists(address, pointerName)
	err = w.take(ctx, options, func() error {
		if err := w.begin(ctx, want, options); err != nil || w.manifest == nil {
			return err
		}
		return w.upgrade()
	})
	if err != nil {
		return nil, err
	}
	return w, nil
}

func (w *Writer) begin(ctx context.Context, want Identity, options Options) error {
	err := w.readHead(ctx)
	isNew := errors.Is(err, ErrNoDatabase) || options.Copying && errors.Is(err, ErrOtherFiles) && w.summary.version == ""
	switch {
	case isNew && want.Search != "":
		w.identity = want
	case err != nil:
		return err
	case w.IsWorkers():
		return failure.Input("%s is a worker's directory, which only that worker writes", w.Address())
	case !options.Repair && w.Damage() != nil:
		return w.Damage()
	case want.Search == "":
		want = w.identity
	}
	if err := want.RefuseAnother(w.Address(), w.identity.With(w.log.claim)); err != nil {
		return err
	}
	w.copying = options.Copying && (isNew || w.summary.Copying)
	w.identity = w.identity.With(want)
	w.identity.Format, w.identity.BlockSize, w.identity.PlannedFor = record.Format, want.BlockSize, want.PlannedFor
	w.runs = withRuns(w.runs, options.Runs...)
	w.openings = w.summary.Openings
	if err := w.fence(); err != nil {
		return err
	}
	if !w.IsRemote() {
		place.RemoveTemporaries(w.place.String(), IsOurs)
	}
	for name := range w.listed {
		if indexName.MatchString(name) || openingsName.MatchString(name) || w.log.retired[name] {
			w.obsolete = append(w.obsolete, name)
		}
	}
	if err := w.readBody(ctx, w.sealShard); err != nil || options.Repair {
		return err
	}
	return w.Damage()
}

// fence puts the claim in the log, and renews the summary. After that, not even an
// earlier writer that was frozen as it published can finish.
func (w *Writer) fence() error {
	claim := decision{Claim: new(w.identity)}
	claim.Runs = slices.DeleteFunc(slices.Clone(w.runs), func(run Run) bool { return slices.Contains(w.log.runs, run) })
	if w.dispute != "" {
		claim.Dispute = new(w.dispute)
	}
	if err := w.decide(claim); err != nil {
		return err
	}
	for _, number := range w.log.holes {
		if err := overwrite(w.ctx, w.place, w.log.name(number), claim); err != nil {
			return err
		}
	}
	renewed := w.summary
	if renewed.Search == "" {
		renewed.Identity, renewed.Runs, renewed.Copying = w.identity, w.runs, w.copying
	}
	return w.replaceSummary(renewed)
}

// decide adds to the log. The caller holds writing, or has not shared w yet.
func (w *Writer) decide(d decision) error {
	d.Nonce = w.pulse.beat.Nonce
	if err := w.catchUp(); err != nil {
		return err
	}
	err := create(w.ctx, w.place, w.log.name(w.log.length+1), record.Encode(d))
	if errors.Is(err, place.ErrChanged) {
		return fmt.Errorf("%v %w", w.place, ErrSuperseded)
	} else if err == nil {
		w.apply(d)
	}
	return err
}

func (w *Writer) apply(d decision) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.log.apply(d)
	w.identity.Stamp = max(w.identity.Stamp, w.log.claim.Stamp)
}

// Check returns ErrSuperseded if the database has been claimed since.
func (w *Writer) Check() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	return w.catchUp()
}

// catchUp is Check. A decision of this writer's own is one whose reply was lost.
func (w *Writer) catchUp() error {
	for {
		var next decision
		_, err := readRecord(w.ctx, w.place, w.log.name(w.log.length+1), &next)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return w.pulse.err()
		case err != nil:
			return err
		case next.Nonce != w.pulse.beat.Nonce:
			return fmt.Errorf("%v %w", w.place, ErrSuperseded)
		}
		w.apply(next)
	}
}

// replaceSummary reads the old one's version before it tests the fence, so that a writer
// which is superseded after the test finds the summary changed.
func (w *Writer) replaceSummary(s summary) error {
	s.Format, s.Dispute, s.Folders, s.version = record.Format, w.Dispute(), w.log.inFolder, ""
	for range attempts {
		old, err := readSummary(w.ctx, w.place)
		if err != nil && !errors.Is(err, failure.ErrDamaged) {
			return err
		} else if old.Search != "" && !old.SameSearch(s.Identity) && old.version != w.summary.version {
			return failure.TryAgain("%v now holds another search, as if another disk were mounted there", w.place)
		} else if err := w.catchUp(); err != nil {
			return err
		}
		s.Log, s.Renewal = w.log.length, record.NewID()
		err = w.place.Replace(w.ctx, SummaryName, record.Encode(s), old.version)
		if errors.Is(err, place.ErrChanged) {
			continue
		} else if err != nil {
			return err
		}
		w.mu.Lock()
		w.summary = s
		w.mu.Unlock()
		return w.savePointer(&w.pulse.beat.process)
	}
	return failure.TryAgain("%v does not take a new summary", w.place)
}

// NoteRuns records runs, or more of their CPU time. It does no I/O.
func (w *Writer) NoteRuns(runs ...Run) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.runs = withRuns(w.runs, runs...)
}

// Adopt makes the results of another search this one's, for good.
func (w *Writer) Adopt(other Identity) error {
	w.writing.Lock()
	defer w.writing.Unlock()
	identity := w.Identity()
	other.Board = identity.Board
	identity = identity.With(other)
	if err := w.decide(decision{Claim: &identity}); err != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.identity = identity
	return nil
}

// Contents lists a shard that a worker has delivered, less what no longer counts.
func (w *Writer) Contents(ctx context.Context, name string, bytes int64) ([]*shard.Entry, error) {
	if !shard.IsSealedName(name) {
		return nil, failure.Input("%.64q is not the name of a sealed shard", name)
	}
	listing, err := w.files.Shard(name, bytes, 0).List(ctx)
	if err != nil {
		return nil, err
	}
	w.mu.RLock()
	defer w.mu.RUnlock()
	if !w.identity.owns(listing.Label) {
		return nil, failure.Input("%s belongs to another search", name)
	}
	return slices.DeleteFunc(listing.Entries, func(e *shard.Entry) bool { return !w.log.counts(e) }), nil
}

// Receive writes a sealed shard that comes over a link, and reads it back whole. The
// database must be in a directory.
func (w *Writer) Receive(ctx context.Context, name string, bytes int64, fill func(io.Writer) error) error {
	if !shard.IsSealedName(name) || strings.Contains(name, "/") {
		return failure.Input("%.64q is not the name of a sealed shard", name)
	}
	received := w.files.Shard(name, bytes, 0)
	if !exists(w.place.String(), name) { // a sealed shard never changes
		if err := place.WriteFileWith(received.String(), fill); err != nil {
			return fmt.Errorf("cannot write %v: %w", received, err)
		}
	}
	return received.ReadBack(ctx)
}
