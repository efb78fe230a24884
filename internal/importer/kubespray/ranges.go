package kubespray

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	withPort    = regexp.MustCompile(`^((?:[^:\[]|\[[^\]]*\])+):(\d+)$`)
	firstRange  = regexp.MustCompile(`^([^\[\]]*)\[(\d{0,9}|[a-zA-Z]):(\d{1,9}|[a-zA-Z])(?::([1-9]\d{0,8}))?\](.*)$`)
	errNoRange  = errors.New("write a range of hosts as in node[01:12] or node[a:f], the lower end first")
	errTooLarge = fmt.Errorf("a range has more than %d hosts", maxNames)
)

// expand gives the names that a host pattern stands for, and the port that it ends with.
func expand(pattern string) (names []string, port string, err error) {
	if parts := withPort.FindStringSubmatch(pattern); parts != nil {
		pattern, port = parts[1], parts[2]
	}
	names = []string{""}
	for strings.ContainsAny(pattern, "[]") {
		parts := firstRange.FindStringSubmatch(pattern)
		if parts == nil {
			return nil, "", errNoRange
		}
		steps, err := count(cmp.Or(parts[2], "0"), parts[3], cmp.Or(parts[4], "1"))
		if len(names)*len(steps) > maxNames || err != nil {
			return nil, "", cmp.Or(err, errTooLarge)
		}
		names, pattern = combine(names, parts[1], steps), parts[5]
	}
	return combine(names, pattern, []string{""}), port, nil
}

func combine(heads []string, middle string, tails []string) (all []string) {
	for _, head := range heads {
		for _, tail := range tails {
			all = append(all, head+middle+tail)
		}
	}
	return all
}

// count includes both ends. A leading zero fixes the width.
func count(from, to, by string) (steps []string, _ error) {
	first, firstErr := strconv.Atoi(from)
	last, lastErr := strconv.Atoi(to)
	stride, _ := strconv.Atoi(by) // the pattern admits only numbers
	format := "%d"
	if firstErr != nil && lastErr != nil {
		first, last, format = int(from[0]), int(to[0]), "%c"
	} else if len(from) > 1 && from[0] == '0' {
		format = fmt.Sprintf("%%0%dd", len(from))
	}
	if (firstErr == nil) != (lastErr == nil) || last < first {
		return nil, errNoRange
	} else if (last-first)/stride >= maxNames {
		return nil, errTooLarge
	}
	for step := first; step <= last; step += stride {
		steps = append(steps, fmt.Sprintf(format, step))
	}
	return steps, nil
}
