// Package record keeps JSON behind a checksum, for every small file that chomp relies on.
package record

import (
	"bytes"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"hash/crc32"
	"regexp"

	"github.com/chomp-cluster/chomp/internal/failure"
)

// Format is the one that new databases have, and the newest that this program reads.
const Format = 4

// MaxBytes bounds what a length in a file can make a reader allocate.
const MaxBytes = 256 << 20

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Encode gives a line of JSON, and a line with its checksum.
func Encode(value any) []byte {
	text, _ := json.Marshal(value) // records hold only numbers, strings and times
	return fmt.Appendf(text, "\n%08x\n", crc32.Checksum(text, castagnoli))
}

// Decode undoes Encode. Its error is damage or, for a newer format, bad input.
func Decode(content []byte, value any) error {
	text, sum, _ := bytes.Cut(content, []byte("\n"))
	if string(sum) != fmt.Sprintf("%08x\n", crc32.Checksum(text, castagnoli)) {
		return failure.Damaged("a record fails its checksum")
	}
	return Unmarshal(text, value)
}

var lastLine = regexp.MustCompile(`\n[0-9a-f]{8}\n$`)

// Resembles tells a record, even one that is damaged or cut short, from some other text.
func Resembles(content []byte) bool {
	return lastLine.Match(content) || bytes.HasPrefix(content, []byte(`{"`)) && !json.Valid(content)
}

// Unmarshal is Decode for JSON whose checksum has been tested.
func Unmarshal(text []byte, value any) error {
	// Only the format's own field is known to keep its meaning.
	var version struct{ Format int }
	if json.Unmarshal(text, &version) == nil && version.Format > Format {
		return failure.Input("it has format %d, and this chomp reads up to format %d: use a newer chomp", version.Format, Format)
	}
	if err := json.Unmarshal(text, value); err != nil {
		return failure.Damaged("a record is malformed")
	}
	return nil
}

// NewID returns a random name for a search, a file, a worker or a run.
func NewID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it never fails
	return hex.EncodeToString(id[:])
}
