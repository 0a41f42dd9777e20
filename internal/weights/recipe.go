package weights

import (
	"crypto/sha256"
	"fmt"
	"hash"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/base/dtype"
	"github.com/weft/weft/internal/device"
	"github.com/weft/weft/internal/graph"
)

// Key is equal for constants that are made in the same way from the same data.
type Key [sha256.Size]byte

type recipe struct {
	key     Key
	weighty bool // A weight of the graph goes into it.
}

// recipeOf returns the recipe of a static value or of plain data. An address can
// stand in a recipe because the constant keeps that memory alive.
func (f *Folder) recipeOf(v *graph.Value) (r recipe, err error) {
	if r, ok := f.recipes[v]; ok {
		return r, nil
	}
	h := sha256.New()
	a, plain := v.Data()
	switch {
	case v.Weight() != nil:
		fmt.Fprintf(h, "weight %p", v.Weight())
		r.weighty = true
	case plain && a.Remote != nil:
		fmt.Fprintf(h, "remote %p %v %v", a.Remote, a.DType, a.Layout)
		r.weighty = true
	case plain:
		err = hashElements(h, a)
	default:
		n := v.Node()
		fmt.Fprintf(h, "op %p %#v", n.Op, n.Attrs)
		for _, x := range n.In {
			from, err := f.recipeOf(x)
			if err != nil {
				return r, err
			}
			h.Write(from.key[:])
			r.weighty = r.weighty || from.weighty
		}
	}
	h.Sum(r.key[:0])
	f.recipes[v] = r
	return r, err
}

func hashElements(h hash.Hash, a array.Array) error {
	compact, err := device.Dense(graph.OrDefault(nil), a.View(a.Compact()))
	if err != nil {
		return err
	}
	fmt.Fprint(h, "data ", a.DType, a.Shape, compact.Shape)
	if a.DType != dtype.String {
		h.Write(compact.Bytes())
		return nil
	}
	for _, text := range array.Elements[string](compact) {
		fmt.Fprintf(h, "%d:%s", len(text), text)
	}
	return nil
}
