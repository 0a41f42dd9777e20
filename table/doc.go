// Package table streams tables of any length: CSV, TSV, JSON Lines and Parquet.
//
// A [Reader] gives some [Rows] at a time, whose columns become tensors of the types that the caller asks for.
//
//	r, err := table.NewReader(file, table.CSV)
//	...
//	rows, err := r.Read(1000)
//	...
//	x, err := rows.Tensor(weft.Float32, 2, "age", "fare")
//
// A row that cannot be read has an error of its own, and does not stop the others. Only splitting a file and
// joining one are serial: Rows are parsed, and a [Block] is encoded, on any goroutine.
//
// To read a whole CSV file at once, package tensorio is simpler.
package table
