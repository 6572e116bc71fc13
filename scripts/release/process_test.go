//go:build release

// Package release tests this checkout beside the last release. Run make release-check.
package release

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chomp-cluster/chomp/internal/chomptest"
)

// hangLimit only turns a hang into a failure.
const hangLimit = 2 * time.Minute

var must = chomptest.Must

// A program is the path of one build of chomp.
type program string

var release, ours program

func TestMain(m *testing.M) {
	source := os.Getenv("RELEASE_SOURCE")
	if source == "" {
		fmt.Fprintln(os.Stderr, "run these tests with make release-check")
		os.Exit(2)
	}
	release, ours = program(filepath.Join(source, "release")), program(filepath.Join(source, "ours"))
	// The sockets of killed processes are cleared away with the source.
	if err := errors.Join(release.build(source), ours.build("../.."), os.Setenv("TMPDIR", source)); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	m.Run()
}

func (p program) build(source string) error {
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", string(p), "./cmd/chomp")
	cmd.Dir, cmd.Stderr = source, os.Stderr
	return cmd.Run()
}

func (p program) String() string { return filepath.Base(string(p)) }

// bothWays runs a test with each build in each part.
func bothWays(t *testing.T, test func(t *testing.T, first, second program)) {
	for first, second := range map[program]program{release: ours, ours: release} {
		t.Run(fmt.Sprint(first, " then ", second), func(t *testing.T) {
			t.Parallel()
			test(t, first, second)
		})
	}
}

// A process writes its two streams to files in its working directory.
type process struct {
	t    *testing.T
	cmd  *exec.Cmd
	kill context.CancelFunc
	wait func() (exitCode int)
}

func (p program) start(t *testing.T, args ...string) *process {
	t.Helper()
	ctx, kill := context.WithTimeout(t.Context(), hangLimit)
	cmd := exec.CommandContext(ctx, string(p), args...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CHOMP_") })
	cmd.Env = append(cmd.Env, "CHOMP_TOKEN=without one, the release speaks plain text")
	stdout, stderr := chomptest.Value(os.Create(filepath.Join(cmd.Dir, "stdout"))), chomptest.Value(os.Create(filepath.Join(cmd.Dir, "stderr")))
	cmd.Stdout, cmd.Stderr = stdout, stderr
	must(t, errors.Join(cmd.Start(), stdout.Close(), stderr.Close()))
	wait := sync.OnceValue(func() int {
		_ = cmd.Wait() // the exit code tells
		return cmd.ProcessState.ExitCode()
	})
	t.Cleanup(func() { wait() })
	return &process{t, cmd, kill, wait}
}

// run returns the standard output of a command that must succeed.
func (p program) run(t *testing.T, args ...string) string {
	t.Helper()
	return p.start(t, args...).expect(0)
}

func (p *process) output(stream string) string {
	return string(chomptest.Value(os.ReadFile(filepath.Join(p.cmd.Dir, stream))))
}

// expect checks the exit code, and that each text is on one of the streams. It returns standard output.
func (p *process) expect(code int, texts ...string) string {
	p.t.Helper()
	got, printed := p.wait(), p.output("stdout")+p.output("stderr")
	if got != code || slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(printed, text) }) {
		p.t.Fatalf("%q: want exit %d and %q, got exit %d and:\n%.4000s", p.cmd.Args, code, texts, got, printed)
	}
	return p.output("stdout")
}

func eventually(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangLimit); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

var listening = regexp.MustCompile(`msg=listening address=(\S+) `)

// coordinate starts a coordinator on a free port.
func (p program) coordinate(t *testing.T, args ...string) (coordinator *process, address string) {
	t.Helper()
	coordinator = p.start(t, append([]string{"coordinator", "--listen", "127.0.0.1:0"}, args...)...)
	eventually(t, "the coordinator's address", func() bool { return listening.MatchString(coordinator.output("stderr")) })
	return coordinator, listening.FindStringSubmatch(coordinator.output("stderr"))[1]
}

func (p program) work(t *testing.T, address string) *process {
	t.Helper()
	return p.start(t, "worker", "--join", address, "--data", newPath(t), "--threads", "1")
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "db") }

func decode[T any](t *testing.T, text string) (object T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &object))
	return object
}
