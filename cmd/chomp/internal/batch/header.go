package batch

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
	"github.com/chomp-cluster/chomp/internal/text/textfile"
)

// delimiters are tried in this order. A space stands for any run of white space.
const delimiters = "\t;,| "

// A header says which cells of the lines below it hold the position.
type header struct {
	delimiter rune
	width     int
	kind      headerKind
	columns   []int
	baseCols  int
	chosen    bool // by --columns
}

type headerKind int

const (
	oneCell       headerKind = iota // position, or board
	twoSides                        // rows and cols
	cellPerRow                      // row1, row2, ...
	cellPerNumber                   // a, b, c or --columns, which follow --notation
	cellPerHeight                   // r1c1, r1c2, ... over a base of baseCols
)

const askForColumns = "name the columns that hold row lengths with --columns, or call them row1, row2 and so on"

var rowName = regexp.MustCompile(`^r(?:ow)?[ _]?(\d{1,7})$`)

// readHeader returns nil for a line that names no columns that hold a position. If
// any are chosen, it looks only for those.
func readHeader(line textfile.Line, chosen []string) (*header, error) {
	for _, delimiter := range delimiters {
		names, err := split(line.Text, delimiter)
		if err != nil || len(names) == 0 {
			continue
		}
		if delimiter == '\t' && len(names) > 1 {
			names = append(make([]string, leadingTabs(line)), names...)
		}
		for i, name := range names {
			names[i] = plainName(name)
		}
		h := &header{delimiter: delimiter, width: len(names), chosen: chosen != nil}
		if h.chosen {
			err = h.chooseColumns(names, chosen)
		} else {
			err = h.findColumns(names)
		}
		// Between spaces, one of the names could as well be a word of a title.
		if err != nil || h.columns != nil && (delimiter != ' ' || h.chosen || len(h.columns) == h.width) {
			return h, err
		}
	}
	return nil, nil
}

func plainName(name string) string { return strings.ToLower(strings.Join(strings.Fields(name), " ")) }

// leadingTabs counts the empty cells that were trimmed from the start of a line.
func leadingTabs(line textfile.Line) int {
	whole := strings.TrimPrefix(line.Whole, "\ufeff")
	return len(whole) - len(strings.TrimLeft(whole, "\t"))
}

// namesIn returns the cells of a line that could be a header, and what parts them.
func namesIn(text string) (names []string, delimiter rune) {
	for _, delimiter := range "\t;," {
		cells, _ := split(text, delimiter) // a stray quote gives too few
		if len(slices.DeleteFunc(slices.Clone(cells), func(cell string) bool { return cell == "" })) > 1 {
			return cells, delimiter
		}
	}
	return nil, 0
}

// heads reports whether a line of words is a header of the data below it, and not
// a title. Prose has a space after its commas, and is too wordy or has too few.
func heads(words, data string) bool {
	const mostWordsInAName = 3
	names, delimiter := namesIn(words)
	shared := strings.ContainsRune(data, delimiter)
	if delimiter == '\t' || !strings.Contains(words, string(delimiter)+" ") {
		return shared || strings.Trim(data, "0123456789") == ""
	}
	cells, _ := split(data, delimiter) // a stray quote is reported with its line
	wordy := slices.ContainsFunc(names, func(name string) bool { return len(strings.Fields(name)) > mostWordsInAName })
	return shared && !wordy && len(cells) <= len(names)
}

func (h *header) chooseColumns(names, chosen []string) error {
	var columns []int
	for _, name := range chosen {
		column := slices.Index(names, plainName(name))
		if column < 0 {
			return nil
		}
		if slices.Contains(columns, column) || slices.Contains(names[column+1:], names[column]) {
			return fmt.Errorf("%s stands twice in the header or in --columns", notation.Quote(name))
		}
		columns = append(columns, column)
	}
	h.kind, h.columns = cellPerNumber, columns
	if len(columns) == 1 {
		h.kind = oneCell
	}
	return nil
}

func (h *header) findColumns(names []string) error {
	find := func(wanted ...string) int {
		return slices.IndexFunc(names, func(name string) bool { return slices.Contains(wanted, name) })
	}
	position, board, rows, cols := find("position"), find("board"), find("rows"), find("cols", "columns")
	switch sides := rows >= 0 && cols >= 0; {
	case position >= 0:
		h.kind, h.columns = oneCell, []int{position}
	case (sides || board >= 0) && slices.ContainsFunc(names, rowName.MatchString):
		return errors.New("the header has both a board and rows; " + askForColumns)
	case sides:
		h.kind, h.columns = twoSides, []int{rows, cols}
	case board >= 0:
		h.kind, h.columns = oneCell, []int{board}
	case find(heightName(0, 0)) >= 0:
		return h.findHeightColumns(names)
	case areLetters(names) && h.delimiter != ' ':
		return h.chooseColumns(names, names)
	default:
		return h.findRowColumns(names)
	}
	return nil
}

// areLetters accepts names such as a,b,c or x,y,z, but no n: m,n is usually a board.
func areLetters(names []string) bool {
	for i, name := range names {
		if len(name) != 1 || name < "a" || name > "z" || name == "n" || int(name[0]-names[0][0]) != i {
			return false
		}
	}
	return len(names) > 1
}

