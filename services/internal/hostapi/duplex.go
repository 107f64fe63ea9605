package hostapi

import (
	"bufio"
	"cmp"
	"io"
	"net/http/httputil"
)

// TunnelProtocol is what a tunnel's connection is upgraded to. Proxies pass an
// upgrade both ways at once, which they do not for a request's body and its answer.
const TunnelProtocol = "roost-tunnel"

// Duplex is an upgraded connection. Each direction is in HTTP's chunks, so that
// its end differs from a break.
type Duplex struct {
	io.Reader
	buffer *bufio.Writer
	chunks io.WriteCloser
}

// NewDuplex takes the two directions of a connection.
func NewDuplex(r io.Reader, w io.Writer) *Duplex {
	buffer := bufio.NewWriterSize(w, 64<<10)
	return &Duplex{Reader: httputil.NewChunkedReader(r), buffer: buffer, chunks: httputil.NewChunkedWriter(buffer)}
}

// Write sends at once.
func (d *Duplex) Write(p []byte) (int, error) {
	n, err := d.chunks.Write(p)
	return n, cmp.Or(err, d.buffer.Flush())
}

// End tells the other side that it has all that was sent.
func (d *Duplex) End() error { return cmp.Or(d.chunks.Close(), d.buffer.Flush()) }
