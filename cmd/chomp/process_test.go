package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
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

// The test binary stands in for chomp, so tests drive real processes, and the race
// detector follows them there.
const asChompVariable = "CHOMP_TEST_AS_CHOMP"

var asChomp = []string{asChompVariable + "=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0"}

// hangLimit only turns a hang into a failure. No test depends on it otherwise.
const hangLimit = 3 * time.Minute

func TestMain(m *testing.M) {
	if os.Getenv(asChompVariable) != "" {
		main()
		return
	}
	os.Exit(runInOwnTempDir(m))
}

// runInOwnTempDir clears away the sockets that killed processes leave, and the user's own secret.
func runInOwnTempDir(m *testing.M) int {
	dir, err := os.MkdirTemp("", "")
	if err == nil {
		defer func() { _ = os.RemoveAll(dir) }()
		asChomp = append(asChomp, "XDG_CONFIG_HOME="+dir)
		err = errors.Join(os.Setenv("TMPDIR", dir), os.Setenv("XDG_CONFIG_HOME", dir))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return m.Run()
}

// An outcome is what a process printed, and its exit code: -1 if a signal ended it.
type outcome struct {
	stdout, stderr string
	code           int
}

func (o outcome) String() string {
	return fmt.Sprintf("exit %d\nstdout: %.2000s\nstderr: %.4000s", o.code, o.stdout, o.stderr)
}

// expect fails the test unless the process exited with code and printed each of
// the texts, on either stream.
func (o outcome) expect(t testing.TB, code int, texts ...string) outcome {
	t.Helper()
	missing := slices.DeleteFunc(slices.Clone(texts), func(text string) bool { return strings.Contains(o.stdout+o.stderr, text) })
	if o.code != code || len(missing) > 0 {
		t.Fatalf("want exit %d and %q, got %v", code, missing, o)
	}
	return o
}

type lockedBuffer struct {
	mu     sync.Mutex
	buffer bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.buffer.String()
}

// A process is a running chomp. It is killed when its test ends.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr lockedBuffer
	exited         chan struct{}
}

// command prepares chomp to run in an empty directory, with none of the caller's
// CHOMP_ variables.
func command(t testing.TB, args ...string) *exec.Cmd {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	cmd := exec.Command(self, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, "CHOMP_") })
	cmd.Env = append(append(cmd.Env, asChomp...), "XDG_CACHE_HOME="+os.TempDir())
	return cmd
}

func launch(t testing.TB, cmd *exec.Cmd) *process {
	t.Helper()
	p := &process{t: t, cmd: cmd, exited: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = &p.stdout, &p.stderr
	must(t, cmd.Start())
	go func() {
		_ = cmd.Wait()
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.kill()
		if log := p.stderr.String(); strings.Contains(log, "DATA RACE") || strings.Contains(log, "\ngoroutine ") {
			t.Errorf("%q crashed:\n%s", cmd.Args[1:], log)
		} else if t.Failed() && log != "" {
			t.Logf("%q:\n%.3000s", cmd.Args[1:], log)
		}
	})
	return p
}

func start(t testing.TB, args ...string) *process {
	t.Helper()
	return launch(t, command(t, args...))
}

func run(t testing.TB, args ...string) outcome {
	t.Helper()
	return start(t, args...).wait()
}

// runIn runs chomp in a directory, with text on its standard input.
func runIn(t testing.TB, dir, input string, args ...string) outcome {
	t.Helper()
	cmd := command(t, args...)
	cmd.Dir, cmd.Stdin = dir, strings.NewReader(input)
	return launch(t, cmd).wait()
}

func (p *process) wait() outcome {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(hangLimit):
		p.t.Fatalf("%q hangs", p.cmd.Args[1:])
	}
	return outcome{p.stdout.String(), p.stderr.String(), p.cmd.ProcessState.ExitCode()}
}

func (p *process) running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func (p *process) signal(signal os.Signal) {
	p.t.Helper()
	must(p.t, p.cmd.Process.Signal(signal))
}

// awaitLog waits until standard error matches a pattern, and returns its last group.
func (p *process) awaitLog(pattern string) string {
	p.t.Helper()
	var match []string
	eventually(p.t, "a log line like "+pattern, func() bool {
		alive := p.running()
		if match = regexp.MustCompile(pattern).FindStringSubmatch(p.stderr.String()); match == nil && !alive {
			p.t.Fatalf("%q exited without logging %q", p.cmd.Args[1:], pattern)
		}
		return match != nil
	})
	return match[len(match)-1]
}

func eventually(t testing.TB, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(hangLimit); !happened(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

var must = chomptest.Must

// decodeLines parses one JSON object a line.
func decodeLines[T any](t testing.TB, text string) []T {
	t.Helper()
	var objects []T
	for line := range strings.Lines(text) {
		var object T
		must(t, json.Unmarshal([]byte(line), &object))
		objects = append(objects, object)
	}
	return objects
}

// decode parses the one JSON object that a successful process printed.
func decode[T any](t testing.TB, o outcome) T {
	t.Helper()
	objects := decodeLines[T](t, o.expect(t, 0).stdout)
	if len(objects) != 1 {
		t.Fatalf("want one JSON object, got %v", o)
	}
	return objects[0]
}

// newPath returns a path at which there is nothing yet.
func newPath(t testing.TB) string { return filepath.Join(t.TempDir(), "db") }

// solved returns a new database of a board.
func solved(t testing.TB, board string, flags ...string) string {
	t.Helper()
	db := newPath(t)
	run(t, append([]string{"solve", board, "--db", db}, flags...)...).expect(t, 0)
	return db
}

func copyOf(t testing.TB, dir string) string {
	t.Helper()
	copied := newPath(t)
	must(t, os.CopyFS(copied, os.DirFS(dir)))
	return copied
}

func shardsOf(t testing.TB, db string) []string {
	t.Helper()
	shards, err := filepath.Glob(filepath.Join(db, "shard-*.db"))
	must(t, err)
	return shards
}

// fingerprint changes if any name or byte under a directory does.
func fingerprint(t testing.TB, dir string) string {
	t.Helper()
	hash, err := hashTree(dir)
	must(t, err)
	return hash
}

func hashTree(dir string) (string, error) {
	hash := sha256.New()
	err := filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		fmt.Fprintln(hash, path)
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile(path)
		hash.Write(content)
		return err
	})
	return fmt.Sprintf("%x", hash.Sum(nil)), err
}
