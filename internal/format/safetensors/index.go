package safetensors

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"

	"github.com/weft/weft/internal/base/fault"
	"github.com/weft/weft/internal/format"
)

// Shards is a folder of files. It calls use with the content of the one that it is given the name of.
type Shards func(name string, use func(*io.SectionReader) error) error

// ReadIndex reads the tensors that an index lists, sorted by shard and then by name.
// It opens only the shards that hold what is requested.
func (s Shards) ReadIndex(r *io.SectionReader, req format.Request) ([]format.Tensor, error) {
	shardOf, err := readWeightMap(r)
	if err != nil {
		return nil, err
	}
	names := slices.Sorted(maps.Keys(shardOf))
	if err := req.CheckKey(names); err != nil {
		return nil, err
	}
	wanted := map[string][]string{}
	for _, name := range names {
		shard := shardOf[name]
		if !filepath.IsLocal(shard) {
			return nil, format.In(name,
				fault.New(fault.Format, "the shard %s is not within the index's folder", format.Quote(shard)))
		}
		if req.Key == "" || req.Key == name {
			wanted[shard] = append(wanted[shard], name)
		}
	}
	var all []format.Tensor
	for _, shard := range slices.Sorted(maps.Keys(wanted)) {
		err := s(shard, func(content *io.SectionReader) error {
			f, err := open(content)
			if err != nil {
				return err
			}
			tensors, err := f.collect(wanted[shard], req)
			all = append(all, tensors...)
			return err
		})
		if err != nil {
			return nil, fmt.Errorf("shard %s: %w", format.Quote(shard), err)
		}
	}
	return all, nil
}

// readWeightMap returns the name of each tensor's shard.
func readWeightMap(r *io.SectionReader) (map[string]string, error) {
	text, err := format.ReadText(r)
	if err != nil {
		return nil, err
	}
	var index struct {
		WeightMap map[string]string `json:"weight_map"`
	}
	if err := json.Unmarshal(text, &index); err != nil {
		return nil, fault.New(fault.Format, "the file is not an index of shards: %w", err)
	}
	if index.WeightMap == nil {
		return nil, fault.New(fault.Format, `the index has no "weight_map"`)
	}
	return index.WeightMap, nil
}
