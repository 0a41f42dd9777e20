package server_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/weft/weft/server"
)

func TestJSONCarriesEachDatatypeExactly(t *testing.T) {
	r := newRig(t, server.Config{}).withToys()
	for _, c := range [][3]string{
		{"BOOL", "true, 0", "true,false"},
		{"UINT8", "255, 0", "255,0"},
		{"UINT64", "18446744073709551615, 3.0", "18446744073709551615,3"},
		{"INT8", "-128, 127", "-128,127"},
		{"INT64", "-9223372036854775808, 9007199254740993", "-9223372036854775808,9007199254740993"},
		{"FP16", "0.1, -2", "0.099975586,-2.0"},
		{"BF16", "0.1, 1e10", "0.100097656,9.999221e+09"},
		{"FP32", "0.10000000149011612, -0", "0.1,-0.0"},
		{"FP32", `NaN, "-Infinity"`, `"NaN","-Infinity"`},
		{"FP64", "null, Infinity", `"NaN","Infinity"`},
		{"FP64", "0.1, 1e300", "0.1,1e+300"},
		{"BYTES", `"01234", "]\"\u00e9\ud83d\ude00"`, `"01234","]\"é😀"`},
	} {
		want := fmt.Sprintf(`{"name":"y","datatype":%q,"shape":[2,1],"data":[%s]}`, c[0], c[2])
		for _, data := range []string{"[" + c[1] + "]", "[\r\n[ " + c[1] + " ]\t]"} {
			r.gives(inferOn(c[0]), input(c[0], "[1, 2]", data), 200, want)
		}
	}
	r.gives(inferOn("FP32"), "\ufeff"+input("FP32", "[2, 0]", "[[], []]"), 200, `"shape":[0,2],"data":[]`)
	r.gives(inferOn("lookup"), `{"id": "7", "other": {"a": [null]}, "parameters": null,
		"outputs": [{"name": "value"}], "inputs": [
		{"name": "scale", "shape": [], "datatype": "FP32", "data": [0.5]},
		{"name": "i", "shape": [1], "datatype": "INT64", "data": [1], "parameters": {"content_type": "np"}}]}`,
		200, `"model_version":"1","id":"7","outputs":[{"name":"value","datatype":"FP32","shape":[1],"data":[0.5]}]}`)
}

const lengthHeader = "Inference-Header-Content-Length"

func binaryInput(datatype, shape string, size int) string {
	return fmt.Sprintf(`{"parameters": {"binary_data_output": true}, "inputs": [
		{"name": "x", "shape": %s, "datatype": %q, "parameters": {"binary_data_size": %d}}]}`, shape, datatype, size)
}

func TestBinaryDataFollowsTheJSON(t *testing.T) {
	r := newRig(t, server.Config{}).withToys()
	send := func(datatype, shape string, size int, raw string, status int, want string) {
		t.Helper()
		head := binaryInput(datatype, shape, size)
		r.gives(inferOn(datatype), head+raw, status, want, lengthHeader, strconv.Itoa(len(head)))
	}
	send("INT16", "[2, 2]", 8, "aAbBcCdD", 200, `"parameters":{"binary_data_size":8}}]}aAcCbBdD`)
	const texts = "\x02\x00\x00\x00\xff\x00\x00\x00\x00\x00"
	send("BYTES", "[1, 2]", 10, texts, 200, "}"+texts)
	send("INT16", "[2, 2]", 7, "aAbBcCd", 400, "has 7 bytes")
	send("INT16", "[2, 2]", 8, "aAbBcCd", 400, "7 bytes are left")
	send("INT16", "[2, 2]", 8, "aAbBcCdDe", 400, "belong to no input")
	send("BYTES", "[1, 3]", 10, texts, 400, "not 3 strings")
	send("BYTES", "[1, 1]", 4, "\xff\xff\xff\xff", 400, "not 1 strings")
	r.gives(inferOn("FP32"), "{}", 400, "the body has 2 bytes", lengthHeader, "3")
}

