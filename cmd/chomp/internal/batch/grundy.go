package batch

import (
	"bytes"
	"context"
	"fmt"

	"github.com/chomp-cluster/chomp/internal/games/grundy"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

func (p *Printer) grundyValues(ctx context.Context, positions []lattice.Position) ([]response, error) {
	results, err := grundy.Values(ctx, positions, *p.Grundy)
	responses := make([]response, len(results))
	for i, result := range results {
		responses[i].err = result.Err
		if result.Err == nil {
			responses[i].text = p.renderGrundy(positions[i], result.Value)
		}
	}
	return responses, err
}

func (p *Printer) renderGrundy(position lattice.Position, value int) []byte {
	if p.JSON {
		return jsonLine(struct {
			Position lattice.Position `json:"position"`
			Grundy   int              `json:"grundy"`
		}{position, value})
	}
	var text bytes.Buffer
	notation.Draw(&text, position, nil)
	fmt.Fprintf(&text, "\n%s has the Grundy value %d.\n", notation.Format(position), value)
	return text.Bytes()
}
