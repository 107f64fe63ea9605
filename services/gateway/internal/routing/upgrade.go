package routing

import (
	"io"
	"net"
	"net/http"
)

// Upgrade turns the call's connection over to another protocol. The handler reads from the reader, and closes the connection.
func (c *Call) Upgrade(protocol string) (net.Conn, io.Reader, error) {
	conn, buffered, err := http.NewResponseController(c.Response().Writer).Hijack()
	if err != nil {
		return nil, nil, err
	}
	c.Response().Status, c.Response().Committed = http.StatusSwitchingProtocols, true
	// If this write fails, so does the first read.
	_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: "+protocol+"\r\n\r\n")
	return conn, buffered.Reader, nil
}
