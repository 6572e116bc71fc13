package batch

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/games/grundy"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/query"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

// maxEchoBytes is how much of a bad line its JSON object repeats.
const maxEchoBytes = 1000

// A Printer answers one list of items, as text or JSON.
type Printer struct {
	Database  query.Answerer  // may be nil with Lengths, which answers by itself
	Grundy    *grundy.Options // if set, Grundy values are given in place of answers
	JSON      bool
	WholeGame bool   // play each position out
	Lengths   bool   // find how long best play lasts
	Memory    uint64 // for lengths
	Out       io.Writer
	Messages  io.Writer

	solving sync.Mutex // for lengths, so that batches do not multiply the memory

	answered, failed int
	worst            error
	buffer           bytes.Buffer

	gridWidth              int // of the last item, if it could be a line of a grid
	notedDigits, notedGrid bool
}

// A reply is what is printed for an item.
type reply struct {
	Item
	text []byte
}

// Print answers positions that were given one by one. Its error is the gravest of
// theirs, and the others go to Messages.
func (p *Printer) Print(ctx context.Context, items iter.Seq[Item]) error {
	if err := p.run(ctx, items); err != nil {
		return err
	}
	return p.worst
}

// PrintFile answers a file. Its error sums up the bad lines, and is of the gravest
// kind among them.
func (p *Printer) PrintFile(ctx context.Context, file *Reader) error {
	if err := p.run(ctx, file.Items()); err != nil {
		return err
	}
	switch {
	case file.Err() != nil:
		return file.Err()
	case p.failed > 0:
		return failure.Mark(p.worst, fmt.Errorf("no answer for %s of %s", notation.Count(uint64(p.failed)), notation.Plural(uint64(p.failed+p.answered), "line")))
	case p.answered == 0 && file.header == nil:
		return failure.Input("it holds no position")
	}
	return nil
}

func (p *Printer) run(ctx context.Context, items iter.Seq[Item]) error {
	if p.Grundy == nil {
		return Run(ctx, items, p.answer, p.emit)
	}
	// One search serves them all, so it waits for the last.
	var all []Item
	pass := func(_ context.Context, batch []Item) ([]Item, error) { return batch, nil }
	err := Run(ctx, items, pass, func(batch []Item) error {
		all = append(all, batch...)
		return nil
	})
	if err != nil {
		return err
	}
	replies, err := p.answer(ctx, all)
	if err != nil {
		return err
	}
	return p.emit(replies)
}

func (p *Printer) answer(ctx context.Context, items []Item) ([]reply, error) {
	var positions []lattice.Position
	for _, item := range items {
		if item.Err == nil && !item.Title {
			positions = append(positions, item.Position)
		}
	}
	responses, err := p.respond(ctx, positions)
	if err != nil {
		return nil, err
	}
	replies := make([]reply, len(items))
	for i, item := range items {
		replies[i].Item = item
		if item.Err != nil || item.Title {
			continue
		}
		replies[i].Err = responses[0].err
		replies[i].text = responses[0].text
		responses = responses[1:]
	}
	return replies, ctx.Err()
}

// A response is what to print for a position, or why there is nothing.
type response struct {
	text []byte
	err  error
}

func (p *Printer) respond(ctx context.Context, positions []lattice.Position) ([]response, error) {
	if p.Grundy != nil {
		return p.grundyValues(ctx, positions)
	}
	findings, err := p.find(ctx, positions)
	if err != nil {
		return nil, err
	}
	responses := make([]response, len(findings))
	for i, found := range findings {
		responses[i].err = found.Err
		if found.Err == nil {
			responses[i].text = p.render(found)
		}
	}
	return responses, nil
}

