// Command constants doubles each constant of the ceiling in turn, and checks that some test then fails.
//
//	go run ./constants [NAME...]
package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

const root = ".."

// tests are run in this order, the quickest first, until one fails.
var tests = []string{"./estimator/internal/ceiling", "./estimator/internal/scenarios", "./internal/loads"}

func main() {
	if err := run(os.Args[1:]); err != nil {
		log.Fatal(err)
	}
}

func run(only []string) error {
	if failed, err := firstFailure(nil); err != nil || failed != "" {
		return errors.Join(err, fmt.Errorf("the tests must pass before anything is doubled: %s", failed))
	}
	paths, err := filepath.Glob(filepath.Join(root, "estimator/internal/ceiling/*.go"))
	if err != nil {
		return err
	}
	var undefended []string
	for _, path := range paths {
		changes, err := doublings(path)
		if err != nil {
			return err
		}
		for _, c := range changes {
			if len(only) > 0 && !slices.Contains(only, c.name) {
				continue
			}
			failed, err := firstFailure(&c)
			if err != nil {
				return err
			}
			fmt.Printf("%-16s %s\n", c.name, failed)
			if failed == "" {
				undefended = append(undefended, c.name)
			}
		}
	}
	if len(undefended) > 0 {
		return fmt.Errorf("no test fails when these are doubled: %v", undefended)
	}
	return nil
}

// A change is a file with one constant doubled.
type change struct{ name, path, source string }

// doublings returns a change for each constant that the file gives a value, outside its tests and enumerations.
func doublings(path string) (changes []change, err error) {
	if isTest, _ := filepath.Match("*_test.go", filepath.Base(path)); isTest {
		return nil, nil
	}
	source, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	file, err := parser.ParseFile(token.NewFileSet(), path, source, 0)
	if err != nil {
		return nil, err
	}
	for node := range ast.Preorder(file) {
		decl, ok := node.(*ast.GenDecl)
		if !ok || decl.Tok != token.CONST {
			continue
		}
		for _, spec := range decl.Specs {
			if c := spec.(*ast.ValueSpec); c.Type == nil && len(c.Values) == 1 {
				at := c.Values[0].Pos() - file.FileStart
				changes = append(changes, change{c.Names[0].Name, path, string(source[:at]) + "2 * " + string(source[at:])})
			}
		}
	}
	return changes, nil
}

// firstFailure returns the first package whose tests fail with c in place, or "".
func firstFailure(c *change) (string, error) {
	dir, err := os.MkdirTemp("", "constants")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir) //nolint:errcheck // only a temporary folder
	overlay, replace := filepath.Join(dir, "overlay.json"), map[string]string{}
	if c != nil {
		original, err := filepath.Abs(c.path)
		replace[original] = filepath.Join(dir, "changed.go")
		if err := errors.Join(err, os.WriteFile(replace[original], []byte(c.source), 0o600)); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(map[string]any{"Replace": replace})
	if err := errors.Join(err, os.WriteFile(overlay, text, 0o600)); err != nil {
		return "", err
	}
	for _, pkg := range tests {
		err := exec.Command("go", "test", "-C", root, "-failfast", "-overlay", overlay, pkg).Run()
		if _, failed := errors.AsType[*exec.ExitError](err); failed {
			return pkg, nil
		} else if err != nil {
			return "", err
		}
	}
	return "", nil
}
