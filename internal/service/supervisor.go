// Package service fits the process into its operating system: it moves it to the
// background, tells a service manager how it is doing, and sets its limits. All that it
// changes belongs to the whole process, so a server that is embedded does not call it.
package service

import (
	"errors"
	"os"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Supervisor is the service manager that watches the process, as INFO names it.
type Supervisor string

// The supervisors.
const (
	Unsupervised Supervisor = "no"
	Systemd      Supervisor = "systemd"
	Upstart      Supervisor = "upstart"
)

// FindSupervisor returns the manager that the supervised setting asks for, if the
// environment shows that it has started the process.
func FindSupervisor(setting string) Supervisor {
	switch wanted := Supervisor(setting); {
	case (wanted == Systemd || wanted == "auto") && os.Getenv("NOTIFY_SOCKET") != "":
		return Systemd
	case (wanted == Upstart || wanted == "auto") && os.Getenv("UPSTART_JOB") != "":
		return Upstart
	}
	return Unsupervised
}

// Ready says that the data is loaded and being served.
func (s Supervisor) Ready() error {
	if s == Upstart {
		return stopSelf()
	}
	return s.notify(daemon.SdNotifyReady + "\nSTATUS=Ready to accept connections")
}

// Stopping says that the process is about to end.
func (s Supervisor) Stopping() error { return s.notify(daemon.SdNotifyStopping) }

func (s Supervisor) notify(state string) error {
	if s != Systemd {
		return nil
	}
	sent, err := daemon.SdNotify(false, state)
	if err == nil && !sent {
		return errors.New("NOTIFY_SOCKET is not set")
	}
	return err
}
