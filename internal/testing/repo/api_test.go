package repo

import (
	"flag"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "add new entries to api.txt")

// publicPackages loads the packages that another module can import.
func publicPackages(t *testing.T) (packages []*types.Package) {
	args := []string{"list", "-export", "-f", `{{if ne .Name "main"}}{{.ImportPath}} {{.Export}}{{end}}`}
	for _, name := range sources(t) {
		dir := "./" + path.Dir(name)
		if strings.HasPrefix(name, "beam/") {
			continue // It is a module of its own, which takes minutes to build.
		}
		if path.Ext(name) == ".go" && !strings.Contains(dir+"/", "/internal/") && !slices.Contains(args, dir) {
			args = append(args, dir)
		}
	}
	for line := range strings.Lines(output(t, root, nil, "go", args...)) {
		name, file, _ := strings.Cut(strings.TrimSpace(line), " ")
		open := func(string) (io.ReadCloser, error) { return os.Open(file) }
		packages = append(packages, must(importer.ForCompiler(token.NewFileSet(), "gc", open).Import(name)))
	}
	return packages
}

// reachableFields lists the exported fields, with those that an embedded struct promotes.
func reachableFields(t types.Type) (fields []*types.Var) {
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		return reachableFields(t.Elem())
	case *types.Struct:
		for field := range t.Fields() {
			if field.Exported() {
				fields = append(fields, field)
			} else if field.Embedded() {
				fields = append(fields, reachableFields(field.Type())...)
			}
		}
	}
	return fields
}

// entries describes each exported name, field and method of a package in a line.
func entries(pkg *types.Package) (lines []string) {
	qualifier := func(other *types.Package) string {
		if other == pkg {
			return ""
		}
		return strings.TrimPrefix(other.Path(), path.Dir(module)+"/")
	}
	add := func(format string, args ...any) {
		lines = append(lines, pkg.Name()+": "+fmt.Sprintf(format, args...))
	}
	text := func(t types.Type) string { return types.TypeString(t, qualifier) }
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		declared, isType := object.(*types.TypeName)
		if !isType || declared.IsAlias() {
			value := ""
			// An untyped integer may depend on the size of int.
			if c, ok := object.(*types.Const); ok && c.Type() != types.Typ[types.UntypedInt] {
				value = " = " + c.Val().ExactString()
			}
			add("%s%s", types.ObjectString(object, qualifier), value)
			continue
		}
		named := declared.Type()
		receiver := types.Type(types.NewPointer(named))
		switch u := named.Underlying().(type) {
		case *types.Struct:
			add("type %s struct", text(named))
			for _, field := range reachableFields(u) {
				add("field %s.%s %s", name, field.Name(), text(field.Type()))
			}
		case *types.Interface:
			receiver = named
			if u.IsMethodSet() {
				add("type %s interface", text(named))
			} else {
				add("type %s %s", text(named), text(u))
			}
		default:
			add("type %s %s", text(named), text(u))
		}
		for method := range types.NewMethodSet(receiver).Methods() {
			if method.Obj().Exported() {
				add("method (%s) %s%s", text(method.Obj().(*types.Func).Signature().Recv().Type()),
					method.Obj().Name(), strings.TrimPrefix(text(method.Type()), "func"))
			}
		}
	}
	return lines
}

func TestThePublicAPIIsAsRecorded(t *testing.T) {
	var current []string
	for _, pkg := range publicPackages(t) {
		current = append(current, entries(pkg)...)
	}
	recorded := strings.FieldsFunc(read("api.txt"), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, entry := range recorded {
		if !slices.Contains(current, entry) {
			t.Errorf("removed or changed, which breaks programs: %s", entry)
		}
	}
	for _, entry := range current {
		switch {
		case strings.Contains(entry, "/internal/"):
			t.Errorf("shows an internal type: %s", entry)
		case slices.Contains(recorded, entry):
		case *update:
			recorded = append(recorded, entry)
		default:
			t.Errorf("not in api.txt; if it is to stay for good, run this test with -update: %s", entry)
		}
	}
	if *update {
		slices.Sort(recorded)
		write(t, root, "api.txt", strings.Join(recorded, "\n")+"\n")
	}
}
