package rpc

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/chomp-cluster/chomp/internal/place"
)

// ownSubject marks the certificate of a user's own secret, so that a refusal can say why.
const ownSubject = "no token"

// OrOwn returns s or, if no token was given, the user's own secret. That is made on first
// use in their configuration directory, and serves on loopback only.
func (s *Secret) OrOwn() (*Secret, error) {
	if s != nil {
		return s, nil
	}
	text, err := ownSecretText()
	if err != nil {
		return nil, fmt.Errorf("cannot use your own secret: %w; mend that, or give --token-file", err)
	}
	seed := sha256.Sum256([]byte(text)) // it is random, so guesses need no slowing
	return secretOf(text, seed[:], true)
}

func ownSecretText() (string, error) {
	path, err := ownSecretPath()
	if err != nil {
		return "", err
	}
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		// Of processes that start together, one wins, and all read its secret.
		if err := place.CreatePrivate(path, rand.Text()+"\n"); err != nil && !errors.Is(err, place.ErrChanged) {
			return "", err
		}
		info, err = os.Stat(path)
	}
	if err != nil {
		return "", err
	}
	if runtime.GOOS != "windows" && info.Mode().Perm()&0o077 != 0 {
		return "", fmt.Errorf("%s is open to other users, so delete it", path)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(string(content))
	if len(text) < minTokenLength {
		return "", fmt.Errorf("%s has been cut short, so delete it", path)
	}
	return text, nil
}

func ownSecretPath() (string, error) {
	dir := os.Getenv("XDG_CONFIG_HOME") // which UserConfigDir ignores on macOS and Windows
	if !filepath.IsAbs(dir) {
		var err error
		dir, err = os.UserConfigDir()
		if err != nil {
			return "", err
		}
	}
	return filepath.Join(dir, "chomp", "secret"), nil
}