func (h *header) findRowColumns(names []string) error {
	columnOf, found := map[int]int{}, 0
	for column, name := range names {
		if match := rowName.FindStringSubmatch(name); match != nil {
			row, _ := strconv.Atoi(match[1]) // it is a few digits
			columnOf[row], found = column, found+1
		}
	}
	first := 1
	if _, fromZero := columnOf[0]; fromZero {
		first = 0
	}
	for row := first; row < first+found; row++ {
		column, present := columnOf[row]
		if !present {
			return fmt.Errorf("the header has %s, but none for row%d; %s", notation.Plural(uint64(found), "row column"), row, askForColumns)
		}
		h.kind, h.columns = cellPerRow, append(h.columns, column)
	}
	return nil
}

func heightName(row, col int) string { return fmt.Sprintf("r%dc%d", row+1, col+1) }

var anyHeightName = regexp.MustCompile(`^r\d+c\d+$`)

// findHeightColumns takes what export writes in three dimensions.
func (h *header) findHeightColumns(names []string) error {
	for slices.Contains(names, heightName(0, h.baseCols)) {
		h.baseCols++
	}
	heights := len(slices.DeleteFunc(slices.Clone(names), func(name string) bool { return !anyHeightName.MatchString(name) }))
	for place := 0; place < heights || place%h.baseCols > 0; place++ {
		name := heightName(place/h.baseCols, place%h.baseCols)
		if !slices.Contains(names, name) {
			return fmt.Errorf("the header has heights over a base, but none called %s", name)
		}
		h.columns = append(h.columns, slices.Index(names, name))
	}
	h.kind = cellPerHeight
	return nil
}

// cells returns the cells of a line of data.
func (h *header) cells(line textfile.Line) ([]string, error) {
	cells, err := split(line.Text, h.delimiter)
	if h.delimiter == '\t' {
		cells = append(make([]string, leadingTabs(line)), cells...)
	}
	// A # in a column that is not read starts no comment, or it would hide the next.
	if last := len(cells) - 1; last < slices.Max(h.columns) && !slices.Contains(h.columns, last) {
		cells, err = split(line.Whole, h.delimiter)
	}
	if err != nil {
		return nil, failure.Input("%s: a quote is out of place", notation.Quote(line.Text))
	}
	if len(cells) > h.width {
		return nil, failure.Input("%s has %d cells, and the header has %d", notation.Quote(line.Text), len(cells), h.width)
	}
	return cells, nil
}

func (h *header) position(line textfile.Line, style notation.Style) (lattice.Position, error) {
	text := line.Text
	lettered := h.kind == cellPerNumber && !h.chosen
	if h.width == 1 && h.kind == oneCell || lettered && !strings.ContainsRune(line.Whole, h.delimiter) {
		return readAlone(text, style)
	}
	cells, err := h.cells(line)
	if err != nil {
		return nil, err
	}
	picked := make([]string, len(h.columns))
	for i, column := range h.columns {
		if column < len(cells) {
			picked[i] = wholeNumbers(cells[column])
		}
		if err := textfile.CheckText(picked[i]); err != nil {
			return nil, failure.Input("column %d: %v", column+1, err)
		}
		// Joined to the others, "1,200" would pass for two rows.
		// With the tallest first, a blank would change the height of each before it.
		if h.kind != oneCell && picked[i] != "" || h.kind == cellPerNumber && style == notation.CountsTallestFirst {
			if _, err := notation.ParseNumber(picked[i], lattice.MaxSide); err != nil {
				return nil, failure.Input("column %d: %v", column+1, err)
			}
		}
	}
	switch h.kind {
	case twoSides:
		return readSides(picked[0], picked[1])
	case cellPerHeight:
		var rows []string
		for row := range slices.Chunk(picked, h.baseCols) {
			rows = append(rows, cmp.Or(strings.TrimRight(strings.Join(row, ","), ","), "0"))
		}
		return notation.ParseHeights(strings.Join(rows, "/"))
	case cellPerRow:
		return notation.ParsePosition(strings.Join(picked, ","), notation.Rows)
	case cellPerNumber:
		return notation.ParsePosition(strings.Join(picked, ","), style)
	}
	if !h.chosen && h.columns[0] == 0 && len(cells) > 1 && strings.Trim(text, "0123456789 "+string(h.delimiter)) == "" && !strings.Contains(picked[0], " ") {
		return nil, failure.Input("%s could be one position or several cells; put the position in quotes", notation.Quote(text))
	}
	return readCell(picked[0], style)
}

// split returns the cells of a line, without their padding or the empty ones at its end.
func split(text string, delimiter rune) (cells []string, err error) {
	switch {
	case delimiter == ' ':
		cells = strings.Fields(text)
	case !strings.Contains(text, `"`):
		cells = strings.Split(text, string(delimiter))
	default:
		reader := csv.NewReader(strings.NewReader(text))
		reader.Comma, reader.TrimLeadingSpace = delimiter, delimiter != '\t'
		cells, err = reader.Read()
	}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	return cells, err
}
