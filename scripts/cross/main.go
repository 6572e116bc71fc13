// Command cross type-checks this module for the system and the processor that it is given.
// To compile every dependency for them would take ten times as long.
package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"os/exec"
	"path/filepath"
)

// A listed package is as go list describes it.
type listed struct {
	ImportPath, Dir string
	GoFiles         []string
	ImportMap       map[string]string
	DepOnly         bool
}

type importer func(path string) *types.Package

func (find importer) Import(path string) (*types.Package, error) { return find(path), nil }

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: cross GOOS GOARCH")
	}
	if err := checkModule(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func checkModule(system, processor string) error {
	list := exec.Command("go", "list", "-deps", "-json=ImportPath,Dir,GoFiles,ImportMap,DepOnly", "./...")
	list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+processor)
	list.Stderr = os.Stderr
	listing, err := list.Output()
	if err != nil {
		return err
	}
	checked := map[string]*types.Package{"unsafe": types.Unsafe}
	positions := token.NewFileSet()
	for packages := json.NewDecoder(bytes.NewReader(listing)); packages.More(); { // each comes after its imports
		var p listed
		if err := packages.Decode(&p); err != nil {
			return err
		} else if checked[p.ImportPath] != nil {
			continue
		}
		files, err := parse(positions, p)
		if err != nil {
			return err
		}
		config := types.Config{
			Importer:         importer(func(path string) *types.Package { return checked[cmp.Or(p.ImportMap[path], path)] }),
			Sizes:            types.SizesFor("gc", processor),
			IgnoreFuncBodies: p.DepOnly,
		}
		checked[p.ImportPath], err = config.Check(p.ImportPath, positions, files, nil)
		if err != nil {
			return err
		}
	}
	return nil
}

func parse(positions *token.FileSet, p listed) (files []*ast.File, err error) {
	for _, name := range p.GoFiles {
		file, err := parser.ParseFile(positions, filepath.Join(p.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		files = append(files, file)
	}
	return files, nil
}
