package listing

import (
	"fmt"
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"github.com/chomp-cluster/chomp/internal/failure"
	"github.com/chomp-cluster/chomp/internal/lattice"
	"github.com/chomp-cluster/chomp/internal/text/notation"
)

const (
	// maxParquetRows bounds the columns, each of which takes buffers of its own.
	maxParquetRows = 1000
	// A row group is held in memory, compressed, until it has this many numbers.
	numbersPerGroup = 1 << 24
	// Positions are handed to the columns this many at a time.
	parquetBatch = 512
)

// writeParquet streams a column for each of the numbers that fill gives, and one for the cells. A file
// whose source fails gets no footer, so that no reader takes it for whole.
func writeParquet(w io.Writer, names []string, fill func([]int, lattice.Position), source Source[lattice.Position]) error {
	rows := len(names)
	if rows > maxParquetRows {
		return failure.Input("Parquet takes a board of at most %s rows: give a smaller --box, or use --format jsonl", notation.Count(maxParquetRows))
	}
	names = append(names, "cells")
	file := parquetFile{
		writer:  parquet.NewGenericWriter[any](w, integerSchema(names), parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest})),
		pending: make([][]parquet.Value, len(names)),
	}
	numbers := make([]int, len(names))
	err := source(func(p lattice.Position) error {
		fill(numbers[:rows], p)
		numbers[rows] = p.Cells()
		return file.add(numbers)
	})
	if err != nil {
		return err
	}
	if err := file.drain(); err != nil {
		return err
	}
	return file.writer.Close()
}

// integerSchema goes through a struct, since a parquet.Group would sort row10 before row2.
func integerSchema(names []string) *parquet.Schema {
	fields := make([]reflect.StructField, len(names))
	for i, name := range names {
		tag := reflect.StructTag(fmt.Sprintf(`parquet:"%s,delta"`, name))
		fields[i] = reflect.StructField{Name: fmt.Sprint("Column", i), Type: reflect.TypeFor[int32](), Tag: tag}
	}
	return parquet.NewSchema("position", parquet.SchemaOf(reflect.New(reflect.StructOf(fields)).Interface()))
}

type parquetFile struct {
	writer  *parquet.GenericWriter[any]
	pending [][]parquet.Value // for each column
	grouped int               // numbers in the open row group
}

func (f *parquetFile) add(numbers []int) error {
	for column, number := range numbers {
		f.pending[column] = append(f.pending[column], parquet.Int32Value(int32(number)))
	}
	if len(f.pending[0]) < parquetBatch {
		return nil
	}
	return f.drain()
}

func (f *parquetFile) drain() error {
	for column, writer := range f.writer.ColumnWriters() {
		if _, err := writer.WriteRowValues(f.pending[column]); err != nil {
			return err
		}
		f.grouped += len(f.pending[column])
		f.pending[column] = f.pending[column][:0]
	}
	if f.grouped < numbersPerGroup {
		return nil
	}
	f.grouped = 0
	return f.writer.Flush()
}
