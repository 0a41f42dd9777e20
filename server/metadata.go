package server

import (
	"cmp"
	"reflect"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/weft/weft"
)

// These are the descriptions that REST and gRPC both give.

type serverMetadata struct {
	Name       string   `json:"name"`
	Version    string   `json:"version"`
	Extensions []string `json:"extensions"`
}

func describeServer() serverMetadata {
	version := ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(info.Deps, &info.Main) {
			if module.Path == reflect.TypeFor[weft.Tensor]().PkgPath() {
				version = module.Version
			}
		}
	}
	return serverMetadata{"weft", cmp.Or(version, "(devel)"), []string{"binary_tensor_data", "model_configuration"}}
}

// platform is the protocol's name for models in ONNX.
const platform = "onnx_onnxv1"

type modelMetadata struct {
	Name     string           `json:"name"`
	Versions []string         `json:"versions"`
	Platform string           `json:"platform"`
	Inputs   []tensorMetadata `json:"inputs"`
	Outputs  []tensorMetadata `json:"outputs"`
}

type tensorMetadata struct {
	Name     string `json:"name"`
	Datatype string `json:"datatype"`
	Shape    []int  `json:"shape"`
}

func (m *model) metadata() modelMetadata {
	return modelMetadata{m.Name, []string{m.version}, platform, describePorts(m.inputs), describePorts(m.outputs)}
}

func describePorts(ports []weft.Port) []tensorMetadata {
	tensors := make([]tensorMetadata, len(ports))
	for i, port := range ports {
		tensors[i] = tensorMetadata{port.Name, "INVALID", port.Type.Shape()}
		if d := datatypeOf(port.Type.DType()); d != nil && !port.Type.IsSequence() {
			tensors[i].Datatype = d.name
		}
		if tensors[i].Shape == nil {
			tensors[i].Shape = []int{-1} // The protocol has no way to leave a rank open.
		}
	}
	return tensors
}

// modelConfig is Triton's configuration. A MaxBatch of 0 says that each shape is whole, with its own axis for a batch.
type modelConfig struct {
	Name     string         `json:"name"`
	Platform string         `json:"platform"`
	MaxBatch int            `json:"max_batch_size"`
	Inputs   []tensorConfig `json:"input"`
	Outputs  []tensorConfig `json:"output"`
}

type tensorConfig struct {
	Name     string `json:"name"`
	DataType string `json:"data_type"`
	Dims     []int  `json:"dims"`
	code     int
}

func (m *model) configuration() modelConfig {
	configure := func(ports []weft.Port) []tensorConfig {
		tensors := make([]tensorConfig, len(ports))
		for i, t := range describePorts(ports) {
			code := 1 + slices.Index(datatypes(), datatypeNamed(t.Datatype))
			name := "TYPE_" + strings.Replace(t.Datatype, "BYTES", "STRING", 1)
			tensors[i] = tensorConfig{t.Name, name, t.Shape, code}
		}
		return tensors
	}
	return modelConfig{Name: m.Name, Platform: platform, Inputs: configure(m.inputs), Outputs: configure(m.outputs)}
}

type indexEntry struct {
	Name    string `json:"name"`
	Version string `json:"version"`
	State   string `json:"state"`
}

func (s *Server) index() []indexEntry {
	entries := []indexEntry{}
	for _, m := range s.models.all() {
		entries = append(entries, indexEntry{m.Name, m.version, "READY"})
	}
	return entries
}
