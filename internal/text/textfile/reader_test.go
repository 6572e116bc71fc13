package textfile

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/chomp-cluster/chomp/internal/failure"
)

func readAll(source io.Reader) ([]Line, error) {
	reader := NewReader(source)
	lines := slices.Collect(reader.Lines())
	for i := range lines {
		lines[i].Whole = "" // it differs with the way of saving
	}
	return lines, reader.Err()
}

func TestEveryWayOfSaving(t *testing.T) {
	const text = "# title\n8×10\n\n  5²,3 # note\n,,\n\"# a, b\"\nC#\tD\n\t\nlast"
	want := []Line{{Number: 2, Text: "8×10"}, {Number: 4, Text: "5²,3"}, {Number: 7, Text: "C#\tD"}, {Number: 9, Text: "last"}}
	for name, saved := range map[string]encoding.Encoding{
		"UTF-8":             unicode.UTF8,
		"UTF-8 with BOM":    unicode.UTF8BOM,
		"UTF-16LE with BOM": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE with BOM": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		for _, end := range []string{"\n", "\r\n", "\r"} {
			for _, tail := range []string{"", end, end + "\x1a"} {
				file, err := saved.NewEncoder().String(strings.ReplaceAll(text, "\n", end) + tail)
				if err != nil {
					t.Fatal(err)
				}
				for _, source := range []io.Reader{strings.NewReader(file), iotest.OneByteReader(strings.NewReader(file))} {
					if got, err := readAll(source); err != nil || !slices.Equal(got, want) {
						t.Errorf("%s, line end %q, tail %q: got %v, %v", name, end, tail, got, err)
					}
				}
			}
		}
	}
}

func TestTinyFiles(t *testing.T) {
	for file, want := range map[string][]Line{"": nil, "\xff\xfe": nil, "\xef\xbb\xbf": nil, "7": {{Number: 1, Text: "7"}}} {
		if got, err := readAll(strings.NewReader(file)); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q: got %v, %v", file, got, err)
		}
	}
}

func TestABadLineDoesNotStopTheRest(t *testing.T) {
	longest := strings.Repeat("1", MaxLineBytes)
	for cause, bad := range map[string]string{"U+001B": "a\x1b[2J", "U+0000": "5,\x003", "U+2028": "5\u20283", "limit of 4 MiB": longest + "1"} {
		got, err := readAll(strings.NewReader("first line\r\n" + bad + "\r\nlast line"))
		if err != nil || len(got) != 3 || got[2] != (Line{Number: 3, Text: "last line"}) {
			t.Fatalf("%s: got %d lines, %v", cause, len(got), err)
		}
		if got[1].Number != 2 || !errors.Is(got[1].Err, failure.ErrInput) || !strings.Contains(got[1].Err.Error(), cause) {
			t.Errorf("%s: line %d has the error %v", cause, got[1].Number, got[1].Err)
		}
	}
	if got, err := readAll(strings.NewReader(longest + "\n")); err != nil || len(got) != 1 || got[0].Text != longest {
		t.Errorf("a line at the limit was not read: %v", err)
	}
}

type endless struct{ served int }

func (e *endless) Read(p []byte) (int, error) {
	clear(p)
	e.served += len(p)
	return len(p), nil
}

func TestAnEndlessLineIsRefused(t *testing.T) {
	source := &endless{}
	reader := NewReader(source)
	refusals := 0
	for line := range reader.Lines() {
		if refusals++; line.Err == nil || source.served > MaxLineBytes+2*bufferBytes {
			t.Errorf("got the error %v after %d bytes", line.Err, source.served)
		}
		if testing.Short() {
			return
		}
	}
	if refusals != 1 || !errors.Is(reader.Err(), failure.ErrInput) {
		t.Errorf("got %d refusals, then %v", refusals, reader.Err())
	}
}

func TestLinesArriveWithoutReadingAhead(t *testing.T) {
	for _, typed := range []string{"5\n", "5\r"} {
		reader := NewReader(io.MultiReader(strings.NewReader(typed), iotest.ErrReader(errors.New("read ahead"))))
		var first Line
		for first = range reader.Lines() {
			break
		}
		if first.Text != "5" || reader.Err() != nil {
			t.Errorf("%q: got %v, %v", typed, first, reader.Err())
		}
	}
}

func TestAFailedReadYieldsNoPartialLine(t *testing.T) {
	broken := errors.New("broken disk")
	got, err := readAll(io.MultiReader(strings.NewReader("5,5,3\n5,5"), iotest.ErrReader(broken)))
	if len(got) != 1 || !errors.Is(err, broken) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestBinaryFilesAreNamed(t *testing.T) {
	for magic, format := range binaryFormats {
		got, err := readAll(strings.NewReader(magic + "\n5,5,3\n"))
		if len(got) != 0 || !errors.Is(err, failure.ErrInput) || !strings.Contains(err.Error(), format) {
			t.Errorf("%q: got %v, %v", magic, got, err)
		}
	}
}

func FuzzLines(f *testing.F) {
	for _, file := range []string{"a\r\nb # c\r", "\xff\xfea\x00\n\x00\x00\xd8", "\x00a\x00\n", "\xd7\x81\n"} {
		f.Add(file)
	}
	f.Fuzz(func(t *testing.T, file string) {
		lines, _ := readAll(strings.NewReader(file))
		previous := 0
		for _, line := range lines {
			if line.Number <= previous || line.Err == nil && (line.Text == "" || !utf8.ValidString(line.Text) || strings.ContainsAny(line.Text, "\x00\x1b\r\n")) {
				t.Fatalf("%q gave %+v after line %d", file, line, previous)
			}
			previous = line.Number
		}
	})
}
