package place_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

var must = chomptest.Must

func open(t *testing.T, address string) place.Place {
	t.Helper()
	p, err := place.Open(address)
	must(t, err)
	return p
}

func create(t *testing.T, p place.Place, name, content string) error {
	return p.Create(t.Context(), name, strings.NewReader(content), int64(len(content)))
}

func wantContent(t *testing.T, p place.Place, name, want string) (version string) {
	t.Helper()
	content, version, err := p.Read(t.Context(), name, int64(len(want)))
	if err != nil || string(content) != want || version == "" {
		t.Fatalf("%s holds %q, version %q, %v; want %q", name, content, version, err, want)
	}
	return version
}

// wantError demands one kind and no other, or none if kind is nil, and the given words.
func wantError(t *testing.T, err, kind error, words ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error; want %v %q", kind, words)
	}
	for _, k := range []error{fs.ErrNotExist, io.ErrUnexpectedEOF, place.ErrChanged, errors.ErrUnsupported,
		context.Canceled, failure.ErrTryAgain, failure.ErrDamaged, failure.ErrInput} {
		if errors.Is(err, k) != errors.Is(kind, k) {
			t.Errorf("errors.Is(%q, %q) = %t", err, k, errors.Is(err, k))
		}
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			t.Errorf("%q lacks %q", err, word)
		}
	}
	if strings.Contains(err.Error(), secret) {
		t.Errorf("%q holds a secret", err)
	}
}

const secret = "hunter2"

// conformsForReading writes through one place, and reads the same files through another.
func conformsForReading(t *testing.T, writer, p place.Place) {
	ctx := t.Context()
	const odd = "a b/c+d%41&é#?"
	large := make([]byte, 9<<20+5)
	_, err := rand.NewChaCha8([32]byte{}).Read(large)
	must(t, err)
	must(t, create(t, writer, "digits", "0123456789"))
	must(t, create(t, writer, "empty", ""))
	must(t, create(t, writer, odd, "odd"))
	must(t, create(t, writer, "large", string(large)))
	wantError(t, create(t, writer, "large", string(large[1:])), place.ErrChanged)

	wantContent(t, p, "digits", "0123456789")
	wantContent(t, p, "empty", "")
	wantContent(t, p, odd, "odd")
	for _, r := range [][2]int{{0, 1}, {0, len(large)}, {4<<20 - 3, 7}, {len(large) - 1, 1}, {5, 0}} {
		got := make([]byte, r[1])
		must(t, p.ReadAt(ctx, "large", got, int64(r[0])))
		if !bytes.Equal(got, large[r[0]:][:r[1]]) {
			t.Errorf("wrong bytes at %v", r)
		}
	}
	two := make([]byte, 2)
	for _, offset := range []int64{9, 10, 1 << 40} {
		wantError(t, p.ReadAt(ctx, "digits", two, offset), io.ErrUnexpectedEOF, "digits", p.String())
	}
	wantError(t, p.ReadAt(ctx, "empty", two, 0), io.ErrUnexpectedEOF)
	wantError(t, p.ReadAt(ctx, "digits", two, -1), nil, "offset")
	wantError(t, p.ReadAt(ctx, "no/file", two, 0), fs.ErrNotExist, "no/file", p.String())
	_, _, err = p.Read(ctx, "missing", 10)
	wantError(t, err, fs.ErrNotExist, "missing")
	_, _, err = p.Read(ctx, "digits", 9)
	wantError(t, err, failure.ErrDamaged, "digits")
	for _, name := range []string{"", ".", "../digits", "/digits", "a//b", "a/../digits", `..\digits`, "digits/", "x.tmp-1"} {
		wantError(t, p.ReadAt(ctx, name, two, 0), nil, "not a valid name")
		wantError(t, create(t, p, name, "x"), nil, "not a valid name")
	}
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	wantError(t, p.ReadAt(cancelled, "digits", two, 0), context.Canceled)
}

