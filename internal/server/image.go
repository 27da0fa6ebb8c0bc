package server

import (
	"net"
	"os"
)

// imageVariable is set by the image's entry script, to the path of the owner's socket or to nothing.
const imageVariable = "SORREL_IMAGE_SOCKET"

const refusalInImage = "-DENIED This server has no password, so it serves only clients inside its container. " +
	"Start the container with REDIS_PASSWORD or REDIS_PASSWORD_FILE, or, on a network that you trust, with ALLOW_EMPTY_PASSWORD=yes.\r\n"

// Image describes the container image in which a server runs. There it listens on all
// interfaces unless told otherwise, and protected mode names the image's variables.
type Image struct {
	// Socket, if not empty, is the path of a Unix socket that only the server's own user may open.
	// Its clients need no password, so the health check and redis-cli work under any settings.
	Socket string
}

func findImage() *Image {
	if socket, found := os.LookupEnv(imageVariable); found {
		return &Image{Socket: socket}
	}
	return nil
}

// listenForOwner opens the image's socket, if there is one. The caller holds mu.
func (s *Server) listenForOwner() {
	if s.image == nil || s.image.Socket == "" {
		return
	}
	if l, err := listenUnix(s.image.Socket, 0o600); err != nil {
		s.log.Warn("The container's redis-cli and health check cannot reach this server", "error", err)
	} else {
		s.owners = l.Addr().String()
		s.listeners = append(s.listeners, s.accept(l))
	}
}

// isOwner reports whether a client has come through the image's socket. The caller holds mu.
func (s *Server) isOwner(nc net.Conn) bool {
	reached, unix := nc.LocalAddr().(*net.UnixAddr)
	return unix && s.owners != "" && reached.Name == s.owners
}
