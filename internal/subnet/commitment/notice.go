package commitment

import (
	"maps"
	"strings"
)

// Notice gives the digest of the notice that is announced for a challenge, or "".
func (c Commitment) Notice(challenge string) string {
	if digest, ok := c.Notices[challenge]; ok {
		return "sha256:" + digest.String()
	}
	return ""
}

// SetNotice announces a notice by its digest, in place of any other for its challenge.
func (c *Commitment) SetNotice(challenge, digest string) error {
	var h Hash
	if err := h.UnmarshalText([]byte(strings.TrimPrefix(digest, "sha256:"))); err != nil {
		return err
	}
	c.setNotice(challenge, h)
	return nil
}

func (c *Commitment) setNotice(challenge string, digest Hash) {
	notices := map[string]Hash{}
	maps.Copy(notices, c.Notices)
	notices[challenge] = digest
	c.Notices = notices
}
