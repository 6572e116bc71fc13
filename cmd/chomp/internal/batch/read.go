// Package batch answers a file of positions as it streams in, on every core and in
// the file's order.
package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
	"github.com/chomp-cluster/chomp/internal/text/textfile"
)

// An Item is one line of a file that should hold a position.
type Item struct {
	Line     int
	Input    string
	Position lattice.Position
	Err      error // why there is no Position
	// Title says that the line was taken for a title, and needs no answer.
	Title bool
}

// A Reader reads one position a line: alone, in the columns that a header names,
// or as a JSON object.
type Reader struct {
	text    *textfile.Reader
	style   notation.Style
	columns []string
	header  *header
	held    *Item // a title or a header, as the next position will show
	begun   bool  // titles come only before this
	err     error
}

// NewReader returns a Reader of source. If columns are named, a header must have them.
func NewReader(source io.Reader, style notation.Style, columns ...string) *Reader {
	return &Reader{text: textfile.NewReader(source), style: style, columns: columns}
}

// Err returns what ended Items before the end of the file.
func (r *Reader) Err() error { return errors.Join(r.err, r.text.Err()) }

var (
	jsonObject = regexp.MustCompile(`^\{\s*"[^"]*"\s*:`)
	// The later lines of such JSON would each pass for a position of one row.
	unclosedJSON = regexp.MustCompile(`^(.*:)?[\s\[{]*[\[{]$`)
)

// Items yields each line but blanks, comments and headers. Check Err afterwards.
func (r *Reader) Items() iter.Seq[Item] {
	return func(yield func(Item) bool) {
		release := func() bool {
			held := r.held
			r.held = nil
			return held == nil || yield(*held)
		}
		for line := range r.text.Records() {
			item, skip := r.read(line)
			switch {
			case r.err != nil:
				r.err = failure.Input("line %d: %v", line.Number, r.err)
				return
			case skip:
				continue
			case item.Title && r.columns == nil && hasNames(item.Input):
				if !release() {
					return
				}
				r.held = new(item)
				continue
			case item.Title:
			case r.held != nil && r.header == nil && heads(r.held.Input, item.Input):
				r.err = failure.Input("line %d: the header %s does not say which columns are rows; %s (for boards, call them rows and cols; for a title, start it with #)", r.held.Line, notation.Quote(r.held.Input), askForColumns)
				return
			default:
				r.begun = true
				if !release() {
					return
				}
			}
			if !yield(item) {
				return
			}
		}
		release()
	}
}

func hasNames(text string) bool {
	names, _ := namesIn(text)
	return names != nil
}

func (r *Reader) read(line textfile.Line) (item Item, skip bool) {
	item, text := Item{Line: line.Number, Input: line.Text, Err: line.Err}, line.Text
	awaitsColumns := r.columns != nil && r.header == nil
	switch {
	case line.Err != nil:
		return item, false
	case strings.HasPrefix(text, "```"): // pasted from Markdown
		return item, true
	case strings.ContainsAny(text[len(text)-1:], "[{") && unclosedJSON.MatchString(text):
		r.err = errors.New("this JSON runs over several lines; write one object a line, as jq -c does")
		return item, false
	case r.columns == nil && jsonObject.MatchString(text):
		item.Position, item.Err = readJSON(text, r.style)
		return item, false
	case r.header != nil:
		item.Position, item.Err = r.header.position(line, r.style)
	default:
		item.Position, item.Err = readAlone(text, r.style)
	}
	if !awaitsColumns && (item.Err == nil || !isWords(text)) {
		return item, false
	}
	atTop := !r.begun && r.header == nil
	found, err := readHeader(line, r.columns)
	// Further down, a,b is a bad line, unless it repeats such a header.
	if err != nil || found != nil && (atTop || found.kind != cellPerNumber || r.header != nil && r.header.kind == cellPerNumber) {
		r.header, r.err = found, err
		return item, true
	}
	if awaitsColumns && !isWords(text) {
		r.err = fmt.Errorf("no header above it has all of --columns %s", notation.Quote(strings.Join(r.columns, ",")))
	}
	if atTop {
		item.Title, item.Err = true, nil
	}
	return item, false
}

