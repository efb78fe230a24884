// Command mutants shows that the simulator can fail. It breaks the engine or a workflow in one place at a time, and expects a violation.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/slipway-k8s/slipway/internal/slicesx"
)

// patience is how long the simulator has for each.
const patience = 2 * time.Minute

// mutant replaces text that a file under internal has once.
type mutant struct{ name, file, old, replacement string }

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, os.Args[1:])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// run tries the mutants whose names contain one of some words, or all.
func run(ctx context.Context, words []string) error {
	folder, err := os.MkdirTemp("", "slipway-mutants")
	if err != nil {
		return err
	}
	defer os.RemoveAll(folder)
	chosen := slicesx.Filter(mutants, func(m mutant) bool {
		return len(words) == 0 || slices.ContainsFunc(words, func(word string) bool { return strings.Contains(m.name, word) })
	})
	var missed []string
	for _, m := range chosen {
		program, err := m.build(ctx, folder)
		if err != nil {
			return fmt.Errorf("%s: %w", m.name, err)
		}
		if violation, err := simulate(ctx, program); err == nil {
			fmt.Printf("caught  %s: %s\n", m.name, violation)
		} else {
			missed = append(missed, m.name)
			fmt.Printf("MISSED  %s: %v\n", m.name, err)
		}
	}
	fmt.Printf("caught=%d of=%d\n", len(chosen)-len(missed), len(chosen))
	if len(missed) > 0 {
		return errors.New("the simulator missed: " + strings.Join(missed, "; "))
	}
	return nil
}

// applied gives the path of the mutant's file under root, and its text with the fault.
func (m mutant) applied(root string) (path, text string, _ error) {
	path = filepath.Join(root, "internal", m.file)
	original, err := os.ReadFile(path)
	if count := strings.Count(string(original), m.old); err == nil && count != 1 {
		err = fmt.Errorf("%s has %q %d times", m.file, m.old, count)
	}
	return path, strings.Replace(string(original), m.old, m.replacement, 1), err
}

// build leaves the source as it is, as the compiler takes the changed file from an overlay.
func (m mutant) build(ctx context.Context, folder string) (program string, _ error) {
	path, text, err := m.applied(".")
	if err != nil {
		return "", err
	}
	source, overlay, program := filepath.Join(folder, "mutant.go"), filepath.Join(folder, "overlay.json"), filepath.Join(folder, "simulator")
	replace := fmt.Appendf(nil, `{"Replace": {%q: %q}}`, path, source)
	if err := errors.Join(os.WriteFile(source, []byte(text), 0o600), os.WriteFile(overlay, replace, 0o600)); err != nil {
		return "", err
	}
	build := exec.CommandContext(ctx, "go", "test", "-c", "-vet=off", "-ldflags=-w -s", "-overlay", overlay, "-o", program, "./test/simulator")
	if output, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return program, nil
}

var broke = regexp.MustCompile(`broke: (.*)`)

// simulate gives the first violation. A crash or a time-out is none.
func simulate(ctx context.Context, program string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	output, err := exec.CommandContext(ctx, program, "-histories", "0").CombinedOutput()
	switch match := broke.FindSubmatch(output); {
	case match != nil:
		return string(match[1]), nil
	case ctx.Err() != nil:
		return "", fmt.Errorf("no violation within %s", patience)
	case err != nil:
		return "", fmt.Errorf("the simulator crashed: %w\n%s", err, output)
	}
	return "", errors.New("no history has a violation")
}
