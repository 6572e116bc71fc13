package publish

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"text/template"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/record"
	"github.com/chomp-cluster/chomp/internal/referee"
	"github.com/chomp-cluster/chomp/internal/text/listing"
	"github.com/chomp-cluster/chomp/internal/text/notation"
	"github.com/chomp-cluster/chomp/internal/web/page"
)

// A companion is a file that goes with a published copy, and that no answer comes from.
type companion struct {
	name    string
	content func(ctx context.Context, published *query.Engine) ([]byte, error)
}

// companions lists them all. companions/readme.tmpl tells a visitor what each is for.
var companions = []companion{
	{".gitattributes", fixed(gitAttributes)},
	{"README.md", readme},
	{"index.html", explorer},
	{"openings.csv", openingsCSV},
	{"ask.py", fixed(referee.Reader)},
	{"solve.c", fixed(referee.Solver)},
}

var (
	//go:embed companions/gitattributes
	gitAttributes string
	//go:embed companions/readme.tmpl
	readmeText     string
	readmeTemplate = template.Must(template.New("").Funcs(template.FuncMap{"count": notation.Count}).Parse(readmeText))
)

// fixed is the content of a companion that is the same in every copy.
func fixed(content string) func(context.Context, *query.Engine) ([]byte, error) {
	return func(context.Context, *query.Engine) ([]byte, error) { return []byte(content), nil }
}

func explorer(context.Context, *query.Engine) ([]byte, error) { return page.Standalone(), nil }

func readme(ctx context.Context, published *query.Engine) ([]byte, error) {
	status, err := published.Status(ctx)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = readmeTemplate.Execute(&text, status)
	return text.Bytes(), err
}

func openingsCSV(ctx context.Context, published *query.Engine) ([]byte, error) {
	var text bytes.Buffer
	write := listing.Openings
	if published.Box().IsSolid() {
		write = listing.SolidOpenings
	}
	err := write(&text, listing.CSV, func(visit func(query.Opening) error) error { return published.Openings(ctx, 0, visit) })
	return text.Bytes(), err
}

// A ledger has the SHA-256 of each content that publish has given a companion. Any other
// file of that name is the user's.
type ledger struct {
	Written map[string][]string `json:"written"`

	place   place.Place
	version string
}

func readLedger(ctx context.Context, p place.Place) (*ledger, error) {
	l := &ledger{Written: map[string][]string{}, place: p}
	content, version, err := p.Read(ctx, catalog.LedgerName, record.MaxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	l.version = version
	if record.Decode(content, l) != nil || l.Written == nil { // then no file that differs is replaced
		l.Written = map[string][]string{}
	}
	return l, nil
}

func sumOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (l *ledger) has(name string, content []byte) bool {
	return slices.Contains(l.Written[name], sumOf(content))
}

// claim records contents before they are written, so that a kill disowns none.
func (l *ledger) claim(ctx context.Context, contents map[string][]byte) (err error) {
	changed := false
	for name, content := range contents {
		if !l.has(name, content) {
			l.Written[name] = append(l.Written[name], sumOf(content))
			changed = true
		}
	}
	if changed {
		err = l.place.Replace(ctx, catalog.LedgerName, record.Encode(l), l.version)
	}
	return err
}

// errUsersOwn means that a companion's name is taken by something that publish did not write.
var errUsersOwn = errors.New("it is the user's own")

func (l *ledger) bringUpToDate(ctx context.Context, name string, content []byte) error {
	found, version, err := l.place.Read(ctx, name, record.MaxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil && (errors.Is(err, failure.ErrTryAgain) || ctx.Err() != nil):
		return err
	case err != nil || !l.has(name, found): // a folder or a private file cannot be read
		return errUsersOwn
	case bytes.Equal(found, content):
		return nil
	}
	err = l.place.Replace(ctx, name, content, version)
	if errors.Is(err, place.ErrChanged) {
		return errUsersOwn
	}
	return err
}

// accompany writes the companions of the whole copy, which may be wider than p.Board.
func (p Publication) accompany(ctx context.Context, to place.Place) (err error) {
	published, err := query.Open(ctx, p.To)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, published.Close()) }()
	if published.SolvedWidth() < published.Box().Width() {
		p.Note("the files that describe %s are left as they are, since it is being widened", failure.Printable(to.String()))
		return nil
	}
	contents := map[string][]byte{}
	for _, c := range companions {
		contents[c.name], err = c.content(ctx, published)
		if err != nil {
			return err
		}
	}
	l, err := readLedger(ctx, to)
	if err != nil {
		return err
	} else if err := l.claim(ctx, contents); err != nil {
		return err
	}
	for _, c := range companions {
		err := l.bringUpToDate(ctx, c.name, contents[c.name])
		if errors.Is(err, errUsersOwn) {
			const advice = "move it away and publish again to get chomp's"
			p.Note("skipped %s, which is your own or has been edited: %s", failure.Printable(place.Join(to.String(), c.name)), advice)
		} else if err != nil {
			return err
		}
	}
	return nil
}
