package e2b

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
)

// token is what the SDK sends to a sandbox's data routes in place of the key. Every gateway that has the key can
// check it, and none can once the key is revoked. It is of no use after the session, whose id is never used again.
func token(key, id string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte("brz e2b token for " + id))
	return hex.EncodeToString(mac.Sum(nil))
}

func apiKey(r *http.Request) string { return r.Header.Get("X-Api-Key") }

// keyOfToken returns the key from which the request's token for its sandbox was made, or "".
// It tries every key, so that the time taken tells nothing.
func (a adapter) keyOfToken(r *http.Request) (found string) {
	id, given := sandboxID(r), cmp.Or(r.Header.Get("X-Access-Token"), r.Header.Get("E2b-Traffic-Access-Token"))
	if len(id) > 256 { // no session's, and a stranger must not choose how much is hashed
		return ""
	}
	for _, key := range a.keys {
		if hmac.Equal([]byte(token(key, id)), []byte(given)) {
			found = key
		}
	}
	return found
}

func (a adapter) keyOfEither(r *http.Request) string { return cmp.Or(apiKey(r), a.keyOfToken(r)) }
