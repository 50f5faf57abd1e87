package fleet

import (
	"crypto/hmac"
	"crypto/sha256"
	"fmt"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// workerSubjects are all that a worker needs to send: its requests, its turns at the queue, and the object store.
var workerSubjects = []string{
	requestSubject, callSubject, "$JS.ACK.>", "$JS.FC.>",
	"$JS.API.CONSUMER.INFO." + queueName + "." + consumerName, "$JS.API.CONSUMER.MSG.NEXT." + queueName + "." + consumerName,
	"$O." + bucketName + ".>", "$JS.API.DIRECT.GET." + bucketStream + ".>",
	"$JS.API.STREAM.INFO." + bucketStream, "$JS.API.STREAM.PURGE." + bucketStream,
	"$JS.API.CONSUMER.CREATE." + bucketStream + ".>", "$JS.API.CONSUMER.DELETE." + bucketStream + ".*",
}

// A door lets clients into the built-in broker by these secrets. The coordinator's never leaves its process.
type door struct{ workers, coordinator string }

// Check lets a worker hear its own inbox alone, so that it can neither listen to the others nor answer them.
func (d door) Check(c server.ClientAuthentication) bool {
	given := c.GetOpts()
	if !hmac.Equal([]byte(given.Token), []byte(d.workers)) {
		return hmac.Equal([]byte(given.Token), []byte(d.coordinator))
	}
	c.RegisterUser(&server.User{Username: "worker", Permissions: &server.Permissions{
		Publish:   &server.SubjectPermission{Allow: workerSubjects},
		Subscribe: &server.SubjectPermission{Allow: []string{inboxOf(given.Password) + ".>"}},
	}})
	return true
}

// inboxOf gives the inbox of the connection that has drawn this password.
func inboxOf(password string) string {
	return fmt.Sprintf("%s%.16x", nats.InboxPrefix, sha256.Sum256([]byte(password)))
}
