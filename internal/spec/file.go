package spec

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on a cluster file.
const (
	MaxFileSize = 4 << 20
	MaxHosts    = 1000
	MaxRanges   = 1000
)

// File is a cluster file as it was read. Its Cluster is whole only when there are no Problems.
type File struct {
	Cluster
	Path string
	// Text is the file as it was saved.
	Text     []byte
	Problems []Problem
	// Unreadable says that nothing could be decoded, so that no rule has anything to judge.
	Unreadable bool
	// lines is keyed by subject.
	lines    map[string]int
	attached []string
}

// Problem is a fault in the form of one value.
type Problem struct {
	UnknownField bool
	// Subject is a path such as hosts[0].address.
	Subject      string
	Line         int
	Message, Fix string
}

// Load reads a cluster file. It fails only when the file cannot be read; what is wrong inside is in Problems.
func Load(path string) (*File, error) {
	source, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%w; name the cluster file with -f", err)
	}
	defer source.Close()
	content, err := io.ReadAll(io.LimitReader(source, MaxFileSize+1))
	if err != nil {
		return nil, fmt.Errorf("%w; name the cluster file with -f", err)
	}
	return Parse(path, content), nil
}

// Parse is Load for content that is already in memory.
func Parse(path string, content []byte) *File {
	f := &File{Path: path, Text: content, lines: map[string]int{}}
	root, problem := document(content)
	if problem != nil {
		f.Problems, f.Unreadable = []Problem{*problem}, true
		return f
	}
	f.decode(root, reflect.ValueOf(&f.Cluster).Elem(), "")
	if len(f.Hosts) > MaxHosts {
		f.invalid("hosts", fmt.Sprintf("The file lists %d hosts, and the limit is %d.", len(f.Hosts), MaxHosts), "Split them into several clusters.")
		f.Unreadable = true
		return f
	}
	f.foldNames()
	f.checkValues()
	f.fillDefaults()
	f.checkDNS()
	return f
}

var syntaxError = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)

func document(content []byte) (*yaml.Node, *Problem) {
	if len(content) > MaxFileSize {
		return nil, &Problem{Message: "The file is larger than the limit of 4 MiB.",
			Fix: "Check that this is the cluster file, and keep manifests in files of their own."}
	}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var next yaml.Node
		err := decoder.Decode(&next)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			problem := &Problem{Fix: "Check the indentation (spaces, not tabs), brackets and quotes there, and save the file as UTF-8."}
			if match := syntaxError.FindStringSubmatch(err.Error()); match != nil {
				problem.Line, _ = strconv.Atoi(match[1]) // 0 when the parser names no line
			}
			problem.Message = "The file is not valid YAML: " + syntaxError.ReplaceAllString(err.Error(), "") + "."
			return nil, blamePaste(problem, content)
		}
		if isNull(next.Content[0]) {
			continue
		}
		if root != nil {
			return nil, &Problem{Line: next.Line, Message: "The file holds a second YAML document.",
				Fix: "Keep one cluster in a file, and list other objects under manifests."}
		}
		root = next.Content[0]
	}
	if root == nil || root.Kind != yaml.MappingNode {
		return nil, &Problem{Line: 1, Message: "The file does not describe a cluster.", Fix: "Give it apiVersion, kind, name and hosts."}
	}
	if !FitsExpanded(root, MaxFileSize) {
		return nil, &Problem{Line: 1, Message: fmt.Sprintf("With its aliases written out, the file is past the limit of %d values or 4 MiB.", maxValues),
			Fix: "Remove aliases that repeat other aliases."}
	}
	if problem := new(Limits).Check(root); problem != nil {
		return nil, problem
	}
	return root, nil
}

// pasted is what a web page leaves in a file that is copied from it.
var pasted = []struct {
	form *regexp.Regexp
	fix  string
}{
	{regexp.MustCompile("(?m)^```"), "Remove the Markdown fence (```) on line %d, and the one that closes it."},
	{regexp.MustCompile(`(?m)^[ -]*(?:[\w.]+:)?\x{a0}`), "Line %d has a no-break space, which YAML does not take for a space. Type a plain one."},
}

func blamePaste(problem *Problem, content []byte) *Problem {
	for _, trace := range pasted {
		if at := trace.form.FindIndex(content); at != nil {
			problem.Fix = fmt.Sprintf(trace.fix, 1+bytes.Count(content[:at[0]], []byte("\n")))
			break
		}
	}
	return problem
}

// Line is where subject stands in the file, or else the nearest thing that holds it.
func (f *File) Line(subject string) int {
	for subject != "" {
		if line, ok := f.lines[subject]; ok {
			return line
		}
		subject = subject[:max(0, strings.LastIndexAny(subject, ".["))]
	}
	return 1
}

// Has reports whether the file spells out subject, rightly or not.
func (f *File) Has(subject string) bool {
	_, ok := f.lines[subject]
	return ok
}

// Resolve turns a path from the file into one that can be opened.
func (f *File) Resolve(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, rest)
		}
	}
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(filepath.Dir(f.Path), path)
}

func (f *File) invalid(subject, message, fix string) {
	f.Problems = append(f.Problems, Problem{Subject: subject, Line: f.Line(subject), Message: message, Fix: fix})
}
