package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"strings"
	"time"

	"filippo.io/age"
	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/slipway-k8s/slipway/internal/backup"
	"github.com/slipway-k8s/slipway/internal/cluster"
	"github.com/slipway-k8s/slipway/internal/host"
	"github.com/slipway-k8s/slipway/internal/spec"
)

// passphraseVariable keeps a passphrase off the command line.
const passphraseVariable = "SLIPWAY_BACKUP_PASSPHRASE"

func recipientsOf(keys []string, withPassphrase bool) (recipients []age.Recipient, err error) {
	if withPassphrase {
		recipient, err := age.NewScryptRecipient(os.Getenv(passphraseVariable))
		if err != nil {
			return nil, usageError{errors.New("--passphrase takes it from the variable " + passphraseVariable + ", which is empty")}
		}
		return []age.Recipient{recipient}, nil
	}
	for i, key := range keys {
		// The text is not shown, as it may be the secret key by mistake.
		parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(key)))
		if recipients = append(recipients, parsed...); err != nil {
			return nil, usageError{fmt.Errorf("--encrypt-to number %d is no public key of age; those start with age1", i+1)}
		}
	}
	return recipients, nil
}

func identitiesOf(path string) ([]age.Identity, error) {
	if path == "" {
		identity, err := age.NewScryptIdentity(os.Getenv(passphraseVariable))
		if err != nil {
			return nil, nil // with no passphrase, only a plain backup opens
		}
		return []age.Identity{identity}, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	identities, err := age.ParseIdentities(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return nil, fmt.Errorf("%s holds no secret key of age, as age-keygen writes one", path)
	}
	return identities, nil
}

func (a *app) backupCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "backup FILE", Short: "Save etcd, the keys and the cluster file in one file", Args: cobra.ExactArgs(1),
		Example: "  slipway backup home.backup\n  slipway backup home.backup --encrypt-to age1...\n" +
			"  slipway backup old.backup --from cp1:" + host.SnapshotFolder + "/etcd-20260101T000000Z.db",
	}
	output := outputFlag(command)
	keys := command.Flags().StringArray("encrypt-to", nil, "encrypt it to this public key of age")
	withPassphrase := command.Flags().Bool("passphrase", false, "encrypt it with the passphrase in "+passphraseVariable)
	from := command.Flags().String("from", "", "HOST or HOST:SNAPSHOT to take etcd's data from")
	command.MarkFlagsMutuallyExclusive("encrypt-to", "passphrase")
	command.RunE = operation(func(command *cobra.Command, args []string) (err error) {
		request := cluster.BackupRequest{Path: args[0]}
		request.Host, request.Snapshot, _ = strings.Cut(*from, ":")
		if request.Recipients, err = recipientsOf(*keys, *withPassphrase); err != nil {
			return err
		}
		if err := backup.MayReplace(request.Path); err != nil {
			return err
		}
		return a.onSite(output, func(ctx context.Context, site *cluster.Site) error {
			report, err := site.Backup(ctx, request)
			if err != nil {
				return err
			}
			if *output == formatJSON {
				return writeJSON(a.stdout, report)
			}
			fmt.Fprintf(a.stdout, "Wrote %s: etcd as %s had it at %s UTC, the CAs, the encryption key and the cluster file.\n",
				report.Path, report.Host, report.Taken.Format(time.DateTime))
			fmt.Fprintln(a.stdout, "The contents of volumes are not in it. Whoever can read it has the whole cluster, so keep it safe.")
			if report.Behind {
				fmt.Fprintln(a.stdout, "etcd has no quorum there, so the last writes of other members may be missing.")
			}
			return nil
		})(command, args)
	})
	return command
}

func withIdentityHint(saved *backup.Backup, err error) (*backup.Backup, error) {
	if errors.Is(err, backup.ErrEncrypted) {
		err = fmt.Errorf("%w; give --identity, or set %s", err, passphraseVariable)
	}
	return saved, err
}

// fileToRestore is the user's cluster file, else the one in the backup. saved is nil for a backup that is still on a host.
func (a *app) fileToRestore(command *cobra.Command, saved *backup.Backup) (*spec.File, error) {
	file, err := spec.Load(a.file)
	if saved == nil || !errors.Is(err, fs.ErrNotExist) || command.Flag("file").Changed {
		return file, err
	}
	fmt.Fprintf(a.stderr, "There is no %s here, so the one in the backup is used.\n", a.file)
	file = spec.Parse(a.file, saved.ClusterFile)
	// The file may be that of the upgrade which followed the backup.
	file.Kubernetes.Version = saved.Version
	return file, nil
}

func (a *app) restoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use: "restore [FILE]", Short: "Make the hosts the cluster of a backup", Args: cobra.MaximumNArgs(1),
		Example: "  slipway restore home.backup\n  slipway restore --from cp1\n  slipway restore --bundle bundle.tar --gone cp2,cp3 home.backup",
	}
	c := a.changeFlags(command, "restore", defaultWait)
	p := planningFlags(command, &c.request)
	gone := command.Flags().StringSlice("gone", nil, "hosts that do not answer and will never run again as they are")
	identity := command.Flags().String("identity", "", "the file with age's secret key; a passphrase goes in "+passphraseVariable)
	from := command.Flags().String("from", "", "HOST or HOST:BACKUP, for a backup that a host has kept from before an upgrade (default with HOST: its newest)")
	command.RunE = operation(func(command *cobra.Command, args []string) error {
		if (*from == "") == (len(args) == 0) {
			return usageError{errors.New("name either a backup file, or with --from a control-plane host that has kept one from before an upgrade")}
		}
		identities, err := identitiesOf(*identity)
		var saved *backup.Backup
		if err == nil && len(args) > 0 {
			saved, err = withIdentityHint(backup.Open(args[0], identities))
		}
		if err != nil {
			return err
		}
		file, err := a.fileToRestore(command, saved)
		if err != nil {
			return err
		}
		file.Attach()
		if p.input, err = a.withoutManifests(file, *c.output); err != nil {
			return err
		}
		if err := p.openBundle(a, *c.output); err != nil {
			return err
		}
		defer p.close()
		ctx := command.Context()
		return c.locked(ctx, file, func(site *cluster.Site) (err error) {
			if name, path, _ := strings.Cut(*from, ":"); saved == nil {
				if saved, err = withIdentityHint(site.OpenBackup(ctx, name, path, identities)); err != nil {
					return err
				}
			}
			made, err := site.Restore(ctx, c.request, saved, strings.Fields(strings.ToLower(strings.Join(*gone, " "))))
			if err == nil {
				err = c.carryOut(ctx, file.Name, made, false)
			}
			if err != nil {
				return err
			}
			return c.prove(ctx, site, file.Name, made)
		})
	})
	return command
}
