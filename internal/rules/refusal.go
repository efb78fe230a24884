package rules

// UsageError is a request that does not fit the file.
type UsageError string

func (e UsageError) Error() string { return string(e) }

// Refusal is findings that stop a command before it has changed anything.
type Refusal struct{ Findings Findings }

func (r *Refusal) Error() string { return r.Findings[0].Message }

// Refuse gives a *Refusal, or nil when there are no findings.
func Refuse(findings ...Finding) error {
	if len(findings) == 0 {
		return nil
	}
	return &Refusal{Findings(findings).ByCause()}
}
