package events

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
)

// Secret holds the environments of a submission.
type Secret struct {
	// Salt keeps a short environment from being guessed by its digest.
	Salt   string            `json:"salt"`
	Common map[string]string `json:"common,omitempty"`
	// Jobs is empty, or has one environment for each entry of the spec.
	Jobs []map[string]string `json:"jobs,omitempty"`
}

// Digest returns the SHA-256 of the secret's JSON.
func (s *Secret) Digest() Digest {
	text, _ := json.Marshal(s)
	return DigestOf(text)
}

// DigestOf returns the SHA-256 of data.
func DigestOf(data []byte) Digest {
	sum := sha256.Sum256(data)
	return Digest(hex.EncodeToString(sum[:]))
}
