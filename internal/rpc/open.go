package rpc

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/shard"
)

// handoverWait covers a search that holds its lock but is not answering, because
// it is just starting or just ending.
const handoverWait = 5 * time.Second

// Open opens a database for reading. If a search is running in it, the questions go
// to that process, and when it ends, on to its files or to the next search.
func Open(ctx context.Context, path string) (query.Database, error) {
	db, err := reach(ctx, path)
	if _, running := db.(*Client); !running {
		return db, err
	}
	return &follower{path: path, db: db}, nil
}

func reach(ctx context.Context, path string) (query.Database, error) {
	for deadline := time.Now().Add(handoverWait); ; time.Sleep(20 * time.Millisecond) {
		engine, err := query.Open(ctx, path)
		if err == nil {
			return engine, nil
		} else if !errors.Is(err, shard.ErrInUse) || time.Now().After(deadline) || ctx.Err() != nil {
			return nil, err
		}
		if client, err := DialSearch(ctx, path); err == nil {
			return client, nil
		}
	}
}

// DialSearch connects to the search that is running in a directory, on this machine.
func DialSearch(ctx context.Context, path string) (*Client, error) {
	return NewClient(ctx, "the search in "+path, Unix(shard.Socket(path)), nil)
}

type follower struct {
	path string
	mu   sync.Mutex
	db   query.Database
}

// ask puts a question, and again if the search has ended before any of its answer.
func (f *follower) ask(ctx context.Context, question func(query.Database) (begun bool, err error)) error {
	db := f.current()
	begun, err := question(db)
	if err == nil || begun || ctx.Err() != nil {
		return err
	}
	db, err = f.replace(ctx, db, err)
	if err != nil {
		return err
	}
	_, err = question(db)
	return err
}

// replace returns what to ask in place of a database that has failed with cause.
func (f *follower) replace(ctx context.Context, failed query.Database, cause error) (query.Database, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.db != failed {
		return f.db, nil // another question has replaced it, which cut this one off
	} else if !errors.Is(cause, ErrNoAnswer) {
		return nil, cause
	}
	db, err := reach(ctx, f.path)
	if err != nil {
		return nil, err
	}
	f.db = db
	return db, failed.Close()
}

func (f *follower) Status(ctx context.Context) (status query.Status, err error) {
	err = f.ask(ctx, func(db query.Database) (_ bool, err error) {
		status, err = db.Status(ctx)
		return false, err
	})
	return status, err
}

func (f *follower) Answer(ctx context.Context, positions []lattice.Position) (results []query.Result, err error) {
	err = f.ask(ctx, func(db query.Database) (_ bool, err error) {
		results, err = db.Answer(ctx, positions)
		return false, err
	})
	return results, err
}

func (f *follower) Openings(ctx context.Context, fewest int, visit func(query.Opening) error) error {
	return stream(ctx, f, visit, func(db query.Database, visit func(query.Opening) error) error { return db.Openings(ctx, fewest, visit) })
}

func (f *follower) Counts(ctx context.Context, s query.Selection, by query.Measure, passed func(uint64), visit func(query.Count) error) error {
	return stream(ctx, f, visit, func(db query.Database, visit func(query.Count) error) error {
		return db.Counts(ctx, s, by, passed, visit)
	})
}

func (f *follower) MoveCounts(ctx context.Context, s query.Selection, by query.Measure, passed func(uint64), visit func(query.MoveCount) error) error {
	return f.current().MoveCounts(ctx, s, by, passed, visit)
}

func (f *follower) Export(ctx context.Context, s query.Selection, visit func(lattice.Position) error) error {
	return stream(ctx, f, visit, func(db query.Database, visit func(lattice.Position) error) error { return db.Export(ctx, s, visit) })
}

// stream is ask for an answer that comes in items, none of which may come twice.
func stream[T any](ctx context.Context, f *follower, visit func(T) error, question func(query.Database, func(T) error) error) error {
	return f.ask(ctx, func(db query.Database) (begun bool, err error) {
		err = question(db, func(item T) error {
			begun = true
			return visit(item)
		})
		return begun, err
	})
}

func (f *follower) current() query.Database {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.db
}

func (f *follower) Health() query.Health { return f.current().Health() }

func (f *follower) Close() error { return f.current().Close() }