func (p *Printer) render(answer finding) []byte {
	if p.JSON {
		return answer.jsonLine()
	}
	var text bytes.Buffer
	position := answer.Position
	if answer.Outcome == query.P {
		fmt.Fprintf(&text, "%s is P: the player to move loses.\n", notation.Format(position))
	} else {
		fmt.Fprintf(&text, "%s is N: the player to move wins, with %s:\n", notation.Format(position), notation.Plural(uint64(len(answer.WinningMoves)), "winning move"))
	}
	for i, move := range answer.WinningMoves {
		fmt.Fprintf(&text, "  %s", notation.Describe(position, move))
		if answer.Length != nil {
			fmt.Fprintf(&text, "; wins in %s", plies(answer.wins[i].Plies))
		}
		text.WriteString("\n")
	}
	if answer.Length != nil {
		fmt.Fprintf(&text, "With the shortest win and the longest defence it lasts %s, without the poison's bite.\n", plies(*answer.Length))
	}
	text.WriteString("\n")
	notation.Draw(&text, position, answer.WinningMoves)
	switch {
	case p.WholeGame && p.Lengths:
		text.WriteString("\nA best line:\n")
	case p.WholeGame:
		text.WriteString("\nOne game, in which the winner takes its first winning bite and the loser eats one cell:\n")
	}
	for turn, move := range answer.Line {
		fmt.Fprintf(&text, "%4d. %-6s %s\n", turn+1, []string{"first", "second"}[turn%2], notation.Describe(position, move))
		position = position.Bite(move)
	}
	return text.Bytes()
}

func plies(count int) string {
	if count == 1 {
		return "1 ply"
	}
	return notation.Count(uint64(count)) + " plies"
}

func jsonLine(object any) []byte {
	text, _ := json.Marshal(object) // it holds only numbers and strings
	return append(text, '\n')
}

func (p *Printer) emit(replies []reply) error {
	for _, r := range replies {
		if r.Err == nil && !r.Title {
			p.answered++
			if p.answered > 1 && !p.JSON {
				p.buffer.WriteString("\n")
			}
			p.buffer.Write(r.text)
			p.note(r.Item)
			continue
		}
		// Flushed first, so that a terminal shows the two streams in the file's order.
		if err := p.flush(); err != nil {
			return err
		}
		if r.Title {
			fmt.Fprintf(p.Messages, "line %d: skipping the title %s\n", r.Line, notation.Quote(r.Input))
		} else {
			p.report(r.Item)
		}
	}
	return p.flush()
}

// note says, once for each, how a digit string or a grid of zeros and ones was read.
func (p *Printer) note(item Item) {
	above := p.gridWidth
	p.gridWidth = 0
	if item.Position[0] == 1 && strings.Trim(item.Input, "01 \t,;\"[]") == "" {
		p.gridWidth = len(item.Position)
	}
	text := notation.DigitsNote(item.Input, item.Position)
	switch {
	case text != "" && !p.notedDigits:
		p.notedDigits = true
	case above > 1 && 0 < p.gridWidth && p.gridWidth <= above && !p.notedGrid:
		p.notedGrid = true
		text = "each line of zeros and ones is read as a position of its own; for one grid, write its row lengths, as in 3,2,1"
	default:
		return
	}
	if item.Line > 0 {
		text = fmt.Sprintf("line %d: %s", item.Line, text)
	}
	fmt.Fprintln(p.Messages, "note:", text)
}

func (p *Printer) report(item Item) {
	p.failed++
	lesser := item.Err
	if gravity(item.Err) >= gravity(p.worst) {
		lesser, p.worst = p.worst, item.Err
	}
	if item.Line == 0 {
		if lesser != nil {
			fmt.Fprintln(p.Messages, "chomp:", lesser)
		}
		return
	}
	fmt.Fprintf(p.Messages, "line %d: %v\n", item.Line, item.Err)
	if p.JSON {
		p.buffer.Write(jsonLine(struct {
			Line  int    `json:"line_number"`
			Input string `json:"input"`
			Error string `json:"error"`
		}{item.Line, strings.ToValidUTF8(item.Input[:min(len(item.Input), maxEchoBytes)], ""), item.Err.Error()}))
	}
}

func gravity(err error) int {
	if err == nil {
		return 0
	}
	kinds := []error{failure.ErrNotSolved, failure.ErrInput, failure.ErrDamaged}
	if i := slices.IndexFunc(kinds, func(kind error) bool { return errors.Is(err, kind) }); i >= 0 {
		return i + 1
	}
	return len(kinds) // a failure of no kind, such as a lost server
}

func (p *Printer) flush() error {
	if _, err := p.buffer.WriteTo(p.Out); err != nil {
		return fmt.Errorf("writing the result: %w", err)
	}
	return nil
}
