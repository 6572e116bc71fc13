package web

import (
	"context"
	"errors"
	"slices"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
)

// keptOpenings lists the openings of every solved board once, for all readers, and
// again only when the database has changed.
type keptOpenings struct {
	turn   *rpc.Gate // guards latest; unlike a mutex, it lets a reader give up
	latest *openingList
}

// An openingList is never changed once it is made.
type openingList struct {
	status     query.Status // as it was just before
	boards     []query.Opening
	width      int   // of the widest board
	unfinished error // why the wider boards are missing, if any are
}

func (k *keptOpenings) get(ctx context.Context, db query.Database) (list *openingList, err error) {
	err = k.turn.Pass(ctx, func() error {
		status, err := db.Status(ctx)
		if err != nil {
			return err
		}
		if k.latest == nil || !k.latest.describes(status) || k.latest.overtaken(ctx, db) {
			k.latest, err = listOpenings(ctx, db, status)
		}
		list = k.latest
		return err
	})
	return list, err
}

func listOpenings(ctx context.Context, db query.Database, status query.Status) (*openingList, error) {
	list := &openingList{status: status}
	err := db.Openings(ctx, 0, func(o query.Opening) error {
		list.boards = append(list.boards, o)
		list.width = max(list.width, o.Width())
		return nil
	})
	if err != nil && kindOf(err) != notSolved {
		return nil, err
	}
	list.unfinished = err
	return list, nil
}

// describes reports whether the database is still the one that was listed.
func (l *openingList) describes(now query.Status) bool {
	then := l.status
	return now.Board == then.Board && now.State == then.State && now.Digest == then.Digest &&
		now.Disputed == then.Disputed && slices.Equal(now.Damaged, then.Damaged)
}

// overtaken reports whether the search may have solved another column. Most of its
// blocks add no board, and one look-up shows that.
func (l *openingList) overtaken(ctx context.Context, db query.Database) bool {
	if l.unfinished == nil {
		return false
	} else if l.status.Cells > 0 {
		return true // no one position tells, and the list is short
	}
	_, err := query.AnswerOne(ctx, db, l.status.Capped(l.width+1).Position())
	return !errors.Is(err, failure.ErrNotSolved)
}
