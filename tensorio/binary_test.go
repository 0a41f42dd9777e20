package tensorio_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"io"
	"math"
	"runtime"
	"strings"
	"testing"

	"github.com/weft/weft"
	"github.com/weft/weft/tensorio"
)

func npyFile(version byte, descr, fortran, dims, data string) string {
	header := fmt.Sprintf("{'descr': %s, 'fortran_order': %s, 'shape': (%s), }\n", descr, fortran, dims)
	length := binary.LittleEndian.AppendUint32(nil, uint32(len(header)))[:2*min(version, 2)]
	return "\x93NUMPY" + string([]byte{version, 0}) + string(length) + header + data
}

func safetensorsFile(header, data string) string {
	return string(binary.LittleEndian.AppendUint64(nil, uint64(len(header)))) + header + data
}

// npzFile stores one member, whose header lie may change.
func npzFile(member string, lie func(*zip.FileHeader)) string {
	size := uint64(len(member))
	h := &zip.FileHeader{
		Name: "x.npy", CRC32: crc32.ChecksumIEEE([]byte(member)),
		CompressedSize64: size, UncompressedSize64: size,
	}
	lie(h)
	var b strings.Builder
	w := zip.NewWriter(&b)
	must(io.WriteString(must(w.CreateRaw(h)), member))
	return must(&b, w.Close()).String()
}

var npyFiles = map[string]string{
	npyFile(1, "'>i2'", "False", "2,", "\x01\x02\xff\xfe"):                 "int16[2] [258 -2]",
	npyFile(2, "'|u1'", "True", "2L, 3L", "\x01\x04\x02\x05\x03\x06"):      "uint8[2 3] [1 2 3 4 5 6]",
	npyFile(3, "'<f2'", "False", "", "\x00\x3e"):                           "float16[] [1.5]",
	npyFile(1, "'>c8'", "False", "", "\x3f\x80\x00\x00\xc0\x00\x00\x00"):   "complex64[] [(1-2i)]",
	npyFile(1, "'<f8'", "True", "0, 3", ""):                                "float64[0 3] []",
	npyFile(1, "'>U2'", "False", "1,", "\x00\x01\xf6\x00\x00\x00\x00\x00"): "string[1] [😀]",
	npyFile(1, "'|S2'", "True", "2, 2", "a\x00c\x00bb\xffd"):               "string[2 2] [a bb c \xffd]",
}

func TestNPYLayouts(t *testing.T) {
	for file, want := range npyFiles {
		checkRead(t, tensorio.NPY, file, want)
		var b strings.Builder
		w := zip.NewWriter(&b)
		must(w.Create("__MACOSX/._x.npy"))
		must(io.WriteString(must(w.Create("x.npy")), file))
		checkRead(t, tensorio.NPZ, must(&b, w.Close()).String(), "x="+want)
	}
	bytesOnly := alone(weft.From([]string{"\xff", "a\x00é"}))
	checkRead(t, tensorio.NPY, encode(tensorio.NPY, bytesOnly), describe(bytesOnly))
}

func TestBoolsAreNormalised(t *testing.T) {
	for f, file := range map[tensorio.Format]string{
		tensorio.NPY:         npyFile(1, "'|b1'", "False", "3,", "\x00\x02\xff"),
		tensorio.Safetensors: safetensorsFile(`{"":{"dtype":"BOOL","shape":[3],"data_offsets":[0,3]}}`, "\x00\x02\xff"),
		tensorio.TensorProto: "\x08\x03\x10\x09\x4a\x03\x00\x02\xff",
	} {
		got := encode(tensorio.NPY, must(tensorio.Read(strings.NewReader(file), f)))
		if !strings.HasSuffix(got, "\x00\x01\x01") {
			t.Errorf("%s: got %q", f, got)
		}
	}
}