func conforms(t *testing.T, address string) {
	ctx, p := t.Context(), open(t, address)
	wantList := func(folder string, want ...place.File) {
		t.Helper()
		got, err := p.List(ctx, folder)
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("List(%q) = %v, %v; want %v", folder, got, err, want)
		}
	}
	wantList("")
	must(t, create(t, p, "f.x", "first"))
	wantError(t, create(t, p, "f.x", "other"), place.ErrChanged, "f.x", p.String())
	wantError(t, create(t, p, "f.x", "first"), place.ErrChanged)
	must(t, place.CheckConditions(ctx, p, "f.x"))
	wantError(t, place.CheckConditions(ctx, p, "missing"), fs.ErrNotExist)
	wantContent(t, p, "f.x", "first")
	wantError(t, p.Create(ctx, "half", strings.NewReader("ab"), 3), nil, "2 of 3 bytes")

	must(t, p.Replace(ctx, "f/b", []byte("1"), ""))
	first := wantContent(t, p, "f/b", "1")
	must(t, p.Replace(ctx, "f/b", []byte("22"), first))
	second := wantContent(t, p, "f/b", "22")
	for _, stale := range [][2]string{{"f/b", first}, {"f/b", ""}, {"missing", second}} {
		err := p.Replace(ctx, stale[0], []byte("22"), stale[1])
		wantError(t, err, place.ErrChanged, stale[0])
	}
	if read := wantContent(t, p, "f/b", "22"); read != second {
		t.Errorf("refused writes changed the version to %q from %q", read, second)
	}
	must(t, create(t, p, "f/a/deep", ""))
	wantList("", place.File{Name: "f.x", Size: 5}, place.File{Name: "f/"})
	wantList("f", place.File{Name: "f/a/"}, place.File{Name: "f/b", Size: 2})
	wantList("f/a/", place.File{Name: "f/a/deep"})
	wantList("missing")

	must(t, p.Delete(ctx, "f/b"))
	must(t, p.Delete(ctx, "f/b"))
	must(t, p.Delete(ctx, "no/file"))
	wantError(t, p.Delete(ctx, "../f.x"), nil, "not a valid name")
	wantList("f", place.File{Name: "f/a/"})
	_, _, err := p.Read(ctx, "f/b", 2)
	wantError(t, err, fs.ErrNotExist)
	err = p.Replace(ctx, "f/b", []byte("333"), second)
	wantError(t, err, place.ErrChanged)
	must(t, create(t, p, "f/b", "again"))
	wantContent(t, p, "f/b", "again")

	conformsForReading(t, p, open(t, p.String()))
	oneWriterWins(t, address)
}

// oneWriterWins races writers for a new name, and then for each next version.
func oneWriterWins(t *testing.T, address string) {
	version := ""
	for round := range 3 {
		var writers sync.WaitGroup
		var winners atomic.Int32
		var winner atomic.Value
		for writer := range 3 {
			p, content := open(t, address), fmt.Sprint(round, " by ", writer)
			writers.Go(func() {
				err := failure.ErrTryAgain
				for tries := 0; tries < 10 && errors.Is(err, failure.ErrTryAgain); tries++ {
					if round == 0 {
						err = create(t, p, "raced", content)
					} else {
						err = p.Replace(t.Context(), "raced", []byte(content), version)
					}
				}
				if err == nil {
					winners.Add(1)
					winner.Store(content)
				} else if !errors.Is(err, place.ErrChanged) {
					t.Error(err)
				}
			})
		}
		writers.Wait()
		if winners.Load() != 1 {
			t.Fatalf("round %d has %d winners", round, winners.Load())
		}
		version = wantContent(t, open(t, address), "raced", winner.Load().(string))
	}
}

func TestAddresses(t *testing.T) {
	useS3(t, "http://127.0.0.1:1")
	relative, err := filepath.Abs("a/s3:/b")
	must(t, err)
	for address, want := range map[string]string{
		"a/s3://b":                               relative,
		"s3://bucket":                            "s3://bucket",
		"s3://bucket/a%20b/c/":                   "s3://bucket/a%20b/c",
		"HTTP://me:" + secret + "@127.0.0.1/db/": "http://127.0.0.1/db",
	} {
		if got := open(t, address).String(); got != want || place.IsRemote(address) == (want == relative) {
			t.Errorf("%s is %s, remote %t; want %s", address, got, place.IsRemote(address), want)
		}
	}
	for _, address := range []string{"", "gs://bucket", "s3://", "s3://bucket/../x", "s3://127.0.0.1:9000/bucket", "s3://me:" + secret + "@bucket",
		"http://me:" + secret + "/@127.0.0.1", "http://127.0.0.1/db?token=" + secret} {
		t.Run(strconv.Quote(address), func(t *testing.T) {
			_, err := place.Open(address)
			wantError(t, err, failure.ErrInput)
		})
	}
	place.ForgetSchemes(t)
	_, err = place.Open("s3://bucket")
	wantError(t, err, failure.ErrInput, "no S3 client")
}