func TestABadRequestIsToldItsFault(t *testing.T) {
	r := newRig(t, server.Config{MaxBody: 1 << 20}).withToys()
	good := input("INT8", "[1, 1]", "[1]")
	with := func(member string) string { return "{" + member + "," + good[1:] }
	for body, want := range map[string]string{
		"":                                   "the JSON needs",
		good[:len(good)-1]:                   "the JSON needs",
		good + "x":                           "more follows",
		"{}":                                 `input \"x\"`,
		strings.Replace(good, "x", "z", 1):   `\"z\"`,
		input("INT8", "[1, 1]", "[128]"):     "128 is not of the datatype INT8",
		input("INT8", "[1, 1]", "[1.5]"):     "1.5 is not",
		input("INT8", "[1, 1]", "[null]"):    "null is not",
		input("UINT8", "[1, 1]", "[-1]"):     "-1 is not",
		input("FP32", "[1, 1]", `["1"]`):     "is not of the datatype FP32",
		input("FP32", "[1, 1]", `[1e39]`):    "is not of the datatype FP32",
		input("BYTES", "[1, 1]", "[1]"):      "1 is not a string",
		input("INT64", "[1, 1]", "[1]"):      "int64",
		input("int8", "[1, 1]", "[1]"):       "is not a datatype",
		input("INT8", "[1]", "[1]"):          "[1]",
		input("INT8", "[1, 2]", "[1]"):       "a list has 1 elements",
		input("INT8", "[1, 2]", "[1 2]"):     "the JSON needs",
		input("INT8", "[1, 1]", "[1, 2]"):    "more elements",
		input("INT8", "[1, 2]", "[[1],[2]]"): "a list has 1 elements",
		input("INT8", "[-1, 1]", "[1]"):      "negative",

		input("INT8", "[4294967296, 4294967296]", "[]"):              "larger than the limit",
		input("INT8", "[2000000, 0]", "[]"):                          "larger than the limit",
		input("INT8", "["+strings.Repeat("1,", 16)+"1]", "[1]"):      "more than 16 axes",
		input("INT8", "[1, 1]", strings.Repeat("[", 100_000)):        "nested deeper",
		`{"inputs": [{"name": "x", "shape": []}]}`:                   "either data or",
		with(`"inputs": ` + good[len(`{"inputs": `):len(good)-1]):    "given twice",
		with(`"outputs": [{"name": "z"}]`):                           "has no output",
		with(`"outputs": [{"name": "y"}, {"name": "y"}]`):            "asked for twice",
		with(`"outputs": [` + strings.Repeat("{},", 5000) + "{}]"):   "more than 4096",
		with(`"outputs": [{"parameters": {"classification": 3}}]`):   "not supported",
		with(`"parameters": {"shared_memory_region": "/dev/shm/a"}`): "not supported",
	} {
		r.gives(inferOn("INT8"), body, 400, want)
	}
	r.gives(inferOn("INT8"), good, 200, `"data":[1]`)
}

func TestABodyIsLimitedBeforeAndAfterItIsDecompressed(t *testing.T) {
	r := newRig(t, server.Config{MaxBody: 1000}).withToys()
	good := input("INT8", "[1, 1]", "[1]")
	long := good + strings.Repeat(" ", 1000)
	r.gives(inferOn("INT8"), zipped(good), 200, `"data":[1]`, "Content-Encoding", "gzip")
	r.gives(inferOn("INT8"), zipped(long), 413, "limit of 1000 bytes", "Content-Encoding", "gzip")
	r.gives(inferOn("INT8"), long, 413, "limit of 1000 bytes")
	r.gives("POST /v1/embeddings", long, 413, "limit of 1000 bytes")
	r.gives(inferOn("INT8"), good, 400, "cannot be read", "Content-Encoding", "gzip")
	r.gives(inferOn("INT8"), good, 415, "not gzip", "Content-Encoding", "br")
}
