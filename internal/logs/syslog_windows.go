package logs

import (
	"errors"
	"io"
	"log/slog"

	"github.com/sorrel-db/sorrel/internal/config"
)

func newSyslog(string, *config.Config, func(io.Writer) slog.Handler) (slog.Handler, error) {
	return slog.DiscardHandler, errors.ErrUnsupported
}
