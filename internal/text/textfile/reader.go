// Package textfile reads lines of text as editors and spreadsheets save them:
// in UTF-8 or marked UTF-16, with LF, CRLF or CR line ends, blank
// lines and # comments.
package textfile

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/chomp-cluster/chomp/internal/failure"
)

const (
	// MaxLineBytes is the longest line that is read, measured in UTF-8.
	MaxLineBytes = 4 << 20
	// maxSkipBytes ends the search for the end of an over-long line, so that
	// an endless one cannot hold the reader forever.
	maxSkipBytes = 16 * MaxLineBytes
	// maxRecordLines ends the search for a closing quote.
	maxRecordLines = 100
)

// A Line is one line that holds something.
type Line struct {
	Number int // from 1, as an editor counts
	// Text has no comment and no space around it. Unless Err is set, it is
	// not empty, and is UTF-8 with no control characters but tabs, and
	// the line breaks of Records. Bytes that are not text become U+FFFD: see CheckText.
	Text string
	// Whole is the line as it was written.
	Whole string
	// Err is a failure.Input if this line cannot be read. It does not give the
	// line's number, and later lines are still read.
	Err error
}

// A Reader streams the lines of a file. It yields each line as soon as it has
// ended, so it can serve a pipe or a terminal.
type Reader struct {
	source   io.Reader
	text     *bufio.Reader // source as UTF-8; nil until the first read
	line     []byte
	ahead    []Line // read, and not yet yielded
	number   int
	afterCR  bool // so that a following LF ends no second line
	overlong bool // the rest of the last line is still to be skipped
	err      error
}

// NewReader returns a Reader of source.
func NewReader(source io.Reader) *Reader { return &Reader{source: source} }

// Lines yields the lines that are neither blank nor only a comment. A comment
// runs from a # that starts the line or follows a space, outside quotes. A
// spreadsheet's empty row, such as ",,", is blank. Check Err afterwards.
func (r *Reader) Lines() iter.Seq[Line] { return r.items(1) }

// Records is Lines for CSV: a line goes on while a quoted cell is open.
func (r *Reader) Records() iter.Seq[Line] { return r.items(maxRecordLines) }

func (r *Reader) items(maxLines int) iter.Seq[Line] {
	return func(yield func(Line) bool) {
		if r.text == nil && r.err == nil {
			r.text, r.err = decodePromptly(r.source)
		}
		for r.readAhead(1) {
			line, count := r.record(maxLines)
			r.ahead = slices.Delete(r.ahead, 0, count)
			if (line.Text != "" || line.Err != nil) && !yield(line) {
				return
			}
		}
	}
}

// readAhead reports whether so many lines are left.
func (r *Reader) readAhead(count int) bool {
	for len(r.ahead) < count && r.err == nil {
		line := r.next()
		if r.Err() == nil { // a line cut short by a failed read could pass for a whole one
			r.ahead = append(r.ahead, line)
		}
	}
	return len(r.ahead) >= count
}

// wellQuoted matches cells whose quotes stand only where CSV puts them.
var wellQuoted = regexp.MustCompile(`^(?:(?:[^"]*[,;\t|])? *"(?:[^"]|"")*" *(?:[,;\t|]|$))*[^"]*$`)

func oddQuotes(text string) bool { return strings.Count(text, `"`)%2 == 1 }

// record joins the lines that a quoted cell spans, and counts them. A stray quote
// leaves its line alone, so that it hides no later one.
func (r *Reader) record(maxLines int) (Line, int) {
	first := r.ahead[0]
	whole := first.Whole
	if !oddQuotes(first.Text) || !wellQuoted.MatchString(first.Text+`"`) {
		return first, 1
	}
	for count := 2; count <= maxLines && len(whole) <= MaxLineBytes && r.readAhead(count); count++ {
		more := r.ahead[count-1].Whole
		whole += "\n" + more
		if !oddQuotes(more) {
			continue
		}
		if joined := newLine(first.Number, whole); wellQuoted.MatchString(joined.Text) {
			return joined, count
		}
		break
	}
	return first, 1
}

