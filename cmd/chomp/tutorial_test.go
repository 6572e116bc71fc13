//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func TestTheTutorialShowsWhatItsCommandsPrint(t *testing.T) {
	t.Parallel()
	if testing.Short() {
		t.Skip("it solves 10x42")
	}
	dir := t.TempDir()
	page := strings.NewReplacer(
		"127.0.0.1:7420", freeAddress(t),
		"https://example.org/chomp", onTheWeb(t, filepath.Join(dir, "site"), nil),
	).Replace(manualPage(t, "tutorial.md"))
	runExamples(t, dir, page)
}

func TestTheMethodShowsWhatItsCommandsPrint(t *testing.T) {
	t.Parallel()
	runExamples(t, t.TempDir(), manualPage(t, "method.md"))
}

func manualPage(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "docs", name))
	must(t, err)
	return string(text)
}

// An example is a shell command in a page's console block, and the lines shown under it.
type example struct {
	command string
	shown   []string
}

const (
	ellipsis = "..." // any text in a line or, alone, any number of lines
	ctrlC    = "^C"  // a line that interrupts a search of the command's board
)

func examplesIn(page string) (examples []example) {
	for _, block := range regexp.MustCompile("(?s)```console\n(.*?)\n```").FindAllStringSubmatch(page, -1) {
		for text := range strings.SplitSeq(strings.TrimPrefix(block[1], "$ "), "\n$ ") {
			lines := strings.Split(text, "\n")
			examples = append(examples, example{command: lines[0], shown: lines[1:]})
		}
	}
	return examples
}

// runExamples runs a page's commands in order. One that ends in & runs on, once it has
// logged the lines shown, and must have succeeded by the end.
func runExamples(t *testing.T, dir, page string) {
	t.Helper()
	examples := examplesIn(page)
	if len(examples) == 0 {
		t.Fatal("the page has no example")
	}
	var background []*process
	for _, e := range examples {
		words := strings.Fields(e.command)
		if _, err := exec.LookPath(words[0]); words[0] != "chomp" && err != nil {
			t.Logf("%s is not installed, so this was not run: %s", words[0], e.command)
			continue
		}
		line, inBackground := strings.CutSuffix(e.command, " &")
		p := startInShell(t, dir, line)
		switch {
		case inBackground:
			for _, shown := range e.shown {
				p.awaitLog(linePattern(shown))
			}
			background = append(background, p)
		case slices.Contains(e.shown, ctrlC):
			freezeAt(t, p, filepath.Join(dir, "chomp-"+words[2]), 1)
			p.signal(syscall.SIGINT)
			p.signal(syscall.SIGCONT)
			e.expectOutput(t, p.wait().expect(t, 130))
		default:
			e.expectOutput(t, p.wait().expect(t, 0))
		}
	}
	for _, p := range background {
		p.wait().expect(t, 0)
	}
}

// startInShell runs a command line in which chomp is the test binary.
func startInShell(t *testing.T, dir, line string) *process {
	t.Helper()
	chomp, bin := command(t), t.TempDir()
	must(t, os.Symlink(chomp.Path, filepath.Join(bin, "chomp")))
	shell := exec.Command("sh", "-c", "exec "+line)
	shell.Dir = dir
	shell.Env = slices.Concat(chomp.Env, []string{"HOME=" + bin, "PATH=" + bin + ":" + os.Getenv("PATH")})
	return launch(t, shell)
}

func linePattern(shown string) string {
	return strings.ReplaceAll(regexp.QuoteMeta(shown), regexp.QuoteMeta(ellipsis), ".*")
}

// expectOutput requires the lines shown to be all of standard output, apart from those
// that are on standard error. That may have more, since progress depends on the clock.
func (e example) expectOutput(t *testing.T, got outcome) {
	t.Helper()
	var stdout strings.Builder
	for _, shown := range e.shown {
		onStderr := regexp.MustCompile("(?m)^" + linePattern(shown) + "\n").MatchString(got.stderr)
		switch {
		case shown == ellipsis:
			stdout.WriteString("(.*\n)*")
		case shown != ctrlC && !onStderr:
			stdout.WriteString(linePattern(shown) + "\n")
		}
	}
	if !regexp.MustCompile("^" + stdout.String() + "$").MatchString(got.stdout) {
		t.Fatalf("the page shows\n$ %s\n%s\nbut got %v", e.command, strings.Join(e.shown, "\n"), got)
	}
}
