package host

import (
	"bufio"
	"cmp"
	"context"
	_ "embed" // for the scripts
	"encoding/base64"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/text/encoding/unicode"
)

var (
	//go:embed windows/enter.ps1
	enterScript string
	//go:embed windows/common.ps1
	commonLibrary string
	//go:embed windows/write.ps1
	writeLibrary string
)

// PowerShell is the call of a function in a fixed script, for Windows. What the function puts out comes back as a JSON list.
func PowerShell(name, library, function string, args ...string) Command {
	return Command{Name: name, Args: args, windows: call{library, function, args}}
}

// Or gives a Script its twin for Windows, which gets the same arguments.
func (c Command) Or(library, function string) Command {
	c.windows = call{library, function, c.values}
	return c
}

type call struct {
	library, function string
	args              []string
}

// words are what a Windows host's Transport takes. lease is empty for a call that needs no lock.
func (c call) words(lease string) []string {
	return append([]string{c.library, c.function, lease}, c.args...)
}

var errLinuxOnly = errors.New("Slipway cannot do that on Windows") //nolint:staticcheck // a name

// powerShellLine means the same to cmd and to PowerShell, as it has nothing to quote. cmd takes 8191 characters.
func powerShellLine() string {
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String(enterScript) // it is ASCII
	return "powershell.exe -NoProfile -NonInteractive -ExecutionPolicy Bypass -InputFormat None -EncodedCommand " +
		base64.StdEncoding.EncodeToString([]byte(wide))
}

// powerShell is the Transport to Windows. Its arguments are a call's words.
type powerShell struct{ *sshTransport }

func (p powerShell) Run(ctx context.Context, words []string, stdin io.Reader, stdout, stderr io.Writer) error {
	request, err := json.Marshal(struct {
		Library, Function, Lease string
		Arguments                []string
	}{commonLibrary + words[0], words[1], words[2], words[3:]})
	if err != nil {
		return err
	}
	input := io.MultiReader(strings.NewReader(string(piece(request))), &pieces{from: cmp.Or(stdin, io.Reader(strings.NewReader("")))})
	output, feed := io.Pipe()
	decoded := make(chan error, 1)
	complaints := &detachable{w: stderr}
	go func() { decoded <- decodeLines(output, stdout, complaints) }()
	err = p.runLine(ctx, powerShellLine(), input, feed, complaints)
	_ = feed.Close()
	return cmp.Or(err, <-decoded)
}

func piece(content []byte) []byte {
	return append(binary.LittleEndian.AppendUint32(nil, uint32(len(content))), content...)
}

// pieces gives each read of another reader after its length, and a length of 0 at the end.
type pieces struct {
	from         io.Reader
	buffer, rest []byte
	err          error
}

func (p *pieces) Read(into []byte) (int, error) {
	if p.buffer == nil {
		p.buffer = make([]byte, 1<<20)
	}
	for len(p.rest) == 0 {
		if p.err != nil {
			return 0, p.err
		}
		var n int
		if n, p.err = p.from.Read(p.buffer); n > 0 {
			p.rest = piece(p.buffer[:n])
		}
		if errors.Is(p.err, io.EOF) {
			p.rest = append(p.rest, piece(nil)...)
		}
	}
	n := copy(into, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// decodeLines drops what a profile or a banner prints. It reads to the end whatever happens.
func decodeLines(output io.Reader, stdout, stderr io.Writer) (err error) {
	for lines := bufio.NewReader(output); ; {
		line, readErr := lines.ReadString('\n')
		for mark, to := range map[string]io.Writer{"slipway-out ": stdout, "slipway-error ": stderr} {
			if _, encoded, found := strings.Cut(line, mark); found && err == nil {
				_, err = io.Copy(to, base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
			}
		}
		if readErr != nil {
			return err
		}
	}
}

// Decode reads what a PowerShell function has put out.
func Decode[Item any](output string, err error) (items []Item, _ error) {
	if err != nil || output == "" {
		return nil, err
	}
	if err := json.Unmarshal([]byte(output), &items); err != nil {
		return nil, fmt.Errorf("read PowerShell's answer: %w", err)
	}
	return items, nil
}
