package poset

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/text/notation"
	"github.com/chomp-cluster/chomp/internal/text/textfile"
)

const (
	maxRelations  = 1_000_000
	maxNameLength = 100 // in characters
	lineHint      = "write a < b, or one lone element, and start a title or comment with #"
)

// Read reads a poset, with its elements sorted by name. Each line is a chain
// such as "a < b < c" or "c > a", or one lone element. The names are safe to print.
//
// Any word is a name, so a line in another format could pass for a lone element
// and change the game. Read refuses whatever might be such a line.
func Read(source io.Reader) (*Poset[string], error) {
	read := relations{above: map[string][]string{}}
	reader := textfile.NewReader(source)
	var first textfile.Line
	for line := range reader.Lines() {
		err := cmp.Or(line.Err, textfile.CheckText(line.Text))
		if err == nil {
			err = read.addLine(line.Text)
		}
		if err != nil {
			return nil, failure.Input("line %d: %v", line.Number, err)
		}
		if first.Number == 0 {
			first = line
		}
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	if len(read.above) == 0 {
		return nil, failure.Input("the poset has no elements; write lines such as a < b")
	}
	if read.mayBeTitle(first.Text) {
		return nil, failure.Input("line %d: %s may be a title or a count: if so, start it with #; if it is an element, write '%s'",
			first.Number, notation.Quote(first.Text), read.firstName)
	}
	return read.poset()
}

// mayBeTitle reports whether the first line adds an element that no other line names.
// Double quotes prove nothing, since a spreadsheet adds them.
func (r *relations) mayBeTitle(firstLine string) bool {
	lone := !strings.ContainsAny(firstLine, "<>")
	declared := strings.HasPrefix(trimCells(firstLine), "'")
	return lone && !declared && r.firstMentions == 1 && len(r.above) > 1
}

type relations struct {
	above map[string][]string // has a key for every element
	count int

	firstName     string
	firstMentions int
}

// arrow matches what would otherwise read as a name with a dash beside a sign.
var arrow = regexp.MustCompile(`->|<-(\D|$)`)

func (r *relations) addLine(text string) error {
	if arrow.MatchString(text) {
		return fmt.Errorf("%s has an arrow, which could point either way; %s", notation.Quote(text), lineHint)
	}
	rest := unquoteCell(norm.NFC.String(text))
	var previous string
	for sign := byte(0); ; {
		end := strings.IndexAny(rest, "<>")
		if end < 0 {
			end = len(rest)
		}
		name, err := parseName(rest[:end])
		if err != nil {
			return fmt.Errorf("%s: %w; %s", notation.Quote(text), err, lineHint)
		}
		if err := r.add(previous, sign, name); err != nil || end == len(rest) {
			return err
		}
		previous, sign, rest = name, rest[end], rest[end+1:]
	}
}

// add records an element, and its relation to the previous one if there is a sign.
func (r *relations) add(previous string, sign byte, name string) error {
	r.firstName = cmp.Or(r.firstName, name)
	if name == r.firstName {
		r.firstMentions++
	}
	if _, known := r.above[name]; !known {
		if len(r.above) == MaxElements {
			return fmt.Errorf("the poset has more elements than the limit of %s", notation.Count(MaxElements))
		}
		r.above[name] = nil
	}
	switch sign {
	case '<':
		r.above[previous] = append(r.above[previous], name)
	case '>':
		r.above[name] = append(r.above[name], previous)
	default:
		return nil
	}
	r.count++
	if r.count > maxRelations {
		return fmt.Errorf("the poset has more relations than the limit of %s", notation.Count(maxRelations))
	}
	return nil
}

func (r *relations) poset() (*Poset[string], error) {
	p := &Poset[string]{Elements: slices.Sorted(maps.Keys(r.above)), above: make([][]int, len(r.above))}
	for e, name := range p.Elements {
		for _, upper := range r.above[name] {
			index, _ := slices.BinarySearch(p.Elements, upper)
			p.above[e] = append(p.above[e], index)
		}
	}
	if cycle := findCycle(p.above); cycle != nil {
		return nil, cycleError(p.Elements, cycle)
	}
	return p, nil
}

// trimCells removes space and the separators of a spreadsheet's cells.
func trimCells(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) })
}

// unquoteCell undoes a spreadsheet's quoting of a whole relation, or of a sign.
func unquoteCell(text string) string {
	text = quotedSigns.Replace(trimCells(text))
	if inner, ok := cutAround(text, `"`, `"`); ok && strings.ContainsAny(inner, "<>") && !strings.Contains(strings.ReplaceAll(inner, `""`, ""), `"`) {
		return strings.ReplaceAll(inner, `""`, `"`)
	}
	return text
}

var quotedSigns = strings.NewReplacer(`,"<",`, "<", `;"<";`, "<", "\t\"<\"\t", "<", `,">",`, ">", `;">";`, ">", "\t\">\"\t", ">")

func cutAround(text, opening, closing string) (string, bool) {
	rest, opens := strings.CutPrefix(text, opening)
	inner, closes := strings.CutSuffix(rest, closing)
	return inner, opens && closes
}

// parseName reads a word, which may hold brackets as in (1,2) or {a,b}, or any
// text in quotes.
func parseName(text string) (string, error) {
	name, quoted := trimCells(text), false
	for _, quotes := range [][2]string{{`"`, `"`}, {"'", "'"}, {"“", "”"}} {
		if inner, ok := cutAround(name, quotes[0], quotes[1]); ok && !strings.Contains(inner, quotes[1]) {
			name, quoted = strings.Join(strings.Fields(inner), " "), true
			break
		}
	}
	if name == "" {
		return "", errors.New("a name is missing")
	}
	if utf8.RuneCountInString(name) > maxNameLength {
		return "", fmt.Errorf("a name is longer than the limit of %d characters", maxNameLength)
	}
	for _, r := range name {
		if !unicode.IsGraphic(r) && !unicode.IsSpace(r) {
			return "", fmt.Errorf("a name holds the invisible character %U", r)
		}
	}
	if quoted {
		return name, nil
	}
	return parseBareName(name)
}

func parseBareName(name string) (string, error) {
	depth := 0
	for offset, r := range name {
		switch {
		case strings.ContainsRune("([{", r):
			depth++
		case strings.ContainsRune(")]}", r) && depth > 0:
			depth--
		case depth > 0 && r != '"':
		case unicode.In(r, unicode.Letter, unicode.Mark, unicode.Number), strings.ContainsRune("_.+-*/^×∅∞⊥⊤", r):
		case offset > 0 && strings.ContainsRune("'’′", r):
		default:
			return "", fmt.Errorf("a name needs quotes to hold %q", r)
		}
	}
	if depth > 0 {
		return "", errors.New("a bracket is not closed")
	}
	// (1, 2) and (1,2) are one element.
	return spacedPunctuation.ReplaceAllString(strings.Join(strings.Fields(name), " "), "$1"), nil
}

var spacedPunctuation = regexp.MustCompile(` ?([,;()\[\]{}]) ?`)
