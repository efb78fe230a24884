// Package cloudconfig reads Cluster API's bootstrap data: the part of cloud-init's format that has files and commands.
package cloudconfig

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Config is bootstrap data with its variables filled in. No error of this package quotes a file or command, as they hold secrets.
type Config struct {
	Files []File
	// Commands are shell text, for one shell.
	Commands []string
}

// File is one entry of write_files, decoded.
type File struct {
	Path, Content string
	// Owner is user or user:group, or empty for root.
	Owner  string
	Mode   fs.FileMode
	Append bool
}

type document struct {
	Files    []entry              `yaml:"write_files"`
	Commands []string             `yaml:"runcmd"`
	Others   map[string]yaml.Node `yaml:",inline"`
}

type entry struct {
	Path, Content, Owner, Permissions, Encoding string
	Append                                      bool
	Others                                      map[string]yaml.Node `yaml:",inline"`
}

// maxFile limits what one file unpacks to.
const maxFile = 16 << 20

var (
	header    = regexp.MustCompile(`\A\x{feff}?(## *template: *jinja\s*\n)?#cloud-config\s`)
	ownerForm = regexp.MustCompile(`^(\w[\w.-]*(:\w[\w.-]*)?)?$`)
)

// Parse refuses whatever it would otherwise have to skip.
func Parse(data []byte, host Variables) (config Config, _ error) {
	if !header.Match(data) {
		return config, errors.New("it is no cloud-config; set the KubeadmConfig's format to cloud-config")
	}
	var given document
	if yaml.Unmarshal(data, &given) != nil {
		return config, errors.New("it is not valid YAML, or write_files is no list of files, or runcmd no list of texts")
	}
	if len(given.Others) > 0 {
		return config, fmt.Errorf("it has %s, and the agent knows only write_files and runcmd; do that with files and preKubeadmCommands", keysOf(given.Others))
	}
	for _, entry := range given.Files {
		file, err := entry.decode(host)
		if err != nil {
			return config, fmt.Errorf("the file %.200q %w", entry.Path, err)
		}
		config.Files = append(config.Files, file)
	}
	for i, command := range given.Commands {
		command, err := host.fill(command)
		if err != nil {
			return config, fmt.Errorf("command %d %w", i+1, err)
		}
		config.Commands = append(config.Commands, command)
	}
	return config, nil
}

func keysOf(others map[string]yaml.Node) string {
	return fmt.Sprintf("%.200s", strings.Join(slices.Sorted(maps.Keys(others)), " and "))
}

func (e entry) decode(host Variables) (file File, err error) {
	mode, modeErr := strconv.ParseUint(strings.TrimPrefix(cmp.Or(strings.TrimSpace(e.Permissions), "644"), "0o"), 8, 9)
	file = File{Path: path.Clean(e.Path), Owner: strings.TrimSpace(e.Owner), Mode: fs.FileMode(mode), Append: e.Append}
	switch {
	case len(e.Others) > 0:
		return file, fmt.Errorf("has %s, which the agent does not know", keysOf(e.Others))
	case !path.IsAbs(e.Path) || strings.ContainsAny(e.Path, "\n\x00"):
		return file, errors.New("needs a full path")
	case modeErr != nil:
		return file, errors.New("needs permissions in octal, up to 0777")
	case !ownerForm.MatchString(file.Owner):
		return file, errors.New("needs an owner such as root:root")
	}
	switch encoding := strings.ToLower(strings.TrimSpace(e.Encoding)); encoding {
	case "", "text/plain":
		file.Content, err = host.fill(e.Content)
	case "base64", "b64", "gzip+base64", "gzip+b64", "gz+base64", "gz+b64":
		// cloud-init fills nothing in there, but BYOH did.
		file.Content, err = unpack(e.Content, strings.HasPrefix(encoding, "gz"))
		file.Content = host.fillOwn(file.Content)
	default:
		err = errors.New("needs no encoding, base64 or gzip+base64")
	}
	return file, err
}

func unpack(text string, gzipped bool) (string, error) {
	content, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	if err == nil && gzipped {
		var plain io.Reader
		if plain, err = gzip.NewReader(bytes.NewReader(content)); err == nil {
			content, err = io.ReadAll(io.LimitReader(plain, maxFile+1))
		}
	}
	if err != nil {
		return "", fmt.Errorf("is not in its encoding: %w", err)
	}
	if len(content) > maxFile {
		return "", errors.New("is past the limit of 16 MiB")
	}
	return string(content), nil
}
