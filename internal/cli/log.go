package cli

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"
)

// fileTime is the time in a file's name.
const fileTime = "20060102-150405"

// openLog starts the full log of a run. With no path it goes to the user's cache folder.
func (a *app) openLog(path, cluster string) (*os.File, error) {
	if path == "" {
		cache, err := os.UserCacheDir()
		if err != nil {
			return nil, fmt.Errorf("%w; name a file for the log with --log", err)
		}
		path = filepath.Join(cache, "slipway", "logs", cluster+"-"+time.Now().Format(fileTime)+".log")
	}
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	var file *os.File
	if err == nil {
		file, err = os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	}
	if err != nil {
		return nil, fmt.Errorf("open the log: %w; name another file with --log", err)
	}
	a.log = a.logTo(file)
	return file, nil
}

// logTo masks each value before the handler quotes it, which could hide a secret from the mask.
func (a *app) logTo(w io.Writer) *slog.Logger {
	return slog.New(slog.NewTextHandler(w, &slog.HandlerOptions{ReplaceAttr: func(_ []string, attr slog.Attr) slog.Attr {
		text := attr.Value.String()
		switch {
		case attr.Key == slog.TimeKey:
			return attr
		case text == "" || text == "<nil>":
			return slog.Attr{}
		}
		return slog.String(attr.Key, a.secrets.String(text))
	}}))
}
