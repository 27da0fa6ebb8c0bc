package config

import "strings"

// EventClass is a set of the classes of notify-keyspace-events.
type EventClass uint32

// The classes, in the order of eventLetters.
const (
	EventGeneric          EventClass = 1 << iota // g
	EventString                                  // $
	EventList                                    // l
	EventSet                                     // s
	EventHash                                    // h
	EventZset                                    // z
	EventExpired                                 // x
	EventEvicted                                 // e
	EventStream                                  // t
	EventModule                                  // d
	EventArray                                   // a
	EventNew                                     // n
	EventOverwritten                             // o
	EventTypeChanged                             // c
	EventKeyspace                                // K
	EventKeyevent                                // E
	EventKeyMiss                                 // m
	EventSubkeyspace                             // S
	EventSubkeyevent                             // T
	EventSubkeyspaceItem                         // I
	EventSubkeyspaceEvent                        // V

	// EventAll is what the letter A stands for: every class before EventNew.
	EventAll = EventNew - 1
)

const eventLetters = "g$lshzxetdanocKEmSTIV"

// String spells the set in the order that Redis does. Unlike Redis it keeps n, o
// and c beside A, which does not include them, so that the text reads back as
// the same set.
func (e EventClass) String() string {
	var text []byte
	if e&EventAll == EventAll {
		text = append(text, 'A')
		e &^= EventAll
	}
	for i := range len(eventLetters) {
		if e&(1<<i) != 0 {
			text = append(text, eventLetters[i])
		}
	}
	return string(text)
}

func eventClasses(field *EventClass) value {
	return newValue(field, "letters of `A"+eventLetters+"`", EventClass.String, func(text string) (EventClass, error) {
		var set EventClass
		for _, letter := range text {
			if letter == 'A' {
				set |= EventAll
			} else if i := strings.IndexRune(eventLetters, letter); i >= 0 {
				set |= 1 << i
			} else {
				return 0, redisError("Invalid event class character. Use 'Ag$lshzxeKEtmdnocaSTIV'.")
			}
		}
		return set, nil
	})
}
