// Package vespajava checks exports with Vespa's own libraries: its config model
// builds the application package, and its Java engine evaluates the profile.
//
// It needs a JDK, version 17 or later, and WEFT_VESPA_LIB, the folder that
//
//	mvn -f pom.xml dependency:copy-dependencies -DoutputDirectory=FOLDER
//
// fills. Without that variable, a test that calls [Evaluate] is skipped.
package vespajava

import (
	"cmp"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/weft/weft/internal/base/array"
	"github.com/weft/weft/internal/graph"
)

//go:embed Evaluate.java
var program []byte

// Call is a use of a rank profile in an application package.
type Call struct {
	Application string `json:"application"` // The folder.
	Schema      string `json:"schema"`
	Profile     string `json:"profile"`
	// Fields declares the fields of the schema's documents.
	Fields string `json:"-"`
	// Features are the values of features such as query(x). Axis i is the dimension di.
	Features  map[string]*graph.Value `json:"-"`
	Functions []string                `json:"functions"`
}

// dense holds bits, because JSON has no infinities and no NaN.
type dense struct {
	Shape []int   `json:"shape"`
	Bits  []int64 `json:"bits"`
}

// Require skips a test unless Vespa's libraries are there, and returns their folder.
func Require(t *testing.T) (folder string) {
	t.Helper()
	folder = os.Getenv("WEFT_VESPA_LIB")
	if folder == "" {
		t.Skip("WEFT_VESPA_LIB is not set")
	}
	return folder
}

// Evaluate adds services.xml and the schemas to an application package, and returns
// the values of the functions as float64. The error is Vespa's, if it refuses.
func Evaluate(t *testing.T, c Call) ([]*graph.Value, error) {
	t.Helper()
	libraries := Require(t)
	request := struct {
		Call
		Features map[string]dense `json:"features"`
	}{c, map[string]dense{}}
	for name, v := range c.Features {
		values, err := v.Floats()
		if err != nil {
			t.Fatal(err)
		}
		bits := make([]int64, len(values))
		for i, x := range values {
			bits[i] = int64(math.Float64bits(x))
		}
		request.Features[name] = dense{append([]int{}, v.Shape()...), bits}
	}
	var reply struct {
		Results []dense `json:"results"`
		Error   string  `json:"error"`
	}
	if err := c.complete(); err != nil {
		t.Fatal(err)
	}
	if err := java.ask(t, libraries, request, &reply); err != nil {
		t.Fatalf("running Evaluate.java: %v", err)
	}
	if reply.Error != "" {
		return nil, errors.New(reply.Error)
	}
	out := make([]*graph.Value, len(reply.Results))
	for i, result := range reply.Results {
		values := make([]float64, len(result.Bits))
		for j, bits := range result.Bits {
			values[j] = math.Float64frombits(uint64(bits))
		}
		out[i] = graph.FromArray(array.Wrap(values, result.Shape))
	}
	return out, nil
}

const services = `<services version="1.0">
  <content id="content" version="1.0">
    <redundancy>1</redundancy>
    <documents>%s</documents>
    <nodes><node hostalias="node" distribution-key="0"/></nodes>
  </content>
</services>`

// complete writes the files that an export leaves to its user.
func (c Call) complete() error {
	entries, err := os.ReadDir(filepath.Join(c.Application, "schemas"))
	var documents strings.Builder
	for _, entry := range entries {
		if name := entry.Name(); entry.IsDir() {
			fmt.Fprintf(&documents, `<document type=%q mode="index"/>`, name)
			schema := fmt.Appendf(nil, "schema %s {\ndocument %[1]s {\n%s\n}\n}\n", name, c.Fields)
			err = cmp.Or(err, os.WriteFile(filepath.Join(c.Application, "schemas", name+".sd"), schema, 0o600))
		}
	}
	return cmp.Or(err,
		os.WriteFile(filepath.Join(c.Application, "services.xml"), fmt.Appendf(nil, services, &documents), 0o600))
}

// process runs Evaluate.java for all the tests of a package, as it takes seconds to
// start. It ends with its input, when the tests exit.
type process struct {
	sync.Mutex
	requests *json.Encoder
	replies  *json.Decoder
}

var java process

func (p *process) ask(t *testing.T, libraries string, request, reply any) error {
	p.Lock()
	defer p.Unlock()
	if p.requests == nil {
		if err := p.start(filepath.Join(t.TempDir(), "Evaluate.java"), libraries); err != nil {
			return err
		}
	}
	if err := p.requests.Encode(request); err != nil {
		return err
	}
	return p.replies.Decode(reply)
}

func (p *process) start(source, libraries string) error {
	// The config model recurses through all the functions of a profile.
	cmd := exec.Command("java", "-Xss16m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1",
		"-cp", filepath.Join(libraries, "*"), source)
	cmd.Stderr = os.Stderr
	in, inErr := cmd.StdinPipe()
	out, outErr := cmd.StdoutPipe()
	if err := cmp.Or(inErr, outErr, os.WriteFile(source, program, 0o600)); err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	p.requests, p.replies = json.NewEncoder(in), json.NewDecoder(out)
	return nil
}
