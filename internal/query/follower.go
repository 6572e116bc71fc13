package query

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
)

// A Follower looks so often for a change.
const (
	lookHereEvery = 100 * time.Millisecond
	lookAfarEvery = 5 * time.Second
)

// ErrNoAnswer means that a server is down, or has exited before it began to answer.
var ErrNoAnswer = failure.TryAgain("no answer")

// A Follower lends the database at an address as it now is: searched, widened, repaired or
// replaced. It is safe for concurrent use.
type Follower struct {
	Address string
	// AllowDisputed marks every question that it lends for.
	AllowDisputed bool
	// Dial, if not nil, reaches a search that is running there, which has the newest answers.
	Dial func(ctx context.Context, socket string) (Database, error)

	looking sync.Mutex
	current atomic.Pointer[followed]
}

type followed struct {
	Database
	catalog.Glimpse
	isSearch bool
	lookAt   time.Time
}

// Current returns the database. The caller does not close it.
func (f *Follower) Current(ctx context.Context) (Database, error) {
	now := f.current.Load()
	if now != nil && time.Until(now.lookAt) > 0 {
		return now.Database, nil
	}
	return f.look(ctx, now, false)
}

// look opens the database again if it has changed since it was seen, or has failed.
func (f *Follower) look(ctx context.Context, seen *followed, failed bool) (Database, error) {
	f.looking.Lock()
	defer f.looking.Unlock()
	before := f.current.Load()
	if before != nil && before != seen && (!failed || before.Database != seen.Database) {
		return before.Database, nil // another question has just looked
	}
	next := &followed{Glimpse: catalog.Look(ctx, f.Address), lookAt: time.Now().Add(lookHereEvery)}
	if next.Remote {
		next.lookAt = time.Now().Add(lookAfarEvery)
	}
	if before != nil && !failed && before.Socket == next.Socket && (before.isSearch || before.Version == next.Version) {
		next.Database, next.isSearch = before.Database, before.isSearch
	} else if err := f.open(ctx, next); err != nil {
		return nil, err
	} else if before != nil {
		time.AfterFunc(time.Minute, func() { _ = before.Close() }) // questions may still be using it
	}
	f.current.Store(next)
	return next.Database, nil
}

func (f *Follower) open(ctx context.Context, next *followed) error {
	if f.Dial != nil && next.Socket != "" {
		if search, err := f.Dial(ctx, next.Socket); err == nil { // or it has ended, or is another user's
			next.Database, next.isSearch = search, true
			return nil
		}
	}
	engine, err := Open(ctx, f.Address)
	if errors.Is(err, catalog.ErrReplaced) {
		engine, err = Open(ctx, f.Address)
	}
	if err != nil {
		return err
	}
	next.Database = engine
	return nil
}

// Lend implements Lender.
func (f *Follower) Lend(ctx context.Context, ask func(context.Context, Database) error) error {
	if f.AllowDisputed {
		ctx = AllowDisputed(ctx)
	}
	db, err := f.Current(ctx)
	if err != nil {
		return err
	}
	if err := ask(ctx, db); !errors.Is(err, ErrNoAnswer) || ctx.Err() != nil {
		return err
	}
	db, err = f.look(ctx, &followed{Database: db}, true)
	if err != nil {
		return err
	}
	return ask(ctx, db)
}

// Answer implements Answerer.
func (f *Follower) Answer(ctx context.Context, positions []lattice.Position) (results []Result, err error) {
	err = f.Lend(ctx, func(ctx context.Context, db Database) (err error) {
		results, err = db.Answer(ctx, positions)
		return err
	})
	return results, err
}

// Close implements Answerer.
func (f *Follower) Close() error {
	if last := f.current.Swap(nil); last != nil {
		return last.Close()
	}
	return nil
}
