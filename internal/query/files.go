package query

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// Open returns the Engine over a database's files, as they now are. It takes no lock.
func Open(ctx context.Context, address string) (*Engine, error) {
	db, err := catalog.Open(ctx, address)
	if err == nil && !db.IsRemote() {
		err = db.CheckFiles(ctx)
	}
	if err != nil {
		return nil, err
	}
	return Over(db)
}

// Over returns the Engine over a database that is open.
func Over(db *catalog.Catalog) (*Engine, error) {
	box, err := lattice.NewBox(db.Identity().Board)
	if err != nil {
		return nil, err
	}
	e := NewEngine(box, &files{Catalog: db, box: box})
	e.db, e.distant = db, db.IsRemote()
	return e, nil
}

// files is the Source over a database.
type files struct {
	*catalog.Catalog
	box *lattice.Box

	mu       sync.Mutex
	progress Progress // once its Plan is set
	checkAt  time.Time
}

func (f *files) Health() Health {
	health := Health{Disputed: f.Dispute()}
	for _, fault := range f.Faults() {
		health.Damaged = append(health.Damaged, fault.Error())
	}
	return health
}

// Close leaves the files to the garbage collector, since a question may be reading them.
func (*files) Close() error { return nil }

// Progress also looks for the shards again, since a server may have had them open for months.
func (f *files) Progress(ctx context.Context) (_ Progress, err error) {
	const checkShare = 20 // one part in so many of the time, at most
	f.mu.Lock()
	defer f.mu.Unlock()
	if began := time.Now(); began.After(f.checkAt) {
		if err := f.CheckFiles(ctx); err != nil {
			return Progress{}, err
		}
		f.checkAt = began.Add(checkShare * time.Since(began))
		if f.IsRemote() {
			f.checkAt = f.checkAt.Add(time.Hour)
		}
	}
	if f.progress.Plan == nil {
		f.progress, err = f.measure(ctx)
	}
	p := f.progress
	if p.State == Done && len(f.Faults()) > 0 {
		p.State = Stopped
	}
	return p, err
}

func (f *files) measure(ctx context.Context) (Progress, error) {
	var solved lattice.RangeSet
	all := f.box.Ranks()
	solved.Add(lattice.Range{Hi: f.SolvedTo()}) // only what lies past the first gap needs the index
	for info, err := range f.Segments(ctx, lattice.Range{Lo: f.SolvedTo(), Hi: all.Hi}) {
		if err != nil {
			return Progress{}, err
		}
		solved.Add(info.Range)
	}
	here, totals := solved.Count(all), f.Totals()
	for _, onWorkers := range f.Holders().Ranks {
		solved.Add(onWorkers)
	}
	p := AtRest(f.box, f.Identity().BlockSize, &solved)
	p.RanksUncollected, p.DiskBytes, p.Runs = p.RanksDone-here, totals.Bytes, f.Runs()
	p.Produced = map[string]uint64{}
	maps.Copy(p.Produced, totals.Produced)
	for _, holder := range f.Holders().Workers {
		p.Produced[holder.Name] += holder.Segments
	}
	if here == all.Len() && !f.Unpublished() {
		p.Totals = &Totals{f.box.Positions(), totals.Count, totals.Digest}
		return p, nil
	}
	switch writer := f.Writing(); {
	case writer.State == catalog.Writes:
		p.State = Running
	case writer.State == catalog.MayWrite:
		p.State, p.Waiting = Unknown, "whether the search still runs cannot be known from here: it was "+writer.Who
	case here == all.Len(): // a kill came before the last summary
		p.State = Stopped
	}
	return p, nil
}