func TestAComplexTensorProtoMayListItsParts(t *testing.T) {
	const header, one, minusTwo = "\x08\x01\x10\x0e", "\x25\x00\x00\x80\x3f", "\x25\x00\x00\x00\xc0"
	checkRead(t, tensorio.TensorProto, header+one+minusTwo, "complex64[1] [(1-2i)]")
	checkRefusal(t, tensorio.TensorProto, header+one, weft.ErrFormat, "the parts of complex64[1]")
}

// The bytes are 1, the greatest number and NaN, from each format's definition.
func TestFloat8InSafetensors(t *testing.T) {
	for code, c := range map[string]struct {
		bytes    string
		greatest float32
	}{
		"F8_E4M3": {"\x38\x7e\x7f", 448}, "F8_E4M3FNUZ": {"\x40\x7f\x80", 240},
		"F8_E5M2": {"\x3c\x7b\x7e", 57344}, "F8_E5M2FNUZ": {"\x40\x7f\x80", 57344},
		"F8_E8M0": {"\x7f\xfe\xff", 0x1p127},
	} {
		file := safetensorsFile(`{"x":{"dtype":"`+code+`","shape":[3],"data_offsets":[0,3]}}`, c.bytes)
		values, err := tensorio.Read(strings.NewReader(file), tensorio.Safetensors)
		if err != nil {
			t.Fatal(err)
		}
		got, _ := weft.ToSlice[float32](values["x"].Cast(weft.Float32))
		if len(got) != 3 || got[0] != 1 || got[1] != c.greatest || !math.IsNaN(float64(got[2])) {
			t.Errorf("%s is read as %v", code, got)
		}
		var saved strings.Builder
		if err := tensorio.Write(&saved, tensorio.Safetensors, values); err != nil ||
			!strings.Contains(saved.String(), `"`+code+`"`) || !strings.HasSuffix(saved.String(), c.bytes) {
			t.Errorf("%s is written as %q, %v", code, saved.String(), err)
		}
	}
}

