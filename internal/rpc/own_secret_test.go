//go:build unix

package rpc

import (
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/chomp-cluster/chomp/internal/chomptest"
)

var noToken *Secret

func TestThoseWhoStartTogetherShareOneSecret(t *testing.T) {
	home := t.TempDir()
	t.Setenv("XDG_CONFIG_HOME", home)
	secrets := make([]*Secret, 16)
	var starting sync.WaitGroup
	for i := range secrets {
		starting.Go(func() { secrets[i] = chomptest.Value(noToken.OrOwn()) })
	}
	starting.Wait()
	for _, secret := range secrets {
		if !secret.public.Equal(secrets[0].public) {
			t.Fatal("two secrets were made")
		}
	}
	files := chomptest.Value(os.ReadDir(filepath.Join(home, "chomp")))
	if len(files) != 1 || chomptest.Value(files[0].Info()).Mode() != 0o600 {
		t.Errorf("want one file of mode 600, got %v", files)
	}
	if RequireSecret("127.0.0.1:7420", secrets[0]) != nil || RequireSecret("head:7420", secrets[0]) == nil {
		t.Error("it should serve on loopback, and only there")
	}
}

func TestASpoiledSecretIsRefused(t *testing.T) {
	for cause, spoil := range map[string]func(string) error{
		"open to other users": func(path string) error { return os.Chmod(path, 0o644) },
		"cut short":           func(path string) error { return os.Truncate(path, 0) },
	} {
		t.Setenv("XDG_CONFIG_HOME", t.TempDir())
		chomptest.Value(noToken.OrOwn())
		chomptest.Must(t, spoil(chomptest.Value(ownSecretPath())))
		if _, err := noToken.OrOwn(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("want %q, got %v", cause, err)
		}
	}
}
