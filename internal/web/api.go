package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/rpc"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// An asker puts a request to the database. With an error, it returns nil or the
// openings that are solved.
type asker func(db query.Database, r *http.Request, parameters url.Values) (any, error)

// endpoint answers with what ask returns, in the request's turn and within its time.
func (s *site) endpoint(gate *rpc.Gate, ask asker, accepted ...string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parameters, err := parseParameters(r.URL.RawQuery, accepted)
		if err == nil {
			ctx, cancel := context.WithTimeout(r.Context(), RequestTimeout)
			defer cancel()
			// Sending is part of the turn, which so bounds the answers in memory.
			err = gate.Pass(ctx, func() error {
				var answer any
				err := s.DB.Lend(ctx, func(ctx context.Context, db query.Database) (err error) {
					answer, err = ask(db, r.WithContext(ctx), parameters)
					if db.Health().Disputed != "" {
						w.Header().Set("Chomp-Disputed", "true")
					}
					return err
				})
				s.reply(w, answer, err)
				return nil
			})
		}
		if err != nil {
			s.reply(w, nil, err)
		}
	})
}

func (s *site) reply(w http.ResponseWriter, answer any, err error) {
	if err == nil {
		writeJSON(w, http.StatusOK, answer)
		return
	}
	k := kindOf(err)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("there was no answer within the limit of %v", RequestTimeout)
	} else if k.status == http.StatusInternalServerError {
		s.Log.Error("a request failed", "error", err)
	}
	solved, _ := answer.([]query.Opening)
	writeJSON(w, k.status, problem{err.Error(), k.name, solved})
}

// parseParameters is strict, since to skip a misspelt filter is to answer another question.
func parseParameters(text string, accepted []string) (url.Values, error) {
	parameters, err := url.ParseQuery(text)
	if err != nil {
		return nil, failure.Input("the parameters %s are malformed", notation.Quote(text))
	}
	for name, values := range parameters {
		if !slices.Contains(accepted, name) {
			return nil, failure.Input("unknown parameter %s: this path takes %s", notation.Quote(name), cmp.Or(strings.Join(accepted, ", "), "none"))
		} else if len(values) > 1 {
			return nil, failure.Input("%s is given more than once", name)
		}
	}
	return parameters, nil
}

func number(parameters url.Values, name string, otherwise int) (int, error) {
	if !parameters.Has(name) {
		return otherwise, nil
	}
	n, err := notation.ParseNumber(parameters.Get(name), lattice.MaxSide)
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return int(n), nil
}

func status(db query.Database, r *http.Request, _ url.Values) (any, error) {
	return db.Status(rpc.Watching(r.Context()))
}

func position(db query.Database, r *http.Request, parameters url.Values) (any, error) {
	style, err := notation.ParseStyle(cmp.Or(parameters.Get("notation"), notation.Rows.String()))
	if err != nil {
		return nil, err
	}
	text := r.PathValue("position")
	p, err := notation.ParseAdmitted(text, style, func(bounds lattice.Board) error { return admit(r.Context(), db, text, bounds) })
	if err != nil {
		return nil, err
	}
	results, err := db.Answer(r.Context(), []lattice.Position{p})
	if err != nil {
		return nil, err
	}
	return results[0].Answer, results[0].Err
}

// admit refuses a tall position that cannot fit the database, before its rows take memory.
func admit(ctx context.Context, db query.Database, text string, bounds lattice.Board) error {
	numbers := max(bounds.Rows, bounds.Sides[0]*bounds.Sides[1])
	if numbers <= fewRows {
		return nil
	}
	status, err := db.Status(ctx)
	switch {
	case err != nil:
		return err
	case status.IsSolid() && numbers <= status.Sides.Cells():
		return nil
	case lattice.Board{Rows: status.Rows, Cols: status.Cols}.HoldsEitherWay(bounds):
		return nil
	}
	return failure.NotSolved("%s is not solved: it needs a box of %v, and the database is %v", notation.Quote(text), bounds, status.Board)
}

// openings gathers the whole list before a byte is sent, so that the status can say
// whether it is complete.
func (s *site) openings(db query.Database, r *http.Request, parameters url.Values) (any, error) {
	fewest, errFewest := number(parameters, "min", 0)
	narrowest, errNarrowest := number(parameters, "min_cols", 0)
	widest, errWidest := number(parameters, "max_cols", lattice.MaxSide)
	if err := cmp.Or(errFewest, errNarrowest, errWidest); err != nil {
		return nil, err
	} else if narrowest > widest {
		return nil, failure.Input("min_cols is %d, which is more than max_cols", narrowest)
	}
	all, err := s.kept.get(r.Context(), db)
	if err != nil {
		return nil, err
	}
	list := []query.Opening{}
	for _, o := range all.boards {
		if o.Width() < narrowest || o.Width() > widest || len(o.WinningMoves) < fewest {
			continue
		} else if len(list) == maxListed {
			return nil, failure.Input("the list has more than the limit of %s boards: narrow it with min, min_cols or max_cols", notation.Count(maxListed))
		}
		list = append(list, o)
	}
	return list, all.unfinished
}
