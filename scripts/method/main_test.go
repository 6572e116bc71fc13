package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestThePicturesShowWhatIsComputed(t *testing.T) {
	files, err := pictures()
	if err != nil {
		t.Fatal(err)
	}
	for name, want := range files {
		got, err := os.ReadFile(filepath.Join("..", "..", "docs", "images", name))
		if err != nil || strings.ReplaceAll(string(got), "\r\n", "\n") != want {
			t.Errorf("%s is stale (%v): run go run ./scripts/method docs/images", name, err)
		}
	}
}
