package catalog

import (
	"encoding/json"
	"fmt"
	"strconv"
)

// A Digest is the sum of lattice.Mix over a board's P ranks. It is always written as 16 hex digits.
type Digest uint64

func (d Digest) String() string { return fmt.Sprintf("%016x", uint64(d)) }

// MarshalText implements encoding.TextMarshaler.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalJSON also takes the number that summaries had before format 4.
func (d *Digest) UnmarshalJSON(text []byte) error {
	var digits string
	if json.Unmarshal(text, &digits) != nil {
		return json.Unmarshal(text, (*uint64)(d))
	}
	value, err := strconv.ParseUint(digits, 16, 64)
	*d = Digest(value)
	return err
}
