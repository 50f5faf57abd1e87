package validator

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"skillforest/internal/textfile"
)

const maxSecretBytes = 16 << 10

// ReadSecrets fills in the model's address and key, and the tokens, from their
// files or the environment.
func (c *Config) ReadSecrets() (err error) {
	c.Model.URL = cmp.Or(c.Model.URL, os.Getenv("OPENAI_BASE_URL"))
	if c.Model.Key, err = secret("model.key_file", c.Model.KeyFile, os.Getenv("OPENAI_API_KEY")); err != nil {
		return err
	}
	if c.Gateway.AdminToken, err = secret("gateway.admin_token_file", c.Gateway.AdminTokenFile, os.Getenv("SKILLFOREST_ADMIN_TOKEN")); err != nil {
		return err
	}
	for slug, o := range c.Outside {
		if o.TokenFile == "" {
			return fmt.Errorf("outside.%.60s has no token_file; name a file that holds the challenge's token", slug)
		}
		if o.Token, err = secret("outside."+slug+".token_file", o.TokenFile, ""); err != nil {
			return err
		}
		c.Outside[slug] = o
	}
	return nil
}

func secret(key, file, otherwise string) (string, error) {
	if file == "" {
		return strings.TrimSpace(otherwise), nil
	}
	// The name is not quoted: it may be the secret, typed in the wrong place.
	text, err := textfile.Read(file, maxSecretBytes)
	if words := strings.Fields(text); err == nil && len(words) == 1 {
		return words[0], nil
	}
	return "", fmt.Errorf("%s must name a file that you can read, with the secret alone in it", textfile.OneLine(key, 100))
}
