// Pca finds the principal components of a table, and fits one of its columns to the first few by least squares.
//
// Without a file it makes up a table: six noisy measurements of two hidden quantities, and a price that follows those.
//
//	go run ./examples/pca
//	go run ./examples/pca -target price -components 3 houses.csv
package main

import (
	"flag"
	"fmt"
	"io"
	"log"
	"maps"
	"os"
	"slices"

	"github.com/weft/weft"
	"github.com/weft/weft/linalg"
	"github.com/weft/weft/tensorio"
)

func main() {
	log.SetFlags(0)
	target := flag.String("target", "price", "the heading of the column to fit")
	components := flag.Int("components", 2, "how many components the fit uses")
	flag.Parse()
	if err := run(os.Stdout, flag.Arg(0), *target, *components); err != nil {
		log.Fatal(err)
	}
}

func run(out io.Writer, path, target string, components int) error {
	table, err := load(path)
	if err != nil {
		return err
	}
	y := table[target]
	if y == nil {
		return fmt.Errorf("the table has no column %q", target)
	}
	var columns []*weft.Tensor
	for _, name := range slices.Sorted(maps.Keys(table)) {
		if name != target && table[name].DType() != weft.String {
			columns = append(columns, table[name].Cast(weft.Float64))
		}
	}
	x := weft.Stack(1, columns...)

	z := x.Sub(x.Mean(weft.Axes(0))).Div(x.Std(weft.Axes(0)))
	u, s, _ := linalg.SVD(z)
	shares := s.Square().Div(s.Square().Sum())

	scores := u.Mul(s).Slice(weft.All(), weft.Range(0, components))
	design := scores.Pad(weft.PadConstant(1), [2]int{0, 0}, [2]int{1, 0}) // The ones are for the intercept.
	_, residuals, _, _ := linalg.LstSq(design, y)
	unexplained, err := weft.Item[float64](residuals.Div(y.Var().Mul(y.Size())))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(out, "shares of the variance: %.3f\nR² of %s: %.3f\n", shares, target, 1-unexplained)
	return err
}

func load(path string) (weft.Values, error) {
	if path != "" {
		return tensorio.Load(path, tensorio.Columns())
	}
	const rows = 500
	hidden := weft.RandomNormal(1, weft.Float64, rows, 2)
	noise := weft.RandomNormal(2, weft.Float64, rows, 6).Mul(0.05)
	table := weft.Values{"price": hidden.MatMul([]float64{30, -20}).Add(200)}
	for i, column := range hidden.MatMul(weft.RandomNormal(3, weft.Float64, 2, 6)).Add(noise).Unstack(1) {
		table[fmt.Sprint("measure", i)] = column
	}
	return table, nil
}
