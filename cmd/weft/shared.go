package main

import (
	"errors"
	"math"
	"runtime"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/weft/weft"
	"github.com/weft/weft/internal/base/memory"
)

// shared holds the flags that every command takes.
type shared struct {
	output       string
	outputFormat formatFlag
	json         bool
	deviceName   string
	threads      int
	memoryLimit  byteSize
	noWinograd   bool
	variant      string

	device    *weft.Device // Open by the time that a command runs.
	modelPath string       // The file of MODEL, once it has been found.
}

func (s *shared) addFlags(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVarP(&s.output, "output", "o", "",
		"write to `FILE`, in the format that its extension names; - is standard output")
	flags.Var(&s.outputFormat, "output-format", "write the `FORMAT` with this extension (default for -o -: csv)")
	flags.Var(&streams.format, "input-format",
		"read standard input, and files of no known extension, as `FORMAT` (default for -: csv)")
	flags.BoolVar(&s.json, "json", false, "print JSON")
	flags.StringVar(&s.deviceName, "device", "cpu", "compute on the device `NAME`; see \"weft devices\"")
	flags.IntVar(&s.threads, "threads", 0, "use at most `N` threads (default: all cores)")
	flags.Var(&s.memoryLimit, "memory-limit",
		"refuse work that needs more than `SIZE`, such as 2GiB (default: all memory)")
	flags.BoolVar(&s.noWinograd, "no-winograd", false,
		"keep an outlier in a convolution's input from outputs beyond its window")
	flags.StringVar(&s.variant, "variant", "", "use the model's file of this `NAME`: q4 is onnx/model_q4.onnx")
	root.PersistentPreRunE = func(*cobra.Command, []string) error { return s.start() }
}

// start opens the device, and gives the same options to the work that stays on the host.
func (s *shared) start() (err error) {
	if s.device, err = s.open(s.deviceName); err != nil {
		return err
	}
	host := s.device
	if !s.onHost() {
		if host, err = s.open("cpu"); err != nil {
			return err
		}
	}
	return weft.SetDefaultDevice(host)
}

func (s *shared) compileOptions() []weft.CompileOption {
	if s.noWinograd {
		return []weft.CompileOption{weft.On(s.device), weft.NoWinograd()}
	}
	return []weft.CompileOption{weft.On(s.device)}
}

// limitProcessors applies --threads to runs that are started side by side.
func (s *shared) limitProcessors() {
	if s.threads > 0 {
		runtime.GOMAXPROCS(min(s.threads, runtime.GOMAXPROCS(0)))
	}
}

func (s *shared) onHost() bool { return s.device.Name() == "cpu" || s.device.Name() == "portable" }

func (s *shared) open(name string) (*weft.Device, error) {
	return weft.OpenDevice(name, weft.Threads(s.threads), weft.MemoryLimit(int64(s.memoryLimit)))
}

// byteSize is a flag such as "2GiB" or "1.5GB".
type byteSize int64

var byteUnits = map[string]float64{
	"": 1, "b": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40,
}

func (b *byteSize) Set(text string) error {
	number := strings.TrimRightFunc(text, unicode.IsLetter)
	n, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	n *= byteUnits[strings.ToLower(text[len(number):])]
	if err != nil || n < 1 || n >= math.MaxInt64 {
		return errors.New("write a size such as 512MiB or 2GB")
	}
	*b = byteSize(n)
	return nil
}

func (b *byteSize) String() string {
	if *b == 0 {
		return ""
	}
	return memory.Format(int64(*b))
}

func (*byteSize) Type() string { return "size" }
