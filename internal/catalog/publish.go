package catalog

import (
	"cmp"
	"context"
	"errors"
	"reflect"
	"slices"

	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Publish seals what Put has been given, and shows readers all that is in the catalogue:
// first an index, and then the summary. Last it deletes the files that those replace.
// Only PublishAndReadBack calls a search done that has adopted results, which must be checked first.
func (w *Writer) Publish() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	identity := w.Identity()
	if len(identity.Adopted) > 0 && (summary{Identity: identity, Totals: Totals{SolvedTo: w.SolvedTo()}}).isWhole() {
		return w.recordDispute()
	}
	return w.publish()
}

func (w *Writer) publish() error {
	if err := errors.Join(w.recordDispute(), cmp.Or(w.broken, w.flush())); err != nil {
		return err
	}
	next := w.summary
	w.mu.Lock()
	changed := w.changed
	w.changed = false
	next.Identity, next.Runs = w.identity, w.runs
	w.mu.Unlock()
	next.Copying = w.copying
	var err error
	if changed {
		next.Index, next.Totals, err = w.writeIndex()
	}
	next.Lost = len(w.Lost())
	next.Openings = ""
	if next.isWhole() && w.openings == openingsOf(next.Board, next.Digest) {
		next.Openings = w.openings
	} else {
		w.openings = "" // its file is about to be deleted
	}
	if err == nil && (next.Log != w.log.length || !reflect.DeepEqual(next, w.summary)) {
		err = w.replaceSummary(next)
	}
	if err != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.changed = w.changed || changed
		return err
	}
	return w.deleteObsolete()
}

// RecordDispute makes a dispute durable, if there is a new one.
func (w *Writer) RecordDispute() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	return w.recordDispute()
}

// recordDispute writes it in two files, so that it outlives the loss of either. The
// summary comes first, since readers look nowhere else.
func (w *Writer) recordDispute() error {
	dispute := w.Dispute()
	if dispute == "" || w.log.dispute != "" {
		return nil
	}
	return errors.Join(w.replaceSummary(w.summary), w.decide(decision{Dispute: &dispute}))
}

func (w *Writer) writeIndex() (*indexFile, Totals, error) {
	entries := slices.Collect(w.Entries(lattice.AllRanks))
	totals := totalsOf(slices.Values(entries))
	if len(entries) == 0 {
		return nil, totals, nil
	}
	file, content := encodeIndex(entries)
	w.obsolete = append(w.obsolete, file.Name) // once there is another
	return file, totals, create(w.ctx, w.place, file.Name, content)
}

// deleteObsolete takes a refusal for no failure: the file is then only unused.
func (w *Writer) deleteObsolete() error {
	var current []string
	for _, name := range w.obsolete {
		if index := w.summary.Index; index != nil && index.Name == name || name == w.summary.Openings {
			current = append(current, name)
		} else if err := w.catchUp(); err != nil {
			return err
		} else {
			_ = w.place.Delete(w.ctx, name)
		}
	}
	w.obsolete = current
	return nil
}

// FinishCopying lets the next Publish show the database to its readers.
func (w *Writer) FinishCopying() {
	w.writing.Lock()
	defer w.writing.Unlock()
	w.copying = false
}

// PublishAndReadBack fails unless a new process would find all that is in the catalogue.
func (w *Writer) PublishAndReadBack() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	if err := w.publish(); err != nil {
		return err
	}
	return w.readBack()
}

func (w *Writer) readBack() (err error) {
	again := newCatalog(home{place: w.place, placeAsNamed: w.Address()})
	again.summary, err = readSummary(w.ctx, w.place)
	if err != nil {
		return err
	} else if again.summary.Renewal != w.summary.Renewal {
		return cmp.Or(w.catchUp(), error(w.fault(SummaryName, "the file was replaced while in use")))
	}
	for _, read := range []func(context.Context) error{again.readLog, again.readIndex, again.CheckFiles} {
		if err := read(w.ctx); err != nil {
			return err
		}
	}
	for _, fault := range again.faults {
		err = errors.Join(err, fault)
	}
	return err
}

// Leave ends the claim. It seals what Put has been given, and publishes only a dispute.
func (w *Writer) Leave() error {
	w.writing.Lock()
	defer w.writing.Unlock()
	defer w.pulse.end(w.ctx)
	if err := w.catchUp(); err != nil {
		return err
	}
	return errors.Join(w.recordDispute(), w.flush(), w.savePointer(nil))
}

// Close publishes, and ends the claim.
func (w *Writer) Close() error { return errors.Join(w.Publish(), w.Leave()) }
