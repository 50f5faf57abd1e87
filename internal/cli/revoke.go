package cli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"skillforest/internal/subnet/cert"
)

func (a *app) revokeCommand(f *validatorFlags) *cobra.Command {
	var reason string
	cmd := &cobra.Command{
		Use:     "revoke CERTIFICATE_ID",
		Short:   "Revoke a certificate for good, even while the validator runs",
		Example: `  skillforest validator revoke 3f9c…e1 --reason "the suite had leaked"`,
		Args:    operands(1, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			c, err := f.read()
			if err != nil {
				return err
			} else if strings.TrimSpace(reason) == "" {
				return errors.New("give --reason, which is published with the revocation")
			} else if _, err := os.Stat(filepath.Join(c.Data, cert.File)); err != nil {
				return fmt.Errorf("no validator has used %s; check data in the configuration", c.Data)
			}
			register, err := cert.OpenRegister(cmd.Context(), c.Data)
			if err != nil {
				return err
			}
			defer register.Close()
			r, err := register.Revoke(cmd.Context(), args[0], reason)
			if err != nil {
				return err
			}
			return a.result(r.Revocation, "The certificate of %s is revoked since %s: %s", r.Subject[0].Name, cert.Day(r.Revocation.At), r.Revocation.Reason)
		},
	}
	cmd.Flags().StringVar(&reason, "reason", "", "publish this `TEXT`, of up to 200 characters")
	return cmd
}
