package place_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/place"
)

func TestDirectoryConforms(t *testing.T) {
	for name, link := range map[string]func(string, string) error{
		"local":    os.Link,
		"no links": func(string, string) error { return syscall.EPERM },
		"link is sent twice": func(temporary, target string) error {
			_ = os.Link(temporary, target)
			return os.Link(temporary, target)
		},
	} {
		t.Run(name, func(t *testing.T) {
			place.SetLink(t, link)
			root := filepath.Join(t.TempDir(), "new", "store")
			conforms(t, root)
			left, err := filepath.Glob(filepath.Join(root, "*.tmp-*"))
			if err != nil || len(left) > 0 {
				t.Errorf("temporaries are left: %v, %v", left, err)
			}
		})
	}
}

func TestReplaceFencesAFrozenWriter(t *testing.T) {
	root := t.TempDir()
	p := open(t, root)
	must(t, create(t, p, "summary", "old"))
	frozen, bystander := filepath.Join(root, "summary.tmp-A"), filepath.Join(root, "summary2.tmp-A")
	must(t, os.WriteFile(frozen, []byte("stale"), 0o600))
	must(t, os.WriteFile(bystander, nil, 0o600))
	files, err := p.List(t.Context(), "")
	if err != nil || len(files) != 1 {
		t.Errorf("List = %v, %v; want no temporaries", files, err)
	}
	err = p.Replace(t.Context(), "summary", []byte("new"), wantContent(t, p, "summary", "old"))
	must(t, err)
	wantError(t, os.Rename(frozen, filepath.Join(root, "summary")), fs.ErrNotExist)
	must(t, os.Remove(bystander))
}

func TestAVanishedDirectoryIsNotMadeAnew(t *testing.T) {
	for _, mountPoint := range []bool{false, true} {
		t.Run("", func(t *testing.T) {
			t.Parallel()
			root := filepath.Join(t.TempDir(), "store")
			p := open(t, root)
			_, _, err := p.Read(t.Context(), "identity", 1)
			wantError(t, err, fs.ErrNotExist)
			wantError(t, create(t, p, "shards/1", "x"), failure.ErrTryAgain, "mounted")
			must(t, create(t, p, "identity", "x"))

			must(t, os.Rename(root, root+".away"))
			if mountPoint {
				must(t, os.Mkdir(root, 0o700))
			}
			_, _, readErr := p.Read(t.Context(), "identity", 1)
			_, listErr := p.List(t.Context(), "shards")
			for _, err := range []error{readErr, listErr, create(t, p, "shards/1", "x"), create(t, p, "top", "x")} {
				wantError(t, err, failure.ErrTryAgain, "mounted")
			}
			if err := os.Remove(root); (err == nil) != mountPoint {
				t.Fatalf("something was made in the store's stead: %v", err)
			}
			must(t, os.Rename(root+".away", root))
			must(t, create(t, p, "shards/1", "x"))
		})
	}
}

func TestFilesystemErrors(t *testing.T) {
	p := open(t, t.TempDir())
	for errno, kind := range map[syscall.Errno]error{syscall.ENOSPC: failure.ErrTryAgain, syscall.ESTALE: failure.ErrTryAgain, syscall.EACCES: nil} {
		place.SetLink(t, func(string, string) error { return errno })
		wantError(t, create(t, p, "file", "x"), kind, errno.Error())
	}
	place.SetLink(t, os.Link)
	must(t, create(t, p, "file", "x"))
}