// isWords tells a title or a header from a mistyped position, which starts with a
// digit or has a cell that is a number.
func isWords(text string) bool {
	first := strings.IndexFunc(text, func(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) })
	if first < 0 {
		return textfile.CheckText(text) != nil // such as Cyrillic in a code page
	}
	if '0' <= text[first] && text[first] <= '9' {
		return false
	}
	for cell := range strings.FieldsFuncSeq(text, func(r rune) bool { return strings.ContainsRune(",;\t+", r) }) {
		cell = strings.Trim(cell, `" `)
		if cell != "" && strings.Trim(cell, "0123456789") == "" {
			return false
		}
	}
	return true
}

// readAlone reads a line that holds a position and nothing else, though a
// spreadsheet may have quoted it, or each of its numbers.
func readAlone(text string, style notation.Style) (lattice.Position, error) {
	text = wholeNumbers(text)
	if strings.HasPrefix(text, `"`) {
		for _, delimiter := range delimiters {
			cells, err := split(text, delimiter)
			if joined := strings.Join(cells, ""); err == nil && (len(cells) == 1 || strings.Trim(joined, "0123456789") == "") {
				return readCell(strings.Join(cells, ","), style)
			}
		}
	}
	return readCell(text, style)
}

func readCell(text string, style notation.Style) (lattice.Position, error) {
	if err := textfile.CheckText(text); err != nil {
		return nil, err
	}
	if strings.Contains(text, "\n") {
		return nil, failure.Input("%s could be one position or several; write each on one line", notation.Quote(text))
	}
	return notation.ParseEither(text, style)
}

// readJSON reads what query, export, openings and hunt print. A list there is
// always row lengths.
func readJSON(text string, style notation.Style) (lattice.Position, error) {
	var object struct{ Position, Sides, Rows, Cols json.RawMessage }
	if err := json.Unmarshal([]byte(text), &object); err != nil {
		return nil, failure.Input("it is not one JSON object: %s", failure.Printable(err.Error()))
	}
	if err := textfile.CheckText(string(slices.Concat(object.Position, object.Rows, object.Cols))); err != nil {
		return nil, err
	}
	var written string
	var lengths []json.Number
	var heights [][]json.RawMessage
	switch {
	case object.Position == nil && object.Sides != nil:
		return notation.ParseEither(strings.ReplaceAll(string(object.Sides), ",", "x"), notation.Rows)
	case object.Position == nil && (object.Rows == nil || object.Cols == nil):
		return nil, failure.Input(`the object has neither "position" nor "rows" and "cols"`)
	case object.Position == nil:
		return readSides(wholeNumbers(strings.Trim(string(object.Rows), `"`)), wholeNumbers(strings.Trim(string(object.Cols), `"`)))
	case json.Unmarshal(object.Position, &written) == nil:
		return notation.ParseEither(written, style)
	case json.Unmarshal(object.Position, &lengths) == nil && !slices.Contains(lengths, ""):
		rows := make([]string, len(lengths))
		for i, length := range lengths {
			rows[i] = wholeNumbers(length.String())
		}
		return notation.ParsePosition(strings.Join(rows, ","), notation.Rows)
	case json.Unmarshal(object.Position, &heights) == nil && len(heights) > 0:
		return notation.ParseHeights(wholeNumbers(string(object.Position)))
	default:
		return nil, failure.Input("position %s: it is not a list of numbers", notation.Quote(string(object.Position)))
	}
}

func readSides(rows, cols string) (lattice.Position, error) {
	board, err := notation.ParseBoard(rows + "x" + cols)
	if err == nil && !board.HasRows() {
		return nil, failure.Input("rows and cols must each be one number")
	}
	return board.Position(), err
}

var zeroFraction = regexp.MustCompile(`(\d)\.00?\b`)

// wholeNumbers drops the .0 that data frames write in a column that has blanks. It
// leaves .000, which may be thousands.
func wholeNumbers(text string) string {
	if !strings.Contains(text, ".") {
		return text
	}
	return zeroFraction.ReplaceAllString(text, "$1")
}