// Err returns the error that ended Lines before the end of the file.
func (r *Reader) Err() error {
	if errors.Is(r.err, io.EOF) {
		return nil
	}
	return r.err
}

func (r *Reader) next() Line {
	if r.overlong && !r.scan(maxSkipBytes, func([]byte) {}) {
		r.err = failure.Input("line %d does not end within %d MiB: this is not a text file", r.number, maxSkipBytes>>20)
	}
	if r.err != nil {
		return Line{}
	}
	r.number++
	r.line = r.line[:0]
	r.overlong = !r.scan(MaxLineBytes, func(part []byte) { r.line = append(r.line, part...) })
	if r.number == 1 {
		r.err = cmp.Or(refuseBinary(r.line), r.err)
	}
	if r.overlong {
		return Line{Number: r.number, Err: failure.Input("the line is longer than the limit of %d MiB", MaxLineBytes>>20)}
	}
	return newLine(r.number, strings.ToValidUTF8(string(r.line), string(utf8.RuneError)))
}

func newLine(number int, whole string) Line {
	if strings.Contains(whole, "#") {
		if match := spreadsheetError.FindStringSubmatch(whole); match != nil {
			return Line{Number: number, Text: match[1], Whole: whole, Err: failure.Input("the line holds the spreadsheet error %s", match[1])}
		}
	}
	text := content(whole)
	return Line{Number: number, Text: text, Whole: whole, Err: checkCharacters(text)}
}

// scan passes the rest of the current line to keep. It stops and reports false
// once the line is known to have more than limit bytes.
func (r *Reader) scan(limit int, keep func([]byte)) bool {
	for {
		_, r.err = r.text.Peek(1)
		if r.err != nil {
			return true
		}
		// Neither Peek nor Discard can fail within the buffered bytes.
		part, _ := r.text.Peek(r.text.Buffered())
		skip := r.afterCR && part[0] == '\n'
		r.afterCR = false
		if skip {
			_, _ = r.text.Discard(1)
			continue
		}
		length := bytes.IndexAny(part, "\r\n")
		ended := length >= 0
		if !ended {
			length = len(part)
		}
		limit -= length
		if limit < 0 {
			return false
		}
		keep(part[:length])
		if ended {
			r.afterCR = part[length] == '\r'
			_, _ = r.text.Discard(length + 1)
			return true
		}
		_, _ = r.text.Discard(length)
	}
}

// spreadsheetError matches a failed cell that would pass for the start of a comment.
var spreadsheetError = regexp.MustCompile(`^(?:[^#]*\s|"?)(#(?:N/A|DIV/0!|VALUE!|REF!|NAME\?|NUM!|NULL!))`)

// content returns a line without its comment and padding.
func content(line string) string {
	line = strings.TrimFunc(line, isPadding)
	if strings.HasPrefix(line, `"#`) { // a comment that a spreadsheet has quoted
		return ""
	}
	previous, quoted := ' ', false
	for offset, r := range line {
		quoted = quoted != (r == '"')
		if r == '#' && !quoted && unicode.IsSpace(previous) {
			line = strings.TrimFunc(line[:offset], isPadding)
			break
		}
		previous = r
	}
	if strings.Trim(line, ",;\t \"") == "" {
		return ""
	}
	return line
}

func isPadding(r rune) bool {
	const byteOrderMark, zeroWidthSpace, dosEndOfFile = '\ufeff', '\u200b', '\x1a'
	return unicode.IsSpace(r) || r == byteOrderMark || r == zeroWidthSpace || r == dosEndOfFile
}

func checkCharacters(text string) error {
	const lineSeparator, paragraphSeparator = '\u2028', '\u2029'
	for _, r := range text {
		switch {
		case r == 0:
			return failure.Input("the line holds the control character %U; save the file as UTF-8", r)
		case unicode.IsControl(r) && r != '\t' && r != '\n', r == lineSeparator, r == paragraphSeparator:
			return failure.Input("the line holds the control character %U", r)
		}
	}
	return nil
}
