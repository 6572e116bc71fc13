package publish

import (
	"bytes"
	"context"
	"crypto/sha256"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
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

var (
	//go:embed companions/gitattributes
	gitAttributes []byte
	//go:embed companions/readme.tmpl
	readmeText     string
	readmeTemplate = template.Must(template.New("").Funcs(template.FuncMap{"count": notation.Count}).Parse(readmeText))
)

// companionsOf returns, by name, the files that go with a published copy, and that no answer
// comes from. companions/readme.tmpl tells a visitor what each is for.
func companionsOf(ctx context.Context, published *query.Engine) (map[string][]byte, error) {
	var readme, openings bytes.Buffer
	status, err := published.Status(ctx)
	if err != nil {
		return nil, err
	} else if err := readmeTemplate.Execute(&readme, status); err != nil {
		return nil, err
	}
	write := listing.Openings
	if published.Box().IsSolid() {
		write = listing.SolidOpenings
	}
	err = write(&openings, listing.CSV, func(visit func(query.Opening) error) error { return published.Openings(ctx, 0, visit) })
	return map[string][]byte{
		".gitattributes": gitAttributes,
		"README.md":      readme.Bytes(),
		"index.html":     page.Standalone(),
		"openings.csv":   openings.Bytes(),
		"ask.py":         []byte(referee.Reader),
		"solve.c":        []byte(referee.Solver),
	}, err
}

// A ledger has the SHA-256 of each content that publish has given a companion. Any other
// file of that name is the user's.
type ledger struct {
	Written map[string][]string `json:"written"`
}

func sumOf(content []byte) string { return fmt.Sprintf("%x", sha256.Sum256(content)) }

func (l ledger) has(name string, content []byte) bool {
	return slices.Contains(l.Written[name], sumOf(content))
}

// enterInLedger records companions before they are written, so that a kill disowns none.
func enterInLedger(ctx context.Context, p place.Place, companions map[string][]byte) (l ledger, err error) {
	before, version, err := p.Read(ctx, catalog.LedgerName, record.MaxBytes)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return l, err
	} else if record.Decode(before, &l) != nil || l.Written == nil { // then no file that differs is replaced
		l.Written = map[string][]string{}
	}
	for name, content := range companions {
		if !l.has(name, content) {
			l.Written[name] = append(l.Written[name], sumOf(content))
		}
	}
	if after := record.Encode(l); !bytes.Equal(after, before) {
		return l, p.Replace(ctx, catalog.LedgerName, after, version)
	}
	return l, nil
}

// bringUpToDate returns place.ErrChanged if the name is taken by something that publish did not write.
func (l ledger) bringUpToDate(ctx context.Context, p place.Place, name string, content []byte) error {
	found, version, err := p.Read(ctx, name, record.MaxBytes)
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil && (errors.Is(err, failure.ErrTryAgain) || ctx.Err() != nil):
		return err
	case err != nil || !l.has(name, found): // a folder or a private file cannot be read
		return place.ErrChanged
	case bytes.Equal(found, content):
		return nil
	}
	return p.Replace(ctx, name, content, version)
}

// Refresh brings the companions up to date, if the database is a published copy.
func Refresh(ctx context.Context, address string, note func(format string, args ...any)) error {
	p, err := place.Open(address)
	if err == nil {
		_, _, err = p.Read(ctx, catalog.LedgerName, record.MaxBytes)
	}
	if err == nil {
		_, err = accompany(ctx, p, note)
	} else if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// accompany writes the companions of the whole copy, and returns them.
func accompany(ctx context.Context, to place.Place, note func(string, ...any)) (companions map[string][]byte, err error) {
	published, err := query.Open(ctx, to.String())
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, published.Close()) }()
	if published.SolvedWidth() < published.Box().Width() {
		note("the files that describe %s are left as they are, since it is being widened", failure.Printable(to.String()))
		return nil, nil
	}
	companions, err = companionsOf(ctx, published)
	if err != nil {
		return nil, err
	}
	l, err := enterInLedger(ctx, to, companions)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(companions)) {
		err := l.bringUpToDate(ctx, to, name, companions[name])
		if errors.Is(err, place.ErrChanged) {
			const advice = "move it away and publish again to get chomp's"
			note("skipped %s, which is your own or has been edited: %s", failure.Printable(place.Join(to.String(), name)), advice)
		} else if err != nil {
			return nil, err
		}
	}
	return companions, nil
}