func TestBinaryRefusals(t *testing.T) {
	one := npyFile(1, "'|u1'", "False", "", "\x01")
	entry := func(name, dtype, dims, offsets string) string {
		return fmt.Sprintf(`"%s":{"dtype":"%s","shape":[%s],"data_offsets":[%s]}`, name, dtype, dims, offsets)
	}
	for _, c := range []struct {
		format tensorio.Format
		file   string
		kind   error
		words  string
	}{
		{tensorio.NPY, npyFile(1, "'|O'", "False", "1,", "\x80\x04"), weft.ErrUnsupported, "pickled"},
		{tensorio.NPY, "\x80\x04N.", weft.ErrUnsupported, "pickled"},
		{tensorio.NPY, npyFile(1, "[('a', '<i4')]", "False", "1,", "1234"), weft.ErrUnsupported, "structured"},
		{tensorio.NPY, npyFile(1, "'<c32'", "False", "0,", ""), weft.ErrUnsupported, "extended-precision complex"},
		{tensorio.NPY, npyFile(1, "'<M8[ns]'", "False", "", "12345678"), weft.ErrUnsupported, "datetimes"},
		{tensorio.NPY, npyFile(1, "'<V2'", "False", "", "12"), weft.ErrUnsupported, "bfloat16"},
		{tensorio.NPY, npyFile(4, "'|u1'", "False", "", "1"), weft.ErrUnsupported, "version 4"},
		{tensorio.NPY, npyFile(1, "'<f8'", "False", "10000, 10000", "1"),
			weft.ErrFormat, "needs 800000000 bytes, and 1 are there"},
		{tensorio.NPY, npyFile(1, "'<f8'", "False", "99999999999999999999,", ""), weft.ErrLimit, "too many elements"},
		{tensorio.NPY, npyFile(1, "'<f8'", "False", strings.Repeat("1,", 33), ""), weft.ErrLimit, "rank 33"},
		{tensorio.NPY, npyFile(1, "'<f8'", "False", "-1,", ""), weft.ErrFormat, "header"},
		{tensorio.NPY, npyFile(1, "'<U1'", "False", "", "\xff\xff\xff\xff"), weft.ErrFormat, "Unicode"},
		{tensorio.NPY, "\x93NUMPY\x02\x00\xff\xff\xff\xff", weft.ErrFormat, "header claims"},
		{tensorio.NPY, one + one, weft.ErrFormat, "bytes follow"},
		{tensorio.NPY, "1,2,3,4,5\n", weft.ErrFormat, "not a .npy file"},
		{tensorio.NPZ, npzFile(one, func(h *zip.FileHeader) { h.CRC32++ }), weft.ErrFormat, "checksum"},
		{tensorio.NPZ, npzFile(one, func(h *zip.FileHeader) { h.Method, h.UncompressedSize64 = zip.Deflate, 8<<40 }),
			weft.ErrFormat, "cannot hold"},
		{tensorio.NPZ,
			npzFile(one, func(h *zip.FileHeader) { h.CompressedSize64, h.UncompressedSize64 = 1<<30, 1<<30 }),
			weft.ErrFormat, "cannot hold"},
		{tensorio.NPZ, npzFile(one, func(h *zip.FileHeader) { h.Method = zip.Deflate }), weft.ErrFormat, `tensor "x"`},
		{tensorio.Safetensors, "\xff\xff\xff\xff\xff\xff\xff\xff{}", weft.ErrFormat, "claims a header"},
		{tensorio.Safetensors, safetensorsFile(strings.Repeat("[", 50_000), ""), weft.ErrFormat, "not a JSON object"},
		{tensorio.Safetensors, safetensorsFile("{"+entry("a", "F64", "1000000000000", "0,8000000000000")+"}", "1"),
			weft.ErrFormat, "truncated"},
		{tensorio.Safetensors, safetensorsFile("{"+entry("a", "F64", "1000000", "0,1")+"}", "1"),
			weft.ErrFormat, "needs 8000000 bytes"},
		{tensorio.Safetensors,
			safetensorsFile("{"+entry("a", "U8", "1", "0,1")+","+entry("b", "U8", "1", "0,1")+"}", "1"),
			weft.ErrFormat, "offsets"},
		{tensorio.Safetensors, safetensorsFile("{"+entry("a", "F6_E2M3", "1", "0,1")+"}", "1"),
			weft.ErrUnsupported, "F6_E2M3"},
	} {
		checkRefusal(t, c.format, c.file, c.kind, c.words)
	}
}

// padded is a file that goes on in zeros.
type padded string

func (p padded) ReadAt(b []byte, offset int64) (int, error) {
	clear(b)
	copy(b, p[min(offset, int64(len(p))):])
	return len(b), nil
}

func TestFilesLargerThanMemoryAreRefusedUnread(t *testing.T) {
	const size = 8e12
	for f, start := range map[tensorio.Format]string{
		tensorio.NPY:         npyFile(1, "'<f8'", "False", "1000000, 1000000", ""),
		tensorio.CSV:         "1,2",
		tensorio.JSON:        "[",
		tensorio.TensorProto: "\x08",
	} {
		_, err := tensorio.Read(io.NewSectionReader(padded(start), 0, int64(len(start))+size), f)
		checkError(t, err, weft.ErrLimit, "")
	}
}

func TestRawDataIsReadStraightIntoTheTensor(t *testing.T) {
	const size = 8 << 20
	for _, f := range []tensorio.Format{tensorio.NPY, tensorio.NPZ, tensorio.Safetensors} {
		file := bytes.NewReader([]byte(encode(f, alone(weft.Zeros(weft.Float32, size/4)))))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		must(tensorio.Read(file, f))
		runtime.ReadMemStats(&after)
		if got := after.TotalAlloc - before.TotalAlloc; got > size+size/4 {
			t.Errorf("%s: %d bytes of data took %d", f, size, got)
		}
	}
}
