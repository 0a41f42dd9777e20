package table

import (
	"io"
	"reflect"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// A row group is held until it ends, and a few KiB for each of its leaves until the file does.
// So a wide table has larger groups.
const leastGroupBytes, mostGroupBytes, groupBytesOfLeaf = 16 << 20, 128 << 20, 128 << 10

// present marks a value of an optional column as not null.
func present(v parquet.Value) parquet.Value { return v.Level(0, 1, 0) }

func (b *Block) encodeLeaves(columns []Cells) error {
	for _, c := range columns {
		node := c.cells.node()
		leaves := make([][]parquet.Value, countLeaves(node))
		for i := range leaves {
			leaves[i] = make([]parquet.Value, 0, c.count)
		}
		for i := range c.count {
			if err := c.cells.appendValues(leaves, c.row(i)); err != nil {
				return inColumn(c.name, err)
			}
		}
		b.nodes, b.leaves = append(b.nodes, node), append(b.leaves, leaves...)
	}
	return nil
}

func countLeaves(node parquet.Node) (n int) {
	if node.Leaf() {
		return 1
	}
	for _, field := range node.Fields() {
		n += countLeaves(field)
	}
	return n
}

type parquetWriter struct {
	file       *parquet.GenericWriter[any]
	held, most int // Bytes in the row group.
}

func newParquetWriter(w io.Writer, first *Block) *parquetWriter {
	var root orderedGroup
	for i, node := range first.nodes {
		root.fields = append(root.fields, plain(first.names[i], node))
	}
	// Each leaf has a page in the making, and an embedding has a thousand leaves.
	page := min(max(leastGroupBytes/2/len(first.leaves), 4<<10), parquet.DefaultPageBufferSize)
	file := parquet.NewGenericWriter[any](w, parquet.NewSchema("schema", root), parquet.DataPageVersion(1),
		parquet.PageBufferSize(page), parquet.ColumnPageBuffers(parquet.NewChunkBufferPool(page)))
	most := min(max(len(first.leaves)*groupBytesOfLeaf, leastGroupBytes), mostGroupBytes)
	return &parquetWriter{file: file, most: most}
}

func (w *parquetWriter) write(first, b *Block) error {
	for i, node := range b.nodes {
		if !parquet.EqualNodes(node, first.nodes[i]) {
			return fault.New(fault.DType,
				"column %s is %s, and has been %s: Parquet has one type for all rows",
				format.Quote(b.names[i]), node.Type(), first.nodes[i].Type())
		}
	}
	for i, leaf := range w.file.ColumnWriters() {
		if _, err := leaf.WriteRowValues(b.leaves[i]); err != nil {
			return err
		}
		w.held += sizeOf(b.leaves[i])
	}
	if w.held < w.most {
		return nil
	}
	w.held = 0
	return w.file.Flush()
}

// sizeOf returns about the bytes of some values in a file, before they are compressed.
func sizeOf(values []parquet.Value) (size int) {
	for _, v := range values {
		switch v.Kind() {
		case parquet.ByteArray, parquet.FixedLenByteArray:
			size += 4 + len(v.ByteArray())
		case parquet.Int64, parquet.Double:
			size += 8
		default:
			size += 4
		}
	}
	return size
}

// orderedGroup keeps its columns in order, where a [parquet.Group] sorts them.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

// plainField is a node with the encoding and the compression that all readers have, whatever its own file used.
type plainField struct {
	parquet.Node
	name   string
	typ    parquet.Type
	fields []parquet.Field
}

// plain leaves the fields of a group to the caller, unless the node is plain already.
func plain(name string, node parquet.Node) plainField {
	if f, ok := node.(plainField); ok {
		f.name = name
		return f
	}
	return plainField{Node: node, name: name, typ: node.Type()}
}

func (f plainField) Type() parquet.Type          { return f.typ }
func (f plainField) Fields() []parquet.Field     { return f.fields }
func (f plainField) Name() string                { return f.name }
func (f plainField) Encoding() encoding.Encoding { return &parquet.Plain }
func (f plainField) Compression() compress.Codec { return &parquet.Snappy }

// Value is for writing Go values, and rows come here as leaves.
func (f plainField) Value(reflect.Value) reflect.Value { return reflect.Value{} }
