package weft_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/weft/weft"
)

type block struct {
	Weight, Bias tensor
	scale        tensor
	Label        string
}

type network struct {
	Blocks []block
	Tables map[string]*block
	ByID   map[int]any
}

func someNetwork(first float64) network {
	return network{
		Blocks: []block{{Weight: vec(first), Label: "kept"}, {Bias: vec(first + 1), scale: vec(first + 2)}},
		Tables: map[string]*block{"a.b": {Weight: vec(first + 3)}, "none": nil},
		ByID:   map[int]any{7: [1]tensor{vec(first + 4)}},
	}
}

func joined(n network) tensor {
	return weft.Concat(0,
		n.Blocks[0].Weight, n.Blocks[1].Bias, n.Blocks[1].scale, n.Tables["a.b"].Weight, n.ByID[7].([1]tensor)[0])
}

func TestMapCopiesAStructureAroundOtherTensors(t *testing.T) {
	before := someNetwork(1)
	after := weft.Map(tensor.Neg, before)
	wantNumbers(t, joined(after), -1, -2, -3, -4, -5)
	wantNumbers(t, joined(before), 1, 2, 3, 4, 5)
	if b := after.Blocks[0]; b.Label != "kept" || b.Bias != nil || after.Tables["none"] != nil {
		t.Errorf("the other fields have changed: %+v", after)
	}
	wantNumbers(t, weft.Map(tensor.Neg, vec(1)), -1)
}

func TestMapNPairsTheTensorsAtEachPlace(t *testing.T) {
	other := someNetwork(10)
	other.Blocks[0].Label = "another"
	gives(t, func(in [2]network) tensor {
		return joined(weft.MapN(func(ts []tensor) tensor { return ts[1].Mul(ts[0]) }, in[0], in[1]))
	}, [2]network{someNetwork(1), other}, 10, 22, 36, 52, 70)
}

func TestMapNRefusesStructuresWithTensorsAtOtherPlaces(t *testing.T) {
	first := func(ts []tensor) tensor { return ts[0] }
	wantFailure(t, weft.MapN(first, block{Weight: vec(1)}, block{Bias: vec(1)}).Weight.Err(),
		weft.ErrArgument, `missing tensors: "Weight"; extra tensors: "Bias"`)
	wantFailure(t, weft.MapN[tensor](first).Err(), weft.ErrArgument, "no structure")
	wantFailure(t, weft.Map(nil, block{Weight: vec(1)}).Weight.Err(), weft.ErrArgument, "function is nil")
	wantFailure(t, weft.Map(func(tensor) tensor { return nil }, vec(1)).Err(), weft.ErrArgument, "nil")
}

// Checkpoints store these names, so they must never change.
func TestFlattenNamesEachTensorByItsPath(t *testing.T) {
	named, err := weft.Flatten(someNetwork(1))
	noError(t, err)
	names := []string{"Blocks.0.Weight", "Blocks.1.Bias", "Blocks.1.scale", "Tables.a.b.Weight", "ByID.7.0"}
	if len(named) != len(names) {
		t.Errorf("the names are %q", slices.Sorted(maps.Keys(named)))
	}
	for i, name := range names {
		wantNumbers(t, named[name], float64(1+i))
	}
	if again, _ := weft.Flatten(named); !maps.Equal(again, named) {
		t.Errorf("flattened again, the tensors are %v", again)
	}
	lone, err := weft.Flatten(vec(3))
	noError(t, err)
	wantNumbers(t, lone[""], 3)

	rebuilt, err := weft.Unflatten(someNetwork(50), named)
	noError(t, err)
	wantNumbers(t, joined(rebuilt), 1, 2, 3, 4, 5)
}

func TestNamesThatDoNotIdentifyTheTensorsAreRefused(t *testing.T) {
	_, err := weft.Flatten(map[string]weft.Values{"a": {"b.c": vec(1)}, "a.b": {"c": vec(2)}})
	wantFailure(t, err, weft.ErrArgument, `two tensors`, `"a.b.c"`)
	_, err = weft.Unflatten(block{Weight: vec(1), Bias: vec(2)}, weft.Values{"Bias": vec(1), "bias": vec(1)})
	wantFailure(t, err, weft.ErrArgument, `missing tensors: "Weight"; extra tensors: "bias"`)
	cycle := map[string]any{}
	cycle["self"] = cycle
	_, err = weft.Flatten(cycle)
	wantFailure(t, err, weft.ErrLimit, "cyclic")
}
