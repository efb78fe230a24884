package spec

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
)

// ParseTarget reads [USER@]HOST[:PORT].
func ParseTarget(text string) (target SSH, _ error) {
	rest := strings.TrimPrefix(strings.TrimSpace(text), "ssh://")
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		target.User, rest = rest[:at], rest[at+1:]
	}
	where := url.URL{Host: rest}
	port, err := strconv.ParseUint(where.Port(), 10, 16)
	target.Address, target.Port = where.Hostname(), int(port)
	if where.Port() != "" && (err != nil || port == 0) || !sshHostForm.MatchString(target.Address) && !isIP(target.Address) ||
		target.User != "" && !userForm.MatchString(target.User) {
		return target, fmt.Errorf("%s is no host; write an address or a name, as in ubuntu@192.168.64.11 or rack1:2222", quote(text))
	}
	return target, nil
}

// ParseJumps reads the value of ssh's ProxyJump. The first is the nearest.
func ParseJumps(text string) (jumps []SSH, _ error) {
	if text == "" || strings.EqualFold(text, "none") {
		return nil, nil
	}
	for part := range strings.SplitSeq(text, ",") {
		jump, err := ParseTarget(part)
		if err != nil {
			return nil, err
		}
		jumps = append(jumps, jump)
	}
	return jumps, nil
}
