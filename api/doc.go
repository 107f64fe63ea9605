// Package api holds the wire types of Roost's HTTP API. The gateway derives its
// OpenAPI document from them, and the SDK sends and returns them.
package api
