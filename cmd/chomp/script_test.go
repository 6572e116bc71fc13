package main

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/spf13/cobra"

	"github.com/chomp-cluster/chomp/internal/catalog"
	"github.com/chomp-cluster/chomp/internal/record"
)

// TestScripts runs testdata/script. Beside testscript's own commands, there are:
//
//	chomp ARGS               must exit with 0
//	says TEXT ARGS           must also have TEXT on standard output
//	exits CODE ARGS          must exit with CODE
//	refuses CODE TEXT ARGS   must also print only one line, with TEXT, and change no file
//	under COMMAND            from here on, chomp runs under that command
//	firstshard VAR DB        sets VAR to the path of a shard
//	summary DB JSON          rewrites the summary, as a later release might
func TestScripts(t *testing.T) {
	t.Parallel()
	testscript.Run(t, testscript.Params{
		Dir: filepath.Join("testdata", "script"),
		Setup: func(env *testscript.Env) error {
			env.Vars = append(env.Vars, asChomp...)
			env.Values[wrapperKey{}] = new([]string)
			return nil
		},
		Condition: func(name string) (bool, error) {
			if name != "strace" {
				return false, errors.New("there is no such condition")
			}
			return exec.Command("strace", "-qq", "-o", os.DevNull, "true").Run() == nil, nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"chomp":      positive(func(ts *testscript.TestScript, args []string) { runInScript(ts, "0", args) }),
			"exits":      positive(func(ts *testscript.TestScript, args []string) { runInScript(ts, args[0], args[1:]) }),
			"says":       positive(says),
			"refuses":    positive(refuses),
			"under":      positive(func(ts *testscript.TestScript, args []string) { *wrapper(ts) = args }),
			"firstshard": positive(firstShard),
			"summary":    positive(rewriteSummary),
		},
	})
}

func positive(command func(*testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		command(ts, args)
	}
}

type wrapperKey struct{}

func wrapper(ts *testscript.TestScript) *[]string { return ts.Value(wrapperKey{}).(*[]string) }

func runInScript(ts *testscript.TestScript, wantCode string, args []string) {
	self, err := os.Executable()
	ts.Check(err)
	line, code := slices.Concat(*wrapper(ts), []string{self}, args), 0
	err = ts.Exec(line[0], line[1:]...)
	if exit, exited := errors.AsType[*exec.ExitError](err); exited {
		code, err = exit.ExitCode(), nil
	}
	ts.Check(err)
	if strconv.Itoa(code) != wantCode {
		ts.Fatalf("it exited with %d, not %s", code, wantCode)
	}
}

func says(ts *testscript.TestScript, args []string) {
	runInScript(ts, "0", args[1:])
	if !strings.Contains(ts.ReadFile("stdout"), args[0]) {
		ts.Fatalf("it did not say %q", args[0])
	}
}

func refuses(ts *testscript.TestScript, args []string) {
	before, err := hashTree(ts.MkAbs("."))
	ts.Check(err)
	runInScript(ts, args[0], args[2:])
	after, err := hashTree(ts.MkAbs("."))
	ts.Check(err)
	if message := ts.ReadFile("stderr"); ts.ReadFile("stdout") != "" || strings.Count(message, "\n") != 1 || !strings.Contains(message, args[1]) {
		ts.Fatalf("want only one line, with %q", args[1])
	} else if after != before {
		ts.Fatalf("it changed the disk")
	}
}

func firstShard(ts *testscript.TestScript, args []string) {
	shards, err := filepath.Glob(filepath.Join(ts.MkAbs(args[1]), "shard-*.db"))
	ts.Check(err)
	ts.Setenv(args[0], shards[0])
}

func rewriteSummary(ts *testscript.TestScript, args []string) {
	ts.Check(os.WriteFile(filepath.Join(ts.MkAbs(args[0]), catalog.SummaryName), record.Encode(json.RawMessage(args[1])), 0o644))
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	for _, verb := range newRoot().Commands() {
		if !strings.Contains(verb.Example, "chomp "+verb.Name()) {
			t.Errorf("%s has no example", verb.Name())
		}
	}
	run(t, "--version").expect(t, 0, "chomp version")
	run(t, "completion", "bash").expect(t, 0, "complete ")
	run(t, cobra.ShellCompRequestCmd, "query", "--notation", "").expect(t, 0, "counts")
}
